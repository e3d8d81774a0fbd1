/* Running a schedule on a team of threads, with point-to-point waits.

   Each thread takes the pieces of its lines in ascending order, and a piece waits only for earlier pieces. So the
   earliest unfinished piece can always run, whatever the size of the team. */
#include "pipeline.h"
#include <sched.h>
#include <string.h>

/* About 20 microseconds of polling. After that the awaited thread may have lost its core, perhaps to us. */
enum { POLLS_BEFORE_YIELD = 512 };

typedef struct {
  const kk_schedule *schedule;
  kk_pipeline_body  *body;
  const void        *argument;
} pipeline;

static void relax(void)
{
#if KK_X86
  __builtin_ia32_pause();
#endif
}

static kk_int await(const kk_int *progress, kk_int needed)
{
  for (int polls = 0;; polls += polls < POLLS_BEFORE_YIELD) {
    const kk_int seen = __atomic_load_n(progress, __ATOMIC_ACQUIRE);
    if (seen >= needed) return seen;
    if (polls < POLLS_BEFORE_YIELD) relax();
    else (void)sched_yield();
  }
}

static void run_lines(void *argument, kk_team team)
{
  const pipeline    job = *(pipeline *)argument;
  const kk_schedule s   = *job.schedule;
  kk_int            seen[KK_LINE_LIMIT]; /* spares reading a counter that another core keeps writing */
  memset(seen, 0, (size_t)s.lines * sizeof(*seen));
  for (int64_t round = 0; round < s.pieces; round += s.lines)
    for (int line = team.rank; line < s.lines && round + line < s.pieces; line += team.size)
      for (kk_int task = s.piece_start[round + line]; task < s.piece_start[round + line + 1]; task++) {
        const kk_int *needs = s.needs + (int64_t)task * s.lines;
        for (int other = 0; other < s.lines; other++)
          if (needs[other] > seen[other]) seen[other] = await(s.progress + other * KK_PROGRESS_STRIDE, needs[other]);
        job.body(job.argument, line, s.task_start[task], s.task_start[task + 1]);
        __atomic_store_n(s.progress + line * KK_PROGRESS_STRIDE, task + 1, __ATOMIC_RELEASE);
      }
}

void kk_pipeline_run(const kk_context *ctx, const kk_triangle *t, kk_pipeline_body *body, const void *argument)
{
  const kk_schedule *s = &t->schedule;
  if (!s->tasks) {
    body(argument, 0, 0, t->rows);
    return;
  }
  for (int line = 0; line < s->lines; line++) s->progress[line * KK_PROGRESS_STRIDE] = 0;
  kk_team_run(ctx, INT64_MAX, run_lines, &(pipeline){s, body, argument});
}
