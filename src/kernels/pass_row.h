/* The work of each set-up pass on one item. Where a pass walks entries, `parts` callers share an item, and caller `part`
   takes every parts-th entry. */
#ifndef KK_PASS_ROW_H
#define KK_PASS_ROW_H

#include "pack_row.h"
#include "split_row.h"
#include "thinned_row.h"

/* How many GPU threads share an item: enough to read whole memory sectors. */
KK_INLINE int kk_pass_parts(kk_pass pass)
{
  if (pass == KK_PASS_SAMPLE || pass == KK_PASS_FILL_PIECES) return 32;
  return pass == KK_PASS_PAGES ? 4 : 1;
}

KK_INLINE void kk_pass_gather(const kk_gathering *job, int64_t k)
{
  const kk_int s     = job->source[k];
  kk_scalar    value = s < 0 ? kk_zero() : kk_conj_if(job->conjugate, job->from[s]);
  if (job->scale) value = kk_mul(job->scale[s], value);
  job->to[k] = job->add ? job->to[k] + value : value;
}

KK_INLINE void kk_pass_item(kk_pass pass, const kk_pass_job *job, int64_t item, int part, int parts, kk_tally *tally)
{
  switch (pass) {
  case KK_PASS_SAMPLE:
    kk_pass_sample(job, item, part, parts, tally);
    break;
  case KK_PASS_RANK:
    kk_pass_rank(job, item, tally);
    break;
  case KK_PASS_PAGES:
    kk_pass_pages(job, item, part, parts, tally);
    break;
  case KK_PASS_WIDE:
    tally->sum += job->packed.jagged.wide[item];
    break;
  case KK_PASS_FILL_PIECES:
    kk_pass_fill_pieces(job, item, part, parts);
    break;
  case KK_PASS_SELECT:
    kk_pass_select(job, item);
    break;
  case KK_PASS_LENGTH:
    kk_tally_max(tally, (unsigned long long)(job->a.end[item] - job->a.begin[item]));
    tally->sum += job->a.end[item] - job->a.begin[item] > job->select.length;
    break;
  case KK_PASS_SHARES:
    job->shares[item] = kk_rows_before(job->a.end, job->a.rows, item * KK_SHARE);
    break;
  case KK_PASS_DESCENTS:
    kk_pass_descents(job, item, tally);
    break;
  case KK_PASS_SPLIT:
    kk_pass_split(job, item, tally);
    break;
  case KK_PASS_DIAGONAL:
    kk_pass_diagonal(job, item, tally);
    break;
  case KK_PASS_ROOT:
    kk_pass_root(job, item, tally);
    break;
  case KK_PASS_BLOCKS:
    kk_pass_block(job, item, tally);
    break;
  case KK_PASS_WEIGHTS:
    kk_pass_weights(job, item);
    break;
  case KK_PASS_PERMUTE:
    kk_pass_permute(job, item);
    break;
  case KK_PASS_ZEROS:
    kk_pass_zeros(job, item, tally);
    break;
  case KK_PASS_THIN_ROWS:
    kk_pass_thin_row(job, item, tally);
    break;
  case KK_PASS_THIN_SLICES:
    job->thin.start[item] = kk_kept_before(job, item, kk_min((item + 1) * KK_SLICE, job->a.rows));
    break;
  case KK_PASS_THIN_VALUES:
    kk_pass_thin_value(job, item, tally);
    break;
  case KK_PASS_GATHER:
    kk_pass_gather(&job->gather, item);
    break;
  }
}

#endif
