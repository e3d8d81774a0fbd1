/* Shares the chunks of a pass among a team, and adds their sums in order. */
#include "chunks.h"

enum { CHUNK = 8192 / sizeof(kk_scalar) };

typedef struct {
  int64_t       n, chunks;
  bool          backward;
  kk_chunk_job *body;
  const void   *job;
  int           count;
  kk_scalar    *partial; /* borrowed, count for each chunk */
} pass;

static void pass_share(void *argument, kk_team team)
{
  const pass   *p     = argument;
  const int64_t start = kk_team_share(team, team.rank, p->chunks), end = kk_team_share(team, team.rank + 1, p->chunks);
  for (int64_t k = start; k < end; k++) {
    const int64_t c = p->backward ? start + end - 1 - k : k;
    p->body(p->job, c * CHUNK, kk_min(p->n, (c + 1) * CHUNK), p->count ? p->partial + c * p->count : NULL);
  }
}

kk_status kk_chunks_run(kk_context *ctx, int64_t n, int vectors, bool backward, kk_chunk_job *body, const void *job,
                        int count, kk_scalar sums[])
{
  if (n <= CHUNK) {
    body(job, 0, n, sums);
    return KK_SUCCESS;
  }
  pass p = {n, kk_ceil_div(n, CHUNK), backward, body, job, count, NULL};
  if (count) KK_TRY(kk_scratch(ctx, (size_t)(p.chunks * count) * sizeof(kk_scalar), &p.partial));
  /* The threshold counts entries of a matrix, each of which costs about as much as three of a vector. */
  kk_team_run(ctx, n * vectors / 3, pass_share, &p);
  for (int j = 0; j < count; j++) {
    kk_scalar sum = kk_zero();
    for (int64_t c = 0; c < p.chunks; c++) sum += p.partial[c * count + j];
    sums[j] = sum;
  }
  return KK_SUCCESS;
}
