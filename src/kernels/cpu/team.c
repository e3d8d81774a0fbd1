/* Teams of threads, on OpenMP or on the calling thread alone. */
#include "team.h"

#if KK_OPENMP
  #include <omp.h>
  #include <pthread.h>

/* The child of a fork has none of OpenMP's threads, and libgomp would wait for them for ever. */
static bool forked;

static void note_fork(void)
{
  forked = true;
}

__attribute__((constructor)) static void watch_forks(void)
{
  (void)pthread_atfork(NULL, NULL, note_fork);
}

int kk_team_default_size(void)
{
  return omp_get_max_threads();
}

int kk_team_useful_size(void)
{
  return (int)fmax(1, fmin(kk_cpu_quota(), fmin(omp_get_num_procs(), omp_get_thread_limit())));
}

/* A team is all threads or one: libgomp ends and restarts threads whenever the size of a team changes. */
void kk_team_run(const kk_context *ctx, int64_t entries, kk_team_job *job, void *argument)
{
  if (ctx->threads == 1 || entries < ctx->thread_threshold || forked) {
    job(argument, (kk_team){0, 1});
    return;
  }
  #pragma omp parallel num_threads(ctx->threads)
  job(argument, (kk_team){omp_get_thread_num(), omp_get_num_threads()});
}

void kk_team_barrier(kk_team team)
{
  if (team.size == 1) return;
  #pragma omp barrier
}
#else
int kk_team_default_size(void)
{
  return 1;
}

int kk_team_useful_size(void)
{
  return 1;
}

void kk_team_run(const kk_context *ctx, int64_t entries, kk_team_job *job, void *argument)
{
  (void)ctx, (void)entries;
  job(argument, (kk_team){0, 1});
}

void kk_team_barrier(kk_team team)
{
  (void)team;
}
#endif
