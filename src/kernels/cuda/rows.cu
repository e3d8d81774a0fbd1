/* Work on each row alone, for CUDA. A short row has a few lanes. A long one has a block for each KK_BLOCK of its
   entries, or one block if the work is a sum.

   Long rows need no list: each holds an entry whose number is a multiple of KK_BLOCK, so a search from those finds them. */
#include "ordered.cuh"
#include "reduce.cuh"
#include "triangle_row.h"

/* The entries that measure a job's rows. Without start, all rows count as short. */
struct row_extents {
  const kk_int *start;
  kk_int        entries;
};

/* A row that is out of range counts as short, so that it is sure to be checked. */
static __device__ __forceinline__ bool is_long(row_extents rows, int64_t i)
{
  if (!rows.start) return false;
  const int64_t begin = rows.start[i], end = rows.start[i + 1];
  return begin >= 0 && end <= rows.entries && end > begin && end - begin > KK_BLOCK;
}

template <kk_row_kind KIND>
static __global__ void do_short_rows(const __grid_constant__ kk_row_job job, row_extents rows, int log_lanes)
{
  const int64_t i = kk_thread_index() >> log_lanes;
  if (i >= job.rows || is_long(rows, i)) return;
  const kk_sharers part = {threadIdx.x & ((1 << log_lanes) - 1), 1 << log_lanes};
  kk_end_row(&job, KIND, static_cast<kk_int>(i), kk_do_row(&job, KIND, static_cast<kk_int>(i), part));
}

/* Each thread looks up one multiple, and the block then works on what they found. Neighbouring multiples go to
   different blocks. */
template <kk_row_kind KIND>
static __global__ void do_long_rows(const __grid_constant__ kk_row_job job, row_extents rows)
{
  __shared__ kk_int found[KK_BLOCK];
  const auto        multiple = [](unsigned thread) { return static_cast<int64_t>(thread) * gridDim.x + blockIdx.x; };
  const int64_t     p        = multiple(threadIdx.x) * KK_BLOCK;
  const kk_int i   = p < rows.entries ? kk_first_at_least(rows.start, 0, job.rows, static_cast<kk_int>(p) + 1) - 1 : -1;
  const bool   hit = i >= 0 && is_long(rows, i) && p < rows.start[i + 1];
  found[threadIdx.x] = hit ? i : -1;
  if (!__syncthreads_or(hit)) return;
  for (unsigned thread = 0; thread < KK_BLOCK; thread++) {
    const kk_int row = found[thread];
    if (row < 0) continue;
    const int64_t first = kk_ceil_div(rows.start[row], KK_BLOCK), own = multiple(thread) - first;
    const int64_t blocks = kk_row_kind_sums(KIND) ? 1 : kk_ceil_div(rows.start[row + 1], KK_BLOCK) - first;
    if (own >= blocks) continue;
    kk_scalar sum = kk_do_row(&job, KIND, row, {own * KK_BLOCK + threadIdx.x, blocks * KK_BLOCK});
    if (kk_row_kind_sums(KIND)) sum = kk_block_sum(sum);
    if (!threadIdx.x) kk_end_row(&job, KIND, row, sum);
  }
}

template <kk_row_kind KIND> static kk_status do_rows(kk_context *ctx, const kk_row_job *job)
{
  if (!job->rows) return KK_SUCCESS;
  const bool  sums = kk_row_kind_sums(KIND);
  row_extents rows = {};
  if (sums || kk_max(job->t.longest, job->source.longest) > KK_BLOCK)
    rows = sums || KIND == KK_ROW_SCALE ? row_extents{job->a.row_start, job->a.nnz}
                                        : row_extents{job->t.start, job->t.entries};
  int log_lanes = 0;
  while (!sums && !job->walk.nodes && 1 << log_lanes < KK_WARP && 2 << log_lanes < job->t.entries / job->rows)
    log_lanes++;
  KK_TRY(kk_launch(ctx, do_short_rows<KIND>, static_cast<int64_t>(job->rows) << log_lanes, *job, rows, log_lanes));
  if (rows.entries <= KK_BLOCK) return KK_SUCCESS;
  const int64_t multiples = kk_ceil_div(rows.entries, KK_BLOCK);
  return kk_launch(ctx, do_long_rows<KIND>, kk_max(multiples, KK_BLOCK * kk_min(multiples, 8 * ctx->multiprocessors)),
                   *job, rows);
}

kk_status kk_each_row(kk_context *ctx, const kk_row_job *job)
{
  static kk_status (*const kinds[])(kk_context *, const kk_row_job *) = {
      do_rows<KK_ROW_SCALE>, do_rows<KK_ROW_MIRROR>, do_rows<KK_ROW_NORMALISE>, do_rows<KK_ROW_MOVE>,
      do_rows<KK_ROW_PART>,  do_rows<KK_ROW_CHECK>,  do_rows<KK_ROW_DEFICIT>};
  return kinds[job->kind](ctx, job);
}
