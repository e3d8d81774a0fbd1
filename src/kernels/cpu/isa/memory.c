/* Host memory. */
#include "cpu/team.h"
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

static kk_status nothing(kk_context *ctx)
{
  (void)ctx;
  return KK_SUCCESS;
}

/* Large arrays ask for huge pages, which spare most page faults at set-up and most TLB misses afterwards. */
static kk_status alloc(kk_context *ctx, size_t bytes, void **memory)
{
  (void)ctx;
  const bool large = bytes >= 2 * (size_t)HUGE_PAGE;
  if (posix_memalign(memory, large ? HUGE_PAGE : CACHE_LINE, bytes)) return KK_ERROR_MEMORY;
#ifdef MADV_HUGEPAGE
  if (large) (void)madvise(*memory, bytes, MADV_HUGEPAGE);
#endif
  return KK_SUCCESS;
}

typedef struct {
  const char *from; /* NULL to fill with byte */
  char       *to;
  int         byte;
  int64_t     bytes;
} transfer;

static void transfer_share(void *argument, kk_team team)
{
  const transfer *job   = argument;
  const int64_t   first = kk_team_share(team, team.rank, job->bytes);
  const size_t    bytes = (size_t)(kk_team_share(team, team.rank + 1, job->bytes) - first);
  if (job->from) memcpy(job->to + first, job->from + first, bytes);
  else memset(job->to + first, job->byte, bytes);
}

static kk_status copy(kk_context *ctx, const void *from, size_t bytes, void *to)
{
  transfer job = {from, to, 0, (int64_t)bytes};
  kk_team_run(ctx, job.bytes / 16, transfer_share, &job);
  return KK_SUCCESS;
}

static kk_status fill(kk_context *ctx, int byte, size_t bytes, void *memory)
{
  transfer job = {NULL, memory, byte, (int64_t)bytes};
  kk_team_run(ctx, job.bytes / 16, transfer_share, &job);
  return KK_SUCCESS;
}

KK_ISA_TABLE(kk_memory_ops) = {nothing, alloc, free, copy, fill, nothing};
