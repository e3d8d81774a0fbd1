/* The passes of conjugate gradients on the CPU. */
#include "cg_row.h"
#include "cpu/chunks.h"

typedef struct {
  const kk_cg_pass *pass;
  kk_scalar         step, memory;
} job;

/* y += a x, unless a is zero. */
KK_INLINE void add(kk_scalar a, const kk_scalar *x, int64_t first, int64_t last, kk_scalar *y)
{
  if (kk_is_zero(a)) return;
  KK_INDEPENDENT
  for (int64_t i = first; i < last; i++) y[i] = kk_fma(a, x[i], y[i]);
}

/* One loop for both updates keeps all three streams from memory busy. */
KK_INLINE void direct(kk_cg_pass pass, kk_scalar step, kk_scalar memory, bool moves, int64_t first, int64_t last)
{
  KK_INDEPENDENT
  for (int64_t i = first; i < last; i++) {
    const kk_scalar p = pass.out[i];
    if (moves) pass.x[i] = kk_fma(step, p, pass.x[i]);
    pass.out[i] = kk_fma(memory, p, pass.in[i]);
  }
}

static void chunk(const void *argument, int64_t first, int64_t last, kk_scalar sums[])
{
  const job             *j       = argument;
  const kk_cg_pass      *pass    = j->pass;
  const kk_scalar *const pair[2] = {pass->in2, pass->in}, *const r = pass->out;
  switch (pass->kind) {
  case KK_CG_PROJECT:
    kk_chunk_dots(pass->in, 2, pair, UINT32_MAX, first, last, sums);
    break;
  case KK_CG_CURVE:
    kk_chunk_dots(pass->in, 1, pair, UINT32_MAX, first, last, sums);
    break;
  case KK_CG_STEP:
    add(-j->step, pass->in, first, last, pass->out);
    kk_chunk_dots(r, 1, &r, UINT32_MAX, first, last, sums);
    break;
  case KK_CG_DIRECT:
    if (pass->x && !kk_is_zero(j->step)) direct(*pass, j->step, j->memory, true, first, last);
    else direct(*pass, j->step, j->memory, false, first, last);
    break;
  case KK_CG_SETTLE:
    add(j->step, pass->in, first, last, pass->x);
    break;
  }
}

static void summed_chunk(const void *argument, int64_t first, int64_t last, kk_scalar sums[])
{
  const kk_cg_pass *pass     = ((const job *)argument)->pass;
  kk_scalar         total[2] = {0};
  for (int64_t s = first; s < last; s++) {
    total[0] += pass->in[s];
    total[1] += pass->in2[s];
  }
  sums[0] = total[0];
  if (pass->kind == KK_CG_PROJECT) sums[1] = total[1];
}

static kk_status run(kk_cg *cg, const kk_cg_pass *pass)
{
  const kk_cg_scalars *s       = pass->scalars;
  const job            j       = {pass, pass->kind == KK_CG_STEP ? kk_cg_step_length(s) : s->step, kk_cg_memory(s)};
  const int            count   = pass->kind == KK_CG_PROJECT ? 2 : kk_cg_forms_scalars(pass->kind);
  kk_scalar            sums[2] = {0};
  if (pass->n)
    KK_TRY(kk_chunks_run(cg->ctx, pass->n, 3, !pass->out && !pass->x, pass->summed ? summed_chunk : chunk, &j, count,
                         sums));
  if (count) kk_cg_finish(pass, sums);
  return KK_SUCCESS;
}

static kk_status acquire(kk_cg *cg)
{
  return kk_alloc(cg->ctx, 2, sizeof(*cg->copies), &cg->copies);
}

static void release(kk_cg *cg)
{
  kk_free(cg->ctx, cg->copies);
}

static kk_status nothing(kk_cg *cg)
{
  (void)cg;
  return KK_SUCCESS;
}

KK_ISA_TABLE(kk_cg_ops) = {acquire, release, run, nothing, nothing};
