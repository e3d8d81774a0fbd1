/* Batches of dense triangles up to order 32 on the device.

   A warp takes 32 vectors: part of one problem, or several whole ones. It copies them and their triangles to shared
   memory along whichever direction is contiguous, gives each lane a vector, and copies the results back. Orders are
   padded to a constant N. The padding holds anything, since the rows of a lower triangle never reach those above. */
#include "dense.cuh"
#include <cuda_pipeline_primitives.h>

namespace
{

struct plan {
  kk_dense_batch batch;
  kk_triangle    t; /* of the first problem */
  kk_vectors     v;
  int            shift;    /* a problem has 1 << shift lanes */
  int            problems; /* of a warp */
  unsigned       pieces;   /* warps of a problem */
};

/* A warp's shared memory, in scalars: the triangles by columns, each followed by its factors, and then the vectors.
   Columns start on 16 bytes, so that one load fetches neighbouring rows. The padding spreads the banks. */
template <int N> struct layout {
  static constexpr int pad    = sizeof(kk_scalar) < 16 ? 16 / sizeof(kk_scalar) : 1;
  static constexpr int column = N + pad, triangle = (N + 1) * column, vector = N + 1;
  static constexpr int warps = N <= 8 ? 4 : N == 16 ? 2 : 1;
  /* More triangles than this would leave room for too few warps. */
  static constexpr int most = N == 4 ? 32 : N == 8 ? 8 : N == 16 ? 4 : 1;

  static __host__ __device__ int size(int problems, int shift)
  {
    return (problems * triangle + (problems << shift) * vector + pad - 1) / pad * pad;
  }
};

/* The part of the batch that one warp has. */
struct share {
  int64_t    first; /* problem */
  int        problems, lane;
  kk_vectors v;                   /* of the first problem; count is at most 32 */
  kk_scalar *triangles, *vectors; /* in shared memory */
};

__device__ __forceinline__ void fetch(const kk_scalar *from, kk_scalar *to)
{
  for (int part = 0; part < KK_PARTS; part++)
    __pipeline_memcpy_async(reinterpret_cast<kk_real *>(to) + part, reinterpret_cast<const kk_real *>(from) + part,
                            sizeof(kk_real));
}

template <int N> __device__ __forceinline__ void fetch_triangles(const plan &job, const share &s)
{
  const kk_triangle &t       = job.t;
  const bool         by_rows = t.col == 1 || t.col == -1;
  const int          fast    = s.lane % N;
  const kk_scalar   *from    = t.a + s.first * job.batch.stride_a + fast * (by_rows ? t.col : t.row);
  kk_scalar         *to      = s.triangles + fast * (by_rows ? layout<N>::column : 1);
  /* The lane's entries of the triangle have low <= slow < high. */
  const int low = by_rows ? fast + t.unit : 0, high = fast >= t.order ? 0 : by_rows ? t.order : fast + !t.unit;
#pragma unroll 4
  for (int line = s.lane / N; line < s.problems * N; line += KK_WARP / N) {
    const int k = line / N, slow = line % N;
    if (slow >= low && slow < high)
      fetch(from + k * job.batch.stride_a + slow * (by_rows ? t.row : t.col),
            to + k * layout<N>::triangle + slow * (by_rows ? 1 : layout<N>::column));
  }
}

/* Calls visit(k, j, i, global, shared) on entry i of vector j of each problem k, with neighbouring lanes on
   neighbouring addresses. */
template <int N, typename Visit>
__device__ __forceinline__ void each_entry(const plan &job, const share &s, Visit visit)
{
  const int mask = (1 << job.shift) - 1;
  if (s.v.entry == 1 || s.v.entry == -1) {
    const int  i = s.lane % N, end = i < job.t.order ? s.problems << job.shift : 0;
    kk_scalar *x = s.v.x + i * s.v.entry;
#pragma unroll 4
    for (int slot = s.lane / N; slot < end; slot += KK_WARP / N) {
      const int k = slot >> job.shift, j = slot & mask;
      if (j < s.v.count)
        visit(k, j, i, x + k * job.batch.stride_b + j * s.v.next, s.vectors + slot * layout<N>::vector + i);
    }
  } else {
    const int  k = s.lane >> job.shift, j = s.lane & mask, end = k < s.problems && j < s.v.count ? job.t.order : 0;
    kk_scalar *x = s.v.x + k * job.batch.stride_b + j * s.v.next;
#pragma unroll 4
    for (int i = 0; i < end; i++) visit(k, j, i, x + i * s.v.entry, s.vectors + s.lane * layout<N>::vector + i);
  }
}

template <int N> __device__ __forceinline__ kk_triangle staged(const plan &job, const share &s, int k)
{
  const kk_scalar *a = static_cast<kk_scalar *>(__builtin_assume_aligned(s.triangles + k * layout<N>::triangle, 16));
  return {a,          1,           layout<N>::column,        job.t.order, KK_COMPLEX && job.t.conjugate,
          job.t.unit, job.t.solve, a + N * layout<N>::column};
}

/* Stores the factors, and reports the singular problems. Bit k of the result says that problem k is one. */
template <int N> __device__ __forceinline__ unsigned prepare(const plan &job, const share &s, bool reports)
{
  const bool divides  = job.t.solve && !job.t.unit;
  unsigned   singular = 0;
  for (int first = 0; first < s.problems; first += KK_WARP / N) {
    const int         k = first + s.lane / N, i = s.lane % N;
    const bool        real = k < s.problems && i < job.t.order;
    const kk_triangle t    = staged<N>(job, s, k);
    if (real) s.triangles[k * layout<N>::triangle + N * layout<N>::column + i] = kk_triangle_factor(t, i);
    if (!divides) continue;
    const unsigned zeros = __ballot_sync(KK_FULL_WARP, real && kk_is_zero(kk_triangle_entry(t, i, i)));
    const unsigned own   = zeros >> (s.lane - i) & (KK_FULL_WARP >> (KK_WARP - N));
    const int      info  = !own ? 0 : job.t.row > 0 ? __ffs(own) : job.t.order - (31 - __clz(own));
    for (int other = 0; zeros && other < KK_WARP / N; other++)
      if (zeros >> other * N & (KK_FULL_WARP >> (KK_WARP - N))) singular |= 1u << (first + other);
    if (!reports || i || !real) continue;
    if (job.batch.info) job.batch.info[s.first + k] = info;
    if (job.batch.least && info) atomicMin(job.batch.least, kk_dense_key(s.first + k, job.t.order, info));
  }
  return singular;
}

template <int N, bool SOLVE> __global__ void __launch_bounds__(KK_WARP *layout<N>::warps) dense(const plan job)
{
  extern __shared__ __align__(16) char memory[];
  const unsigned                       warp = blockIdx.x * layout<N>::warps + threadIdx.x / KK_WARP;
  const unsigned group = job.pieces == 1 ? warp : warp / job.pieces, piece = warp - group * job.pieces;
  share          s;
  s.first = static_cast<int64_t>(group) * job.problems;
  if (s.first >= job.batch.count) return;
  s.problems = static_cast<int>(kk_min(job.problems, job.batch.count - s.first));
  s.lane     = threadIdx.x % KK_WARP;
  s.v        = job.v;
  s.v.x += s.first * job.batch.stride_b + static_cast<int64_t>(piece) * KK_WARP * s.v.next;
  s.v.count = kk_min(KK_WARP, s.v.count - static_cast<int64_t>(piece) * KK_WARP);
  s.triangles =
      reinterpret_cast<kk_scalar *>(memory) + threadIdx.x / KK_WARP * layout<N>::size(job.problems, job.shift);
  s.vectors = s.triangles + job.problems * layout<N>::triangle;

  const bool invert = SOLVE && job.batch.first.task == KK_TRTRI;
  const int  k = s.lane >> job.shift, j = s.lane & ((1 << job.shift) - 1);
  kk_scalar *x = s.vectors + s.lane * layout<N>::vector;
  fetch_triangles<N>(job, s);
  if (!invert)
    each_entry<N>(job, s, [](int, int, int, kk_scalar *global, kk_scalar *shared) { fetch(global, shared); });
  else if (k < s.problems)
    for (int i = 0; i < N; i++) x[i] = kk_make(i == j, 0);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncwarp();
  const unsigned singular = prepare<N>(job, s, piece == 0);
  __syncwarp();
  if (k < s.problems) {
    constexpr int rows = N < KK_TRIANGLE_ROWS ? N : KK_TRIANGLE_ROWS;
    kk_triangle   t    = staged<N>(job, s, k);
    t.solve            = SOLVE;
    t.order            = N == rows ? N : (t.order + rows - 1) / rows * rows;
    kk_triangle_apply(t, job.batch.first.alpha, rows, 1, reinterpret_cast<kk_real *>(x), KK_PARTS);
  }
  __syncwarp();
  const int above = invert ? job.t.unit : -KK_WARP;
  each_entry<N>(job, s, [=](int problem, int vector, int i, kk_scalar *global, kk_scalar *shared) {
    if (!SOLVE || (!(singular >> problem & 1) && i >= vector + above)) *global = *shared;
  });
}

template <int N> kk_status launch(kk_context *ctx, const kk_dense_batch *batch)
{
  plan job = {*batch, kk_dense_triangle(&batch->first), kk_dense_vectors(&batch->first), 0, 0, 0};
  while (job.shift < 5 && (1 << job.shift) < job.v.count) job.shift++;
  job.problems         = static_cast<int>(kk_min(KK_WARP >> job.shift, layout<N>::most));
  const int64_t pieces = kk_ceil_div(job.v.count, KK_WARP), warps = kk_ceil_div(batch->count, job.problems) * pieces;
  if (warps > INT32_MAX) return kk_fail(ctx, KK_ERROR_TOO_LARGE, "%lld warps exceed a grid", (long long)warps);
  job.pieces          = static_cast<unsigned>(pieces);
  const auto   kernel = job.t.solve ? dense<N, true> : dense<N, false>;
  const size_t bytes  = layout<N>::warps * layout<N>::size(job.problems, job.shift) * sizeof(kk_scalar);
  if (bytes > 48 << 10)
    KK_TRY_CUDA(ctx, cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10));
  const auto blocks = static_cast<unsigned>(kk_ceil_div(warps, layout<N>::warps));
  kernel<<<blocks, KK_WARP * layout<N>::warps, bytes, kk_stream(ctx)>>>(job);
  return kk_cuda_status(ctx, cudaGetLastError());
}

__global__ void clear(const kk_dense_batch batch)
{
  const int64_t e = kk_thread_index(), m = batch.first.m, n = batch.first.n;
  if (e < m * n * batch.count) kk_dense_member(&batch, e / (m * n)).b[e % m + e / m % n * batch.first.ldb] = kk_zero();
}

bool is_large(const kk_context *, const kk_dense_batch *batch)
{
  return kk_dense_order(&batch->first) > KK_DENSE_LEAF;
}

} // namespace

kk_status kk_dense_cuda_small(kk_context *ctx, const kk_dense_batch *batch)
{
  const kk_dense_problem &p = batch->first;
  if (kk_is_zero(p.alpha)) return kk_launch(ctx, clear, batch->count * p.m * p.n, *batch);
  const kk_int order = kk_dense_order(&p);
  return (order <= 4 ? launch<4> : order <= 8 ? launch<8> : order <= 16 ? launch<16> : launch<32>)(ctx, batch);
}

KK_CUDA_TABLE(kk_dense_ops) = {is_large, kk_dense_cuda_small, kk_dense_cuda_scan, kk_dense_cuda_large};
