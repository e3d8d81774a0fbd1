/* Running a schedule on a team of threads. */
#ifndef KK_PIPELINE_H
#define KK_PIPELINE_H

#include "team.h"
#include "triangle.h"

/* Handles the positions from first to before last. line is below the schedule's lines, or 0, and no two calls with the
   same line overlap in time. */
typedef void kk_pipeline_body(const void *argument, int line, kk_int first, kk_int last);

/* Calls body on all positions of t, each after the rows that it needs. */
void kk_pipeline_run(const kk_context *ctx, const kk_triangle *t, kk_pipeline_body *body, const void *argument);

/* Gives an empty schedule an order for one thread, if that beats plain substitution. */
kk_status kk_plan_serial(kk_context *ctx, const kk_half *half, kk_schedule *s);

#endif
