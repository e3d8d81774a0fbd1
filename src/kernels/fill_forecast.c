/* Telling whether a level of fill gives factors that are too large, without storing them.

   Entry (i, j) of U has a level of at most k if a path from i to j in the graph of A has at most k vertices between
   its ends, all below i (Hysom and Pothen, Level-based incomplete LU factorization, 2002). So a search gives the length
   of any one row of U, and on the transpose, that of a column of L.

   A search from every row counts the factors. Searches from random rows most often decide far sooner. If the factors
   fit, a row's length over the greatest mean length that fits is some x >= 0 with a mean of at most 1. A gambler who
   stakes a part of its wealth on each x then has a chance of at most 1 / c of ever growing it c-fold, whatever the
   lengths are (Ville's inequality). The factors are refused when that chance is below 2^-64. */
#include "cpu/team.h"
#include "fill.h"
#include "pass.h"

enum {
  ROUND     = 64,    /* rows that are sampled at a time */
  GAMBLERS  = 16,    /* each stakes half as much as the one before, which suits lengths that vary more */
  DOUBLINGS = 64 + 4 /* of one gambler's wealth that refuse the factors */
};

/* Arrays are owned, and in host memory. */
typedef struct {
  kk_context              *ctx;
  const kk_factor_options *options;   /* borrowed */
  const kk_half           *halves;    /* borrowed */
  kk_half                  turned[2]; /* the transpose; zeroed for Cholesky, where it is the same */
  kk_int                  *queues;    /* rows for each thread */
  bool                    *seen;      /* rows for each thread, false between searches */
  uint64_t                 seed;      /* of the round */
  int64_t                  lengths[ROUND];
  int64_t                  next_row, entries; /* of a count; all threads add to them */
} counter;

/* With any fill, a row has as many entries as U has for each of its pivots. */
static double least_entries(const kk_half halves[2])
{
  const kk_half *lower   = &halves[KK_LOWER];
  double         entries = 0;
  for (kk_int i = 0; i < lower->rows; i++) {
    int64_t longest = 1 + (int64_t)kk_half_length(lower, i) + kk_half_length(&halves[KK_UPPER], i);
    for (kk_int p = lower->begin[i]; p < lower->end[i]; p++)
      longest = kk_max(longest, 1 + (int64_t)kk_half_length(&halves[KK_UPPER], lower->col[p]));
    entries += (double)longest;
  }
  return entries;
}

/* The queue holds the vertices below i from its front, and the others from its back. */
static kk_int upper_length(const kk_half halves[2], kk_int levels, kk_int i, bool *seen, kk_int *queue)
{
  const kk_half lower = halves[KK_LOWER], upper = halves[KK_UPPER];
  kk_int        head = 0, tail = 0, back = lower.rows;
  seen[i]       = true;
  queue[tail++] = i;
  for (int64_t depth = 0; depth <= levels && head < tail; depth++)
    for (const kk_int last = tail; head < last; head++) {
      const kk_int k = queue[head];
      for (kk_int p = lower.begin[k], end = depth < levels ? lower.end[k] : p; p < end; p++)
        if (!seen[lower.col[p]]) seen[queue[tail++] = lower.col[p]] = true;
      for (kk_int p = upper.begin[k], end = upper.end[k]; p < end; p++) {
        const kk_int j = upper.col[p];
        if (!seen[j]) seen[queue[j > i ? --back : tail++] = j] = true;
      }
    }
  for (kk_int q = 0; q < tail; q++) seen[queue[q]] = false;
  for (kk_int q = back; q < lower.rows; q++) seen[queue[q]] = false;
  return lower.rows - back;
}

/* The entries in row i of U and column i of L, with the diagonal. */
static int64_t entries_at(const counter *c, int thread, kk_int i)
{
  const int64_t own   = (int64_t)thread * c->halves->rows;
  const int64_t upper = upper_length(c->halves, c->options->levels, i, c->seen + own, c->queues + own);
  return 1 + upper +
         (c->options->kind != KK_ILU ? upper
                                     : upper_length(c->turned, c->options->levels, i, c->seen + own, c->queues + own));
}

static void sample_share(void *argument, kk_team team)
{
  counter *c = argument;
  for (int s = team.rank; s < ROUND; s += team.size)
    c->lengths[s] = entries_at(c, team.rank, (kk_int)(kk_mix(c->seed + (uint64_t)s) % (uint64_t)c->halves->rows));
}

/* Sets *trusted if the first round finds the factors far below the limit. Otherwise it samples a sixteenth of the rows,
   or until the factors are refused. */
static kk_status sample(counter *c, int64_t *trusted)
{
  const double rows = (double)c->halves->rows, most = (double)c->options->entry_limit;
  double       doublings[GAMBLERS] = {0}, total = 0;
  /* The sample follows from the whole pattern, so that no family of matrices has its long rows at the sampled places. */
  c->seed = kk_mix(kk_half_checksum(c->ctx, &c->halves[KK_LOWER])) + kk_half_checksum(c->ctx, &c->halves[KK_UPPER]);
  for (int64_t samples = ROUND; samples <= kk_max(ROUND, c->halves->rows / 16); samples += ROUND, c->seed += ROUND) {
    kk_team_run(c->ctx, c->halves->rows, sample_share, c);
    double best = 0;
    for (int s = 0; s < ROUND; s++) total += (double)c->lengths[s];
    for (int g = 0; g < GAMBLERS; g++) {
      for (int s = 0; s < ROUND; s++) doublings[g] += log2(1 + ldexp((double)c->lengths[s] * rows / most - 1, -g));
      best = fmax(best, doublings[g]);
    }
    const double estimate = total * rows / (double)samples;
    if (best > DOUBLINGS) return kk_fill_refuse(c->ctx, c->options, "about", estimate);
    if (samples == ROUND && estimate < most / 4) {
      *trusted = (int64_t)fmax(2 * estimate, most / 64);
      break;
    }
  }
  return KK_SUCCESS;
}

static void count_share(void *argument, kk_team team)
{
  counter      *c    = argument;
  const int64_t rows = c->halves->rows;
  while (__atomic_load_n(&c->entries, __ATOMIC_RELAXED) <= c->options->entry_limit) {
    const int64_t first   = __atomic_fetch_add(&c->next_row, ROUND, __ATOMIC_RELAXED);
    int64_t       entries = 0;
    if (first >= rows) return;
    for (int64_t i = first; i < kk_min(rows, first + ROUND); i++) entries += entries_at(c, team.rank, (kk_int)i);
    __atomic_fetch_add(&c->entries, entries, __ATOMIC_RELAXED);
  }
}

static kk_status search(counter *c, bool sure, int64_t *trusted)
{
  const int64_t places = (int64_t)c->ctx->threads * c->halves->rows;
  for (int h = 0; h < 2 && c->options->kind == KK_ILU; h++)
    KK_TRY(kk_half_transpose(c->ctx, &c->halves[h], &c->turned[1 - h]));
  KK_TRY(kk_alloc(c->ctx, places, sizeof(*c->queues), &c->queues));
  KK_TRY(kk_alloc(c->ctx, places, sizeof(*c->seen), &c->seen));
  KK_TRY(kk_fill_bytes(c->ctx, 0, places, sizeof(*c->seen), c->seen));
  if (!sure) KK_TRY(sample(c, trusted));
  if (*trusted < c->options->entry_limit) return KK_SUCCESS;
  kk_team_run(c->ctx, c->halves->rows, count_share, c);
  return c->entries > c->options->entry_limit
             ? kk_fill_refuse(c->ctx, c->options, "over", (double)c->options->entry_limit)
             : KK_SUCCESS;
}

kk_status kk_fill_forecast(kk_context *ctx, const kk_factor_options *options, const kk_half halves[2], bool sure,
                           int64_t *trusted)
{
  const double rows = (double)halves->rows, most = (double)options->entry_limit;
  *trusted = options->entry_limit;
  if (rows * fmin(rows, 1.0 + (double)halves[KK_LOWER].reach + (double)halves[KK_UPPER].reach) <= most)
    return KK_SUCCESS;
  const double least = least_entries(halves);
  if (least > most) return kk_fill_refuse(ctx, options, "at least", least);

  counter         c      = {.ctx = ctx, .options = options, .halves = halves};
  const kk_status status = search(&c, sure, trusted);
  for (int h = 0; h < 2; h++) kk_half_free(ctx, &c.turned[h]);
  kk_free(ctx, c.queues);
  kk_free(ctx, c.seen);
  return status;
}
