/* The sweep over diagonals. */
#include "sweep.cuh"
#include <type_traits>

/* The diagonals of both matrices in one list. Row i has the value val[d][i] in column i + offset[d]. */
struct diagonals_job {
  kk_sweep_grid grid;
  int           count;
  kk_int        cols;
  int32_t       offset[2 * KK_MAX_DIAGONALS];
  const void   *val[2 * KK_MAX_DIAGONALS];
};

template <bool NARROW, int ROWS, int COLUMNS, int BATCH, int BLOCKS>
static __global__ __launch_bounds__(KK_BLOCK, BLOCKS) void diagonals_kernel(const __grid_constant__ diagonals_job job)
{
  using index          = std::make_unsigned_t<kk_int>;
  constexpr bool EARLY = NARROW && COLUMNS == 1;
  /* The warp is left looking divergent: the uniform path to the list is slow once that outgrows its small cache. */
  kk_lane<ROWS, COLUMNS> lane(job.grid, threadIdx.x / KK_WARP);
  const int              part = lane.part;
  const int              end  = job.count * (part + 1) >> job.grid.shift;
  kk_await_earlier_kernels();
  if (EARLY) lane.fetch(job.grid.sweep);
#pragma unroll 1
  for (int first = job.count * part >> job.grid.shift; first < end; first += BATCH) {
    kk_stored<NARROW> value[BATCH][ROWS];
    kk_scalar         factor[BATCH][ROWS][COLUMNS];
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
      const int   d    = min(first + k, end - 1);
      const index cols = first + k < end ? static_cast<index>(job.cols) : 0;
#pragma unroll
      for (int r = 0; r < ROWS; r++) {
        const index j = static_cast<index>(lane.row[r]) + static_cast<index>(job.offset[d]);
        value[k][r]   = kk_load_if<false>(j < cols, static_cast<const kk_stored<NARROW> *>(job.val[d]) + lane.row[r]);
#pragma unroll
        for (int c = 0; c < COLUMNS; c++)
          factor[k][r][c] = kk_load_if<false>(j < cols, lane.x[c] + static_cast<kk_int>(j));
      }
    }

#pragma unroll
    for (int k = 0; k < BATCH; k++)
#pragma unroll
      for (int r = 0; r < ROWS; r++)
#pragma unroll
        for (int c = 0; c < COLUMNS; c++)
          if (!kk_is_zero(kk_load_value(value[k], r, NARROW)))
            lane.sum[r][c] = kk_fma(kk_load_value(value[k], r, NARROW), factor[k][r][c], lane.sum[r][c]);
  }
  if (!EARLY) lane.fetch(job.grid.sweep);
  lane.combine(job.grid.shift);
  lane.store(job.grid.sweep);
}

template <bool NARROW, int ROWS, int COLUMNS, int BATCH, int BLOCKS>
static kk_status launch(kk_context *ctx, diagonals_job &job)
{
  return kk_sweep_launch<ROWS, COLUMNS>(ctx, diagonals_kernel<NARROW, ROWS, COLUMNS, BATCH, kk_resident_blocks(BLOCKS)>,
                                        job.count, job);
}

template <bool NARROW> static kk_status choose(kk_context *ctx, diagonals_job &job)
{
  if (job.grid.sweep.columns > 1) return launch<NARROW, 1, 4, 2, 5>(ctx, job);
  if constexpr (NARROW) return job.count <= 3 ? launch<true, 2, 1, 3, 4>(ctx, job) : launch<true, 2, 1, 7, 3>(ctx, job);
  else return launch<false, 1, 1, 7, 5>(ctx, job);
}

static void list_diagonal(const kk_packed *a, int d, diagonals_job *job)
{
  job->cols               = a->cols;
  job->offset[job->count] = a->diagonals.offset[d];
  job->val[job->count++] =
      static_cast<const char *>(a->val) + kk_diagonal_position(&a->diagonals, d, 0) * kk_packed_value_size(a);
}

/* A diagonal and its mirror image, in the same matrix or the other, are neighbours in the list, so that the second reading
   finds them in L2. */
static void list_diagonals(const kk_packed *const a[2], diagonals_job *job)
{
  const int  first = a[0] ? a[0]->diagonals.count : 0, count = first + (a[1] ? a[1]->diagonals.count : 0);
  const bool paired = first && a[0]->diagonals.mirrored && a[0]->diagonals.mirrored < count;
  for (int k = 0; k < count; k++) {
    const int d = !paired ? k : k % 2 ? count - 1 - k / 2 : k / 2;
    list_diagonal(a[d >= first], d >= first ? d - first : d, job);
  }
}

kk_status kk_sweep_diagonals(kk_context *ctx, kk_sweep_grid grid)
{
  diagonals_job job = {grid, 0, 0, {}, {}};
  list_diagonals(grid.sweep.a, &job);
  return job.count && grid.sweep.a[0]->narrow ? choose<!KK_SINGLE>(ctx, job) : choose<false>(ctx, job);
}
