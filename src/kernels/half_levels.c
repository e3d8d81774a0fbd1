/* The levels of the rows of a strict triangle, and sorting by them. */
#include "cpu/team.h"
#include "half.h"
#include <string.h>

kk_int kk_half_levels(const kk_half *half, kk_int *KK_RESTRICT level)
{
  const kk_half h      = *half;
  kk_int        levels = 0;
  for (kk_int k = 0; k < h.rows; k++) {
    const kk_int i    = kk_step_row(h.rows, h.upper, k);
    kk_int       deep = -1;
    /* The nearest column comes last, since its level was only just stored. */
    if (h.upper)
      for (kk_int p = h.end[i] - 1; p >= h.begin[i]; p--) deep = level[h.col[p]] > deep ? level[h.col[p]] : deep;
    else
      for (kk_int p = h.begin[i]; p < h.end[i]; p++) deep = level[h.col[p]] > deep ? level[h.col[p]] : deep;
    level[i] = deep + 1;
    levels   = deep + 2 > levels ? deep + 2 : levels;
  }
  return levels;
}

KK_INLINE void sort_by_key(const kk_int *key, kk_int band, kk_int count, kk_int *item, kk_int *spare)
{
  kk_int low = KK_INT_MAX, high = 0, *next = spare + count;
  for (kk_int k = 0; k < count; k++) {
    low  = (kk_int)kk_min(low, key[item[k]] / band);
    high = (kk_int)kk_max(high, key[item[k]] / band);
  }
  /* A digit has no more values than there are items. Most often one digit is enough. */
  const int    bits  = 63 - __builtin_clzll((uint64_t)kk_max(count, KK_LEAST_BUCKETS));
  const kk_int mask  = ((kk_int)1 << bits) - 1;
  int          shift = 0;
  for (kk_int rest = high - low; rest > 0; rest >>= bits, shift += bits) {
    const kk_int buckets = (kk_int)kk_min(rest, mask) + 1;
    memcpy(spare, item, (size_t)count * sizeof(*item));
    memset(next, 0, ((size_t)buckets + 1) * sizeof(*next));
    for (kk_int k = 0; k < count; k++) next[((key[spare[k]] / band - low) >> shift & mask) + 1]++;
    kk_lengths_to_starts(buckets, next);
    for (kk_int k = 0; k < count; k++) item[next[(key[spare[k]] / band - low) >> shift & mask]++] = spare[k];
  }
}

void kk_sort_by_key(const kk_int *key, kk_int band, kk_int count, kk_int *item, kk_int *spare)
{
  if (band == 1) sort_by_key(key, 1, count, item, spare);
  else sort_by_key(key, band, count, item, spare);
}

typedef struct {
  const kk_half *half;
  const kk_int  *level, *cuts;
  kk_int         band, blocks, sorters;
  int64_t        room;
  kk_int        *spare; /* room for each sorter */
  kk_int        *row;
} sort_job;

static void sort_share(void *argument, kk_team team)
{
  const sort_job job     = *(const sort_job *)argument;
  const kk_half  half    = *job.half;
  const int64_t  sorters = kk_min(job.sorters, team.size);
  for (int64_t block = team.rank; team.rank < sorters && block < job.blocks; block += sorters) {
    const kk_int first = job.cuts[block], last = job.cuts[block + 1];
    for (kk_int k = first; k < last; k++) job.row[k] = kk_step_row(half.rows, half.upper, k);
    kk_sort_by_key(job.level, job.band, last - first, job.row + first, job.spare + team.rank * job.room);
  }
}

kk_status kk_half_sort(kk_context *ctx, const kk_half *half, const kk_int *level, kk_int band, kk_int blocks,
                       const kk_int *cuts, kk_int *row)
{
  sort_job job = {half, level, cuts, band, blocks, (kk_int)kk_min(ctx->threads, blocks), 0, NULL, row};
  for (kk_int block = 0; block < blocks; block++)
    job.room = kk_max(job.room, kk_sort_room(cuts[block + 1] - cuts[block]));
  KK_TRY(kk_alloc(ctx, job.sorters * job.room, sizeof(kk_int), &job.spare));
  kk_team_run(ctx, half->rows, sort_share, &job);
  kk_free(ctx, job.spare);
  return KK_SUCCESS;
}
