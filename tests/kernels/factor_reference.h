/* Incomplete factorizations of dense matrices, straight from their definitions. */
#ifndef KK_TEST_FACTOR_REFERENCE_H
#define KK_TEST_FACTOR_REFERENCE_H

#include "ordered_cases.h"
#include <kk/factor.h>

enum { ABSENT = 1 << 20 };

/* lu holds L below the diagonal and D U from it on, by rows. */
typedef struct {
  kk_int            n;
  kk_factor_options options;
  kk_scalar        *lu;
  int              *level;
  int64_t           entries; /* off the diagonal */
} dense_factor;

static inline kk_int ordered_row(const kk_factor_options *o, kk_int i)
{
  return o->row_order ? o->row_order[i] : i;
}

static inline kk_int ordered_column(const kk_factor_options *o, kk_int j)
{
  return o->col_order && o->kind == KK_ILU ? o->col_order[j] : ordered_row(o, j);
}

static inline void dense_load(dense_factor *f, const kk_csr *a)
{
  const kk_factor_options *o = &f->options;
  for (kk_int i = 0; i < f->n; i++)
    for (kk_int j = 0; j < f->n; j++) {
      const bool       flip = o->kind != KK_ILU && j < i;
      const kk_scalar *v    = entry_of(a, ordered_row(o, flip ? j : i), ordered_column(o, flip ? i : j));
      f->lu[i * f->n + j]   = v ? kk_conj_if(flip && o->kind == KK_ICC_HERMITIAN, *v) : kk_zero();
      if (v || i == j) f->level[i * f->n + j] = 0;
    }
}

static inline void dense_levels(dense_factor *f)
{
  const kk_int n = f->n;
  for (kk_int k = 0; k < n; k++)
    for (kk_int i = k + 1; i < n; i++)
      for (kk_int j = k + 1; f->level[i * n + k] != ABSENT && j < n; j++) {
        const int level = f->level[i * n + k] + f->level[k * n + j] + 1;
        if (level <= f->options.levels && level < f->level[i * n + j]) f->level[i * n + j] = level;
      }
}

/* Marks the largest fill among w[first] to w[last - 1], and zeroes the rest of it. */
static inline void dense_keep_largest(const kk_factor_options *o, kk_real least, kk_scalar *w, int *level, kk_int first,
                                      kk_int last)
{
  for (kk_int kept = 0; kept < o->fill_limit; kept++) {
    kk_int best = -1;
    for (kk_int j = first; j < last; j++)
      if (level[j] == ABSENT && kk_abs(w[j]) > (best < 0 ? least : kk_abs(w[best]))) best = j;
    if (best >= 0) level[best] = 1;
  }
  for (kk_int j = first; j < last; j++)
    if (level[j] == ABSENT) w[j] = kk_zero();
}

static inline void dense_threshold(dense_factor *f)
{
  const kk_int n = f->n;
  for (kk_int i = 0; i < n; i++) {
    kk_scalar *w     = f->lu + i * n;
    int       *level = f->level + i * n;
    double     norm  = 0;
    for (kk_int j = 0; j < n; j++) norm += (double)kk_abs(w[j]) * (double)kk_abs(w[j]);
    const kk_real least = f->options.drop_tolerance * (kk_real)sqrt(norm);
    for (kk_int k = 0; k < i; k++) {
      if (level[k] == ABSENT && kk_abs(w[k]) <= least) continue;
      const kk_scalar multiplier = kk_div(w[k], f->lu[k * n + k]);
      for (kk_int j = k + 1; j < n; j++) w[j] -= kk_mul(multiplier, f->lu[k * n + j]);
    }
    dense_keep_largest(&f->options, least, w, level, 0, i);
    dense_keep_largest(&f->options, least, w, level, i + 1, n);
  }
  for (kk_int i = 0; f->options.kind != KK_ILU && i < n; i++)
    for (kk_int j = 0; j < i; j++) f->level[i * n + j] = f->level[j * n + i];
}

static inline dense_factor dense_analyse(const kk_csr *a, kk_factor_options options)
{
  const kk_int n = a->rows;
  dense_factor f = {n, options, test_calloc(n * n, sizeof(kk_scalar)), test_calloc(n * n, sizeof(int)), -n};
  for (kk_int p = 0; p < n * n; p++) f.level[p] = ABSENT;
  dense_load(&f, a);
  if (options.fill == KK_FILL_THRESHOLD) dense_threshold(&f);
  else dense_levels(&f);
  for (kk_int p = 0; p < n * n; p++) f.entries += f.level[p] != ABSENT;
  return f;
}

/* Whether elimination on the pattern leaves out any update. */
static inline bool dense_drops(const dense_factor *f)
{
  const kk_int n = f->n;
  for (kk_int k = 0; k < n; k++)
    for (kk_int i = k + 1; i < n; i++)
      for (kk_int j = k + 1; f->level[i * n + k] != ABSENT && j < n; j++)
        if (j != i && f->level[k * n + j] != ABSENT &&
            (f->level[i * n + j] == ABSENT || f->options.fill == KK_FILL_DIAGONAL))
          return true;
  return false;
}

static inline void dense_eliminate(dense_factor *f, const kk_csr *a, kk_real shift)
{
  const kk_int n = f->n;
  dense_load(f, a);
  for (kk_int k = 0; k < n; k++) {
    f->lu[k * n + k] += kk_make(shift, 0);
    if (f->options.kind == KK_ICC_HERMITIAN) f->lu[k * n + k] = kk_make(kk_re(f->lu[k * n + k]), 0);
    for (kk_int i = k + 1; i < n; i++) {
      if (f->level[i * n + k] == ABSENT) continue;
      const kk_scalar multiplier = f->lu[i * n + k] = kk_div(f->lu[i * n + k], f->lu[k * n + k]);
      for (kk_int j = k + 1; j < n; j++)
        if (f->level[i * n + j] != ABSENT && (j == i || f->options.fill != KK_FILL_DIAGONAL))
          f->lu[i * n + j] -= kk_mul(multiplier, f->lu[k * n + j]);
    }
  }
}

/* y = op(T)^-1 y for T = L or D U, by substitution or by Jacobi sweeps from a zero guess. */
static inline void dense_triangle_solve(const dense_factor *f, bool upper, kk_op op, kk_scalar *y)
{
  const kk_int n = f->n, sweeps = f->options.sweeps;
  const bool   turned = op != KK_NO_TRANSPOSE, conjugate = op == KK_CONJUGATE_TRANSPOSE, backward = upper != turned;
  kk_scalar   *x = test_calloc(n, sizeof(*x));
  for (kk_int sweep = 0; sweep <= sweeps; sweep++)
    for (kk_int step = 0; step < n; step++) {
      /* Against the order of substitution, each row sees the values of the sweep before. */
      const kk_int i   = backward == !sweeps ? n - 1 - step : step;
      kk_scalar    sum = y[i];
      for (kk_int j = backward ? i + 1 : 0; j < (backward ? n : i); j++)
        sum -= kk_mul(kk_conj_if(conjugate, f->lu[turned ? j * n + i : i * n + j]), x[j]);
      x[i] = upper ? kk_div(sum, kk_conj_if(conjugate, f->lu[i * n + i])) : sum;
    }
  memcpy(y, x, (size_t)n * sizeof(*x));
  free(x);
}

static inline void dense_solve(const dense_factor *f, kk_op op, const kk_scalar *b, kk_scalar *x)
{
  const bool turned = op != KK_NO_TRANSPOSE;
  kk_scalar *y      = test_calloc(f->n, sizeof(*y));
  for (kk_int i = 0; i < f->n; i++) y[i] = b[(turned ? ordered_column : ordered_row)(&f->options, i)];
  dense_triangle_solve(f, turned, op, y);
  dense_triangle_solve(f, !turned, op, y);
  for (kk_int i = 0; i < f->n; i++) x[(turned ? ordered_row : ordered_column)(&f->options, i)] = y[i];
  free(y);
}

static inline void dense_free(dense_factor *f)
{
  free(f->lu);
  free(f->level);
}

#endif
