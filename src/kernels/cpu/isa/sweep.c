/* Sweeps on a team. Consecutive sweeps over the same rows run staggered, each just far enough behind the one before,
   so that it finds the matrix and the vectors still in the cache. */
#include "sweep.h"
#include "cpu/chunks.h"
#include "cpu/row_dot.h"
#include "cpu/slice_diagonals.h"
#include "cpu/slice_jagged.h"
#include "cpu/team.h"

/* A run is what a sweep does at a time, in slices. A group is the diagonals that it reads side by side. */
enum { RUN = 16, GROUP = 14, MAX_STAGGERED = 4 };

/* The products of n rows from row i, in whole slices. */
static __attribute__((noinline)) void multiply_diagonals(const kk_sweep *sweep, int64_t i, int64_t n,
                                                         const kk_scalar *x, kk_scalar *KK_RESTRICT products)
{
  for (int k = 0; k < 2 && sweep->a[k]; k++) {
    const kk_packed *a     = sweep->a[k];
    const int        count = a->diagonals.count, group = (int)kk_ceil_div(count, kk_max(1, kk_ceil_div(count, GROUP)));
    for (int first = 0; first < count; first += group) {
      const int last = (int)kk_min(count, first + group);
      for (int64_t l = 0; l < n; l += KK_SLICE) {
        if (!KK_SINGLE && a->narrow) kk_diagonals_slice(a, i + l, first, last, true, x, products + l);
        else kk_diagonals_slice(a, i + l, first, last, false, x, products + l);
      }
    }
  }
  int64_t spoiled = 0;
  for (int64_t l = 0; l < n; l++) spoiled |= isunordered(kk_re(products[l]), kk_im(products[l]));
  for (int64_t l = 0; spoiled && l < n; l++) {
    if (!isunordered(kk_re(products[l]), kk_im(products[l]))) continue;
    products[l] = kk_diagonals_row(sweep->a[0], i + l, x);
    if (sweep->a[1]) products[l] += kk_diagonals_row(sweep->a[1], i + l, x);
  }
}

static __attribute__((noinline)) void add_jagged_slice(const kk_packed *a, int64_t i, int column, const kk_scalar *x,
                                                       kk_scalar *KK_RESTRICT products)
{
  const kk_jagged *form = &a->jagged;
  kk_scalar        sum[KK_SLICE];
  if (!KK_SINGLE && a->narrow) kk_jagged_slice(a, i / KK_SLICE, true, x, sum);
  else kk_jagged_slice(a, i / KK_SLICE, false, x, sum);
  for (int l = 0; l < KK_SLICE; l++) products[l] += sum[form->rank[i + l] % KK_SLICE];
  if (!form->long_rows) return;
  const kk_span *end = form->host_long_row + form->long_rows;
  for (const kk_span *row = form->host_long_row + form->first_long[i / KK_SLICE]; row < end && row->row < i + KK_SLICE;
       row++)
    for (kk_int piece = row->begin; piece < row->end; piece++)
      products[row->row - i] += form->piece_sum[(int64_t)column * form->pieces + piece];
}

/* Turns the products of n rows from row i into the results, and stores those unless they are to be streamed. */
KK_INLINE void finish(const kk_sweep *sweep, int64_t i, int n, int column, bool stream, kk_scalar *KK_RESTRICT products)
{
  kk_scalar *const y = sweep->y + column * sweep->ldy + i;
  kk_scalar        value[KK_SLICE];
  const int64_t    next = i + (int64_t)RUN * KK_SLICE;
  if (!stream) kk_prefetch_entries(sweep->y, column * sweep->ldy + next, KK_SLICE);
  if (sweep->scale) kk_prefetch_entries(sweep->scale, next, KK_SLICE);
  for (int l = 0; l < n; l++) value[l] = sweep->alpha * products[l];
  for (int t = 0; t < KK_MAX_TERMS && sweep->term[t].v; t++) {
    const kk_term term = sweep->term[t];
    if (term.v != sweep->x) kk_prefetch_entries(term.v, column * term.ld + next, KK_SLICE);
    for (int l = 0; l < n; l++) value[l] = kk_scale_add(term.c, term.v[column * term.ld + i + l], value[l]);
  }
  if (sweep->scale)
    for (int l = 0; l < n; l++) value[l] = kk_mul(sweep->scale[i + l], value[l]);
  if (sweep->add)
    for (int l = 0; l < n; l++) value[l] += y[l];
  const kk_slice_dots    dots   = sweep->dots;
  const kk_scalar *const pair[] = {dots.v ? dots.v + i : NULL, value};
  if (dots.v) kk_chunk_dots(value, 1, pair, 1, 0, n, dots.sums + i / KK_SLICE);
  if (dots.squares) kk_chunk_dots(value, 1, pair + 1, 1, 0, n, dots.squares + i / KK_SLICE);
  memcpy(stream ? products : y, value, (size_t)n * sizeof(*y));
}

/* A result goes past the caches if it is too large to stay in them, and is not in them already. */
static bool streams(const kk_sweep *sweep)
{
  bool read = sweep->add || sweep->x == sweep->y;
  for (int t = 0; t < KK_MAX_TERMS; t++) read = read || sweep->term[t].v == sweep->y;
  return !read &&
         (sweep->last - sweep->first) * kk_max(1, sweep->columns) * (int64_t)sizeof(kk_scalar) > KK_STREAMED_BYTES;
}

/* If final, no sweep is about to read the results. */
static __attribute__((noinline)) void sweep_slices(const kk_sweep *shared, int64_t first, int64_t last, bool final)
{
  const kk_sweep              sweep  = *shared;
  const bool                  stream = final && streams(&sweep);
  _Alignas(KK_LINE) kk_scalar products[RUN * KK_SLICE];
  for (; first < last; first += RUN)
    for (int column = 0; column < kk_max(1, sweep.columns); column++) {
      const int64_t    i = first * KK_SLICE, n = kk_min(kk_min(last, first + RUN) * KK_SLICE, sweep.last) - i;
      const kk_scalar *x = sweep.a[0] ? sweep.x + column * sweep.ldx : NULL;
      memset(products, 0, (size_t)kk_slices(n) * KK_SLICE * sizeof(*x));
      if (sweep.a[0] && sweep.a[0]->by_diagonals) multiply_diagonals(&sweep, i, n, x, products);
      else
        for (int64_t l = 0; l < n; l += KK_SLICE)
          for (int k = 0; k < 2 && sweep.a[k]; k++) add_jagged_slice(sweep.a[k], i + l, column, x, products + l);
      int64_t l = 0;
      for (; l + KK_SLICE <= n; l += KK_SLICE) finish(&sweep, i + l, KK_SLICE, column, stream, products + l);
      if (l < n) finish(&sweep, i + l, (int)(n - l), column, stream, products + l);
      if (stream) kk_stream_copy(products, n * (int64_t)sizeof(*x), sweep.y + column * sweep.ldy + i);
    }
  if (stream) kk_stream_end();
}

static void sum_pieces(const kk_sweep *sweep, const kk_packed *a, kk_team team)
{
  const kk_span pieces = kk_packed_pieces(a, sweep->first, sweep->last);
  /* Pieces go round the team in runs, since their lengths vary slowly but widely. */
  for (int64_t first = pieces.begin + (int64_t)team.rank * RUN; first < pieces.end; first += (int64_t)team.size * RUN)
    for (int64_t k = first; k < kk_min(first + RUN, pieces.end); k++)
      for (int64_t column = 0; column < kk_max(1, sweep->columns); column++) {
        const kk_jagged *form                      = &a->jagged;
        form->piece_sum[column * form->pieces + k] = kk_row_dot(form->piece_col, form->piece_val, form->piece[k].begin,
                                                                form->piece[k].end, sweep->x + column * sweep->ldx);
      }
}

/* The entries of the sweep's long rows. */
static int64_t long_entries(const kk_sweep *sweep)
{
  int64_t entries = 0;
  for (int k = 0; k < 2; k++) {
    const kk_span pieces = kk_packed_pieces(sweep->a[k], sweep->first, sweep->last);
    if (pieces.end > pieces.begin)
      entries += sweep->a[k]->jagged.piece[pieces.end - 1].end - sweep->a[k]->jagged.piece[pieces.begin].begin;
  }
  return entries;
}

/* The work before slice s, in entries; a row costs about two. */
static int64_t work_before(const kk_sweep *sweep, int64_t s)
{
  int64_t work = 2 * s * KK_SLICE;
  for (int k = 0; k < 2 && sweep->a[k]; k++)
    work += sweep->a[k]->by_diagonals ? s * KK_SLICE * sweep->a[k]->diagonals.count / 2 : sweep->a[k]->jagged.start[s];
  return work;
}

static int64_t first_slice(const kk_sweep *sweep, kk_team team, int rank)
{
  int64_t low = sweep->first / KK_SLICE, high = kk_slices(sweep->last);
  if (rank == 0 || rank == team.size) return rank ? high : low;
  const int64_t before = work_before(sweep, low),
                work   = before + kk_team_share(team, rank, work_before(sweep, high) - before);
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    if (work_before(sweep, middle) < work) low = middle + 1;
    else high = middle;
  }
  return low;
}

/* How many sweeps from the first can be staggered, and by how many slices each must trail. It pays only if that is
   little beside a thread's share. */
static int count_staggered(const kk_sweep *sweeps, int count, kk_team team, int64_t *lag)
{
  int n = 0;
  for (*lag = 0; n < kk_min(count, MAX_STAGGERED); n++) {
    const kk_sweep *sweep = &sweeps[n];
    if (long_entries(sweep) || sweep->first != sweeps->first || sweep->last != sweeps->last || sweep->x == sweep->y)
      break;
    for (int k = 0; k < 2 && sweep->a[k]; k++) *lag = kk_max(*lag, kk_slices(kk_packed_reach(sweep->a[k])));
  }
  return n && 8 * *lag * team.size <= kk_slices(sweeps->last - sweeps->first) ? n : 1;
}

/* A thread first does what depends on its own slices alone: for sweep k, all but k lags at each inner end. After that
   the ends are done sweep by sweep. The lag also keeps a sweep from overwriting what an earlier one has yet to read. */
static void run_staggered(const kk_sweep *sweeps, int count, int64_t lag, kk_team team)
{
  const int64_t first = first_slice(&sweeps[count / 2], team, team.rank);
  const int64_t last  = first_slice(&sweeps[count / 2], team, team.rank + 1);
  int64_t       from[MAX_STAGGERED], to[MAX_STAGGERED];
  for (int k = 0; k < count; k++) {
    from[k] = team.rank == 0 ? first : kk_min(last, first + k * lag);
    to[k]   = team.rank == team.size - 1 ? last : kk_max(from[k], last - k * lag);
  }
  const int64_t step = count > 1 ? RUN : kk_max(1, last - first);
  for (int64_t front = first; front < last + (count - 1) * lag; front += step)
    for (int k = 0; k < count; k++)
      sweep_slices(&sweeps[k], kk_max(from[k], front - k * lag), kk_min(to[k], front - k * lag + step), k == count - 1);
  for (int k = 1; k < count; k++) {
    kk_team_barrier(team);
    sweep_slices(&sweeps[k], first, from[k], k == count - 1);
    sweep_slices(&sweeps[k], to[k], last, k == count - 1);
  }
}

typedef struct {
  const kk_sweep *sweeps;
  int             count;
} schedule;

static void run_share(void *argument, kk_team team)
{
  const schedule *job = argument;
  for (int done = 0; done < job->count;) {
    const kk_sweep *sweep = &job->sweeps[done];
    if (done) kk_team_barrier(team);
    for (int k = 0; k < 2; k++) sum_pieces(sweep, sweep->a[k], team);
    if (long_entries(sweep)) kk_team_barrier(team);
    int64_t   lag   = 0;
    const int count = count_staggered(sweep, job->count - done, team, &lag);
    run_staggered(sweep, count, lag, team);
    done += count;
  }
}

static kk_status run(kk_context *ctx, const kk_sweep *sweeps, int count)
{
  schedule job  = {sweeps, count};
  int64_t  work = 0;
  for (const kk_sweep *sweep = sweeps; sweep < sweeps + count; sweep++) {
    const int64_t entries = work_before(sweep, kk_slices(sweep->last)) - work_before(sweep, sweep->first / KK_SLICE);
    work += (entries + long_entries(sweep)) * kk_max(1, sweep->columns);
  }
  kk_team_run(ctx, work / kk_max(1, count), run_share, &job);
  return KK_SUCCESS;
}

KK_ISA_TABLE(kk_sweep_ops) = {run};
