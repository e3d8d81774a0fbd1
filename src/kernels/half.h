/* The pattern of a strict triangle, in host memory. Every analysis for the ordered sweeps starts from these. */
#ifndef KK_HALF_H
#define KK_HALF_H

#include "backend.h"

typedef struct {
  kk_int        rows;
  bool          upper;
  kk_int        entries;
  kk_int        reach, longest; /* the greatest |i - j|, and length of a row */
  const kk_int *begin, *end;    /* rows each: row i has the ascending columns col[begin[i]] to col[end[i] - 1] */
  const kk_int *col;
  kk_int       *owned[2]; /* whichever arrays above are not borrowed */
  /* Owned, beside col, or NULL. For entry (i, k) of a lower half: how many entries row k of the upper one has from (k, i)
     to its end, or 0 if that does not fit. */
  uint8_t *mirror;
} kk_half;

/* A CSR matrix in host memory: the caller's own arrays on a CPU, and copies on a device. */
typedef struct {
  kk_csr csr;
  void  *owned[3];
} kk_host_csr;

/* The array in host memory. If that takes a copy, *owned is set to it as well. view is the address of a pointer. */
KK_INTERN kk_status kk_host_view(kk_context *ctx, const void *array, int64_t count, size_t size, void *view,
                                 void **owned);

/* Checks that a is square, and fetches its pattern unless the caller has it at hand in host memory. */
KK_INTERN kk_status kk_host_csr_get(kk_context *ctx, const kk_csr *a, const kk_csr *at_hand, kk_host_csr *host);
KK_INTERN void      kk_host_csr_release(kk_context *ctx, kk_host_csr *host);

/* The functions below take a host context. */

/* Sets halves[KK_LOWER] and halves[KK_UPPER], which borrow from a, after checking that its rows are well formed and
   sorted. Where nodes is not NULL, they leave out the diagonal blocks that it describes. */
KK_INTERN kk_status kk_half_split(kk_context *ctx, const kk_csr *a, const uint8_t *nodes, bool need_diagonal,
                                  kk_half halves[2]);
/* Sets entries, reach and longest from the arrays. */
KK_INTERN void      kk_half_measure(kk_context *ctx, kk_half *half);
KK_INTERN kk_status kk_half_transpose(kk_context *ctx, const kk_half *half, kk_half *transpose);
/* Makes the lower half the transpose of the upper one, unless it is that already, and gives it mirrors. */
KK_INTERN kk_status kk_half_mirror(kk_context *ctx, kk_half halves[2]);
/* The same for a half and its transpose, and for two other halves by a chance of 2^-64. */
KK_INTERN uint64_t kk_half_checksum(kk_context *ctx, const kk_half *half);
KK_INTERN void     kk_half_free(kk_context *ctx, kk_half *half);

/* level[i] is 0 for an empty row, and otherwise one more than the greatest among its columns. Returns their number. */
KK_INTERN kk_int kk_half_levels(const kk_half *half, kk_int *level);

/* Whether the row at step k has the columns of the row before, and at most one nearer column more, as the unknowns of
   one mesh point do. */
KK_INTERN bool kk_half_follows(const kk_half *half, kk_int k);
/* Whether that is common in a sample of the rows. */
KK_INTERN bool kk_half_has_fellows(const kk_half *half);

/* Whether a walk through the rows finds the data of their columns in the cache: the band is narrow, or most rows reach
   about as far as one shortly before them, as on a large grid or beside a few long rows. */
KK_INTERN bool kk_half_is_local(const kk_half *half);

/* Sorts the items stably by key[item] / band, in time linear in their count. spare has kk_sort_room(count) places. */
KK_INTERN void kk_sort_by_key(const kk_int *key, kk_int band, kk_int count, kk_int *item, kk_int *spare);

enum { KK_LEAST_BUCKETS = 256 };

KK_INLINE int64_t kk_sort_room(kk_int count)
{
  return count + kk_max(count, KK_LEAST_BUCKETS) + 1;
}

/* Lists the rows in substitution order, with the steps from cuts[b] to before cuts[b + 1] sorted by level / band for
   each block b. Each row then still comes after the rows that it needs. */
KK_INTERN kk_status kk_half_sort(kk_context *ctx, const kk_half *half, const kk_int *level, kk_int band, kk_int blocks,
                                 const kk_int *cuts, kk_int *row);

/* Turns count lengths at start + 1 into the offsets start[0] to start[count]. */
KK_INTERN void kk_lengths_to_starts(kk_int count, kk_int *start);

/* The row at step k of a substitution, which is also the step of row k. */
KK_INLINE kk_int kk_step_row(kk_int rows, bool upper, kk_int k)
{
  return upper ? rows - 1 - k : k;
}

/* The s-th of a fixed, scattered sequence of numbers below count. */
KK_INLINE kk_int kk_sample(int s, kk_int count)
{
  return (kk_int)(((uint64_t)(s + 1) * 0x9e3779b97f4a7c15ULL >> 8) % (uint64_t)count);
}

KK_INLINE kk_int kk_half_length(const kk_half *half, kk_int i)
{
  return half->end[i] - half->begin[i];
}

/* The first position from begin on whose column is at least j, or end. */
KK_INLINE kk_int kk_first_at_least(const kk_int *col, kk_int begin, kk_int end, kk_int j)
{
  while (begin < end) {
    const kk_int middle = begin + (end - begin) / 2;
    if (col[middle] < j) begin = middle + 1;
    else end = middle;
  }
  return begin;
}

/* A node is a run of rows with one pattern. Each row has a byte with its place in its node and the node's size. */
enum { KK_NODE_LIMIT = 5 };

KK_INLINE kk_int kk_node_first(const uint8_t *nodes, kk_int i)
{
  return nodes ? i - nodes[i] / 16 : i;
}

KK_INLINE int kk_node_size(const uint8_t *nodes, kk_int i)
{
  return nodes ? nodes[i] % 16 : 1;
}

/* *word = max(*word, value), atomically. */
KK_INLINE void kk_raise(kk_int *word, kk_int value)
{
#if defined(__CUDA_ARCH__) && KK_INDEX64
  atomicMax((long long *)word, (long long)value);
#elif defined(__CUDA_ARCH__)
  atomicMax(word, value);
#else
  kk_int seen = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (seen < value && !__atomic_compare_exchange_n(word, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
#endif
}

/* Keeps the least row that any thread notes, in a word that starts as zero. */
KK_INLINE void kk_note_row(kk_int *word, kk_int i)
{
  kk_raise(word, KK_INT_MAX - i);
}

/* That row, or -1. */
KK_INLINE kk_int kk_noted_row(kk_int word)
{
  return word ? KK_INT_MAX - word : -1;
}

#endif
