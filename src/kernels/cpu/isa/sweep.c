/* Sweeps on a team. Consecutive sweeps over the same rows run staggered, each just far enough behind the one before,
   so that it finds the matrix and the vectors still in the cache. */
#include "sweep.h"
#include "cpu/slice_diagonals.h"
#include "cpu/slice_jagged.h"
#include "cpu/team.h"

/* In slices: what a sweep does at a time when staggered, and for one column when there are several. */
enum { STRIDE = 16, MAX_STAGGERED = 4 };

static __attribute__((noinline)) void multiply_diagonals(const kk_packed *a, int64_t i, const kk_scalar *x,
                                                         kk_scalar *KK_RESTRICT products)
{
  if (!KK_SINGLE && a->narrow) kk_diagonals_slice(a, i, true, x, products);
  else kk_diagonals_slice(a, i, false, x, products);
}

static __attribute__((noinline)) void multiply_jagged(const kk_packed *a, int64_t i, int column, const kk_scalar *x,
                                                      kk_scalar *KK_RESTRICT products)
{
  const kk_jagged *form = &a->jagged;
  kk_scalar        sum[KK_SLICE];
  if (!KK_SINGLE && a->narrow) kk_jagged_slice(a, i / KK_SLICE, true, x, sum);
  else kk_jagged_slice(a, i / KK_SLICE, false, x, sum);
  for (int l = 0; l < KK_SLICE; l++) products[l] = sum[form->rank[i + l] % KK_SLICE];
  for (int l = 0; form->long_rows && l < KK_SLICE; l++) {
    if (!(form->rank[i + l] & KK_LONG_ROW)) continue;
    const kk_span *row = kk_find_long_row(form->long_row, form->long_rows, i + l);
    for (kk_int piece = row->begin; piece < row->end; piece++)
      products[l] += form->piece_sum[(int64_t)column * form->pieces + piece];
  }
}

KK_INLINE void sweep_slice(const kk_sweep *sweep, int64_t i, int n, int column)
{
  kk_scalar products[2][KK_SLICE], terms[KK_SLICE];
  for (int k = 0; k < 2 && sweep->a[k]; k++) {
    const kk_scalar *x = sweep->x ? sweep->x + column * sweep->ldx : NULL;
    if (sweep->a[k]->by_diagonals) multiply_diagonals(sweep->a[k], i, x, products[k]);
    else multiply_jagged(sweep->a[k], i, column, x, products[k]);
  }
  if (!sweep->a[0]) memset(products[0], 0, sizeof(products[0]));
  else if (sweep->a[1])
    for (int l = 0; l < KK_SLICE; l++) products[0][l] += products[1][l];
  kk_sweep_terms(sweep, i, n, column, terms);
  kk_sweep_store(sweep, i, n, column, terms, products[0]);
}

static __attribute__((noinline)) void sweep_slices(const kk_sweep *shared, int64_t first, int64_t last)
{
  const kk_sweep sweep = *shared;
  for (; first < last; first += STRIDE)
    for (int column = 0; column < kk_max(1, sweep.columns); column++)
      for (int64_t i = first * KK_SLICE; i < kk_min(last, first + STRIDE) * KK_SLICE; i += KK_SLICE) {
        if (i + KK_SLICE <= sweep.last) sweep_slice(&sweep, i, KK_SLICE, column);
        else sweep_slice(&sweep, i, (int)(sweep.last - i), column);
      }
}

static void sum_pieces(const kk_sweep *sweep, const kk_packed *a, kk_team team)
{
  const kk_span pieces = kk_packed_pieces(a, sweep->first, sweep->last);
  /* Pieces go round the team in runs, since their lengths vary slowly but widely. */
  for (int64_t first = pieces.begin + (int64_t)team.rank * STRIDE; first < pieces.end;
       first += (int64_t)team.size * STRIDE)
    for (int64_t k = first; k < kk_min(first + STRIDE, pieces.end); k++)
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

/* How many sweeps from the first can be staggered, and by how many slices each must trail. */
static int count_staggered(const kk_sweep *sweeps, int count, int64_t *lag)
{
  int n = 0;
  for (*lag = 0; n < kk_min(count, MAX_STAGGERED); n++) {
    const kk_sweep *sweep = &sweeps[n];
    if (long_entries(sweep) || sweep->first != sweeps->first || sweep->last != sweeps->last || sweep->x == sweep->y)
      break;
    for (int k = 0; k < 2 && sweep->a[k]; k++) *lag = kk_max(*lag, kk_slices(kk_packed_reach(sweep->a[k])));
  }
  return n ? n : 1;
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
  for (int64_t front = first; front < last + (count - 1) * lag; front += STRIDE)
    for (int k = 0; k < count; k++)
      sweep_slices(&sweeps[k], kk_max(from[k], front - k * lag), kk_min(to[k], front - k * lag + STRIDE));
  for (int k = 1; k < count; k++) {
    kk_team_barrier(team);
    sweep_slices(&sweeps[k], first, from[k]);
    sweep_slices(&sweeps[k], to[k], last);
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
    const int count = count_staggered(sweep, job->count - done, &lag);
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
