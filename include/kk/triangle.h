/* The arithmetic of dense triangles, which every form of trmm, trsm and trtri shares. Include <kk/dense_inline.h>, not
   this file.

   Each combination of BLAS's flags is one case: x := alpha T x or x := alpha T^-1 x, with T lower triangular, for
   independent vectors x. The vectors are the columns of B on the left side and its rows on the right. Swapped strides
   transpose A, and negative ones turn an upper triangle into a lower one. */
#ifndef KK_TRIANGLE_H
#define KK_TRIANGLE_H

#include <kk/types.h>

typedef enum { KK_LEFT, KK_RIGHT } kk_side;
typedef enum { KK_TRMM, KK_TRSM, KK_TRTRI } kk_dense_task;

/* The arguments of one call. For trtri, b is a, m is n, and the triangle is on the left. */
typedef struct {
  kk_dense_task    task;
  kk_side          side;
  kk_uplo          uplo;
  kk_op            op;
  kk_diag          diag;
  kk_int           m, n;
  kk_scalar        alpha;
  const kk_scalar *a;
  kk_int           lda;
  kk_scalar       *b;
  kk_int           ldb;
} kk_dense_problem;

/* Entry (i, k) of T is a[i row + k col], conjugated if asked. All pointers are borrowed. */
typedef struct {
  const kk_scalar *a;
  int64_t          row, col;
  int              order;
  bool             conjugate, unit, solve;
  const kk_scalar *factors; /* NULL, or kk_triangle_factor() of each row */
} kk_triangle;

/* Entry i of vector j is x[i entry + j next]. */
typedef struct {
  kk_scalar *x;
  int64_t    entry, next, count;
} kk_vectors;

/* The most rows and vectors whose sums are held in registers at once. The vectors fill a cache line. */
enum { KK_TRIANGLE_ROWS = 8, KK_TRIANGLE_WIDTH = 64 / sizeof(kk_real), KK_PARTS = 1 + KK_COMPLEX };

/* Loops over rows must unroll for the sums to stay in registers. gcc vectorises a loop only if it is left rolled. */
#if defined(__CUDA_ARCH__)
  #define KK_TRIANGLE_UNROLL _Pragma("unroll")
  #define KK_TRIANGLE_VECTOR
#elif defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
  #define KK_TRIANGLE_UNROLL _Pragma("GCC unroll 8")
  #define KK_TRIANGLE_VECTOR _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#else
  #define KK_TRIANGLE_UNROLL
  #define KK_TRIANGLE_VECTOR
#endif

KK_INLINE kk_int kk_dense_order(const kk_dense_problem *p)
{
  return p->side == KK_LEFT ? p->m : p->n;
}

KK_INLINE bool kk_dense_transposed(const kk_dense_problem *p)
{
  return (p->op != KK_NO_TRANSPOSE) != (p->side == KK_RIGHT);
}

KK_INLINE bool kk_dense_reversed(const kk_dense_problem *p)
{
  return (p->uplo == KK_UPPER) != kk_dense_transposed(p);
}

/* The triangle and the vectors of a problem that is not empty. */
KK_INLINE kk_triangle kk_dense_triangle(const kk_dense_problem *p)
{
  const int         order = (int)kk_dense_order(p);
  const int64_t     sign = kk_dense_reversed(p) ? -1 : 1, lda = p->lda;
  const kk_triangle t = {p->a + (sign < 0 ? (order - 1) * (lda + 1) : 0),
                         sign * (kk_dense_transposed(p) ? lda : 1),
                         sign * (kk_dense_transposed(p) ? 1 : lda),
                         order,
                         p->op == KK_CONJUGATE_TRANSPOSE,
                         p->diag == KK_UNIT,
                         p->task != KK_TRMM,
                         NULL};
  return t;
}

/* For trtri they are the columns of T. */
KK_INLINE kk_vectors kk_dense_vectors(const kk_dense_problem *p)
{
  const bool left = p->side == KK_LEFT;
  kk_vectors v    = {p->b, left ? 1 : p->ldb, left ? p->ldb : 1, left ? p->n : p->m};
  if (!kk_dense_reversed(p)) return v;
  v.x += (kk_dense_order(p) - 1) * v.entry;
  v.entry = -v.entry;
  if (p->task != KK_TRTRI) return v;
  v.x += (v.count - 1) * v.next;
  v.next = -v.next;
  return v;
}

/* Whether the result divides by the diagonal. As in BLAS, alpha = 0 reads neither A nor B. */
KK_INLINE bool kk_dense_divides(const kk_dense_problem *p)
{
  return p->task != KK_TRMM && p->diag == KK_NON_UNIT && p->m && p->n && !kk_is_zero(p->alpha);
}

/* i + 1 for the first zero A(i, i) that the result would divide by, else 0. */
KK_INLINE int kk_dense_singular(const kk_dense_problem *p)
{
  if (kk_dense_divides(p))
    for (int i = 0; i < kk_dense_order(p); i++)
      /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a is NULL only if alpha is 0 */
      if (kk_is_zero(p->a[i * ((int64_t)p->lda + 1)])) return i + 1;
  return 0;
}

KK_INLINE kk_scalar kk_triangle_entry(kk_triangle t, int i, int k)
{
  return kk_conj_if(t.conjugate, t.a[i * t.row + k * t.col]);
}

/* What row i is multiplied by: T(i, i), or in a solve its reciprocal. */
KK_INLINE kk_scalar kk_triangle_factor(kk_triangle t, int i)
{
  if (t.unit) return kk_one();
  return t.solve ? kk_div(kk_one(), kk_triangle_entry(t, i, i)) : kk_triangle_entry(t, i, i);
}

/* The diagonal block of the given order that starts at (first, first). */
KK_INLINE kk_triangle kk_triangle_block(kk_triangle t, int first, int order)
{
  t.a += first * (t.row + t.col);
  t.order = order;
  if (t.factors) t.factors += first;
  return t;
}

/* A line holds one entry of each of `width` vectors: the real parts, then any imaginary parts. */
KK_INLINE kk_scalar kk_line_get(const kk_real *line, int width, int w)
{
  return kk_make(line[w], KK_COMPLEX ? line[width + w] : 0);
}

KK_INLINE void kk_line_set(kk_real *line, int width, int w, kk_scalar value)
{
  line[w] = kk_re(value);
  if (KK_COMPLEX) line[width + w] = kk_im(value);
}

/* sum += a x */
KK_INLINE void kk_line_add(kk_scalar a, const kk_real *x, int width, kk_real *sum)
{
  KK_TRIANGLE_VECTOR
  for (int w = 0; w < width; w++)
    kk_line_set(sum, width, w, kk_fma(a, kk_line_get(x, width, w), kk_line_get(sum, width, w)));
}

/* Replaces one line of x by its result, given the sum over the columns before the diagonal. term is what the rows
   below it multiply: the new line in a solve, and the old one in a product. */
KK_INLINE void kk_line_finish(bool solve, kk_scalar alpha, kk_scalar factor, const kk_real *sum, int width, kk_real *x,
                              kk_real *term)
{
  if (solve) {
    KK_TRIANGLE_VECTOR
    for (int w = 0; w < width; w++) {
      const kk_scalar result = kk_mul(factor, kk_fma(alpha, kk_line_get(x, width, w), -kk_line_get(sum, width, w)));
      kk_line_set(term, width, w, result);
      kk_line_set(x, width, w, result);
    }
  } else {
    KK_TRIANGLE_VECTOR
    for (int w = 0; w < width; w++) {
      const kk_scalar old = kk_line_get(x, width, w);
      kk_line_set(term, width, w, old);
      kk_line_set(x, width, w, kk_mul(alpha, kk_fma(factor, old, kk_line_get(sum, width, w))));
    }
  }
}

/* Rows first ... first + rows - 1 of the result, where rows <= most. Line i is at x + i step. Each row sums its columns
   in increasing order, so the result does not depend on the constants most and width. */
KK_INLINE void kk_triangle_rows(kk_triangle t, kk_scalar alpha, int first, int rows, int most, int width, kk_real *x,
                                int64_t step)
{
  kk_real sums[KK_TRIANGLE_ROWS][KK_PARTS * KK_TRIANGLE_WIDTH], term[KK_PARTS * KK_TRIANGLE_WIDTH];
  KK_TRIANGLE_UNROLL
  for (int r = 0; r < most; r++) {
    KK_TRIANGLE_VECTOR
    for (int w = 0; w < width; w++) kk_line_set(sums[r], width, w, kk_zero());
  }
  for (int k = 0; k < first; k++) {
    KK_TRIANGLE_UNROLL
    for (int r = 0; r < most; r++)
      if (r < rows) kk_line_add(kk_triangle_entry(t, first + r, k), x + k * step, width, sums[r]);
  }
  KK_TRIANGLE_UNROLL
  for (int k = 0; k < most; k++) {
    const int i = first + k;
    if (k >= rows) break;
    kk_line_finish(t.solve, alpha, t.factors ? t.factors[i] : kk_triangle_factor(t, i), sums[k], width, x + i * step,
                   term);
    KK_TRIANGLE_UNROLL
    for (int r = 0; r < most; r++)
      if (r > k && r < rows) kk_line_add(kk_triangle_entry(t, first + r, i), term, width, sums[r]);
  }
}

/* x := alpha T x or alpha T^-1 x is done in pieces of `rows` rows, of which the top one may be short. A product goes
   upward, so that it reads only lines that are still old, and a solve downward. */
KK_INLINE int kk_triangle_pieces(kk_triangle t, int rows)
{
  return (t.order + rows - 1) / rows;
}

KK_INLINE void kk_triangle_piece(kk_triangle t, kk_scalar alpha, int piece, int rows, int width, kk_real *x,
                                 int64_t step)
{
  const int end = t.order - rows * (t.solve ? kk_triangle_pieces(t, rows) - 1 - piece : piece);
  if (end < rows) kk_triangle_rows(t, alpha, 0, end, rows - 1, width, x, step);
  else kk_triangle_rows(t, alpha, end - rows, rows, rows, width, x, step);
}

KK_INLINE void kk_triangle_apply(kk_triangle t, kk_scalar alpha, int rows, int width, kk_real *x, int64_t step)
{
  for (int piece = 0; piece < kk_triangle_pieces(t, rows); piece++)
    kk_triangle_piece(t, alpha, piece, rows, width, x, step);
}

#endif
