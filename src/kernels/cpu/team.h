/* Teams of threads. This is the library's only use of OpenMP. */
#ifndef KK_TEAM_H
#define KK_TEAM_H

#include "backend.h"

/* One thread's place in its team. The size is the one that the runtime granted, which may be less than was asked. */
typedef struct {
  int rank, size;
} kk_team;

typedef void kk_team_job(void *argument, kk_team team);

int kk_team_default_size(void);
/* The most threads that can run at the same time. */
int kk_team_useful_size(void);
/* The latest result of kk_read_cpu_quota(). */
double kk_cpu_quota(void);

/* Runs job on every thread of the context, or on the caller alone if it touches few array entries. */
void kk_team_run(const kk_context *ctx, int64_t entries, kk_team_job *job, void *argument);

void kk_team_barrier(kk_team team);

/* Where the given rank's contiguous share of count items starts; rank + 1 gives where it ends. */
static inline int64_t kk_team_share(kk_team team, int rank, int64_t count)
{
  return count / team.size * rank + kk_min(rank, count % team.size);
}

#endif
