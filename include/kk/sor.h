/* Successive over-relaxation in the natural order, by rows or by small diagonal blocks.

   With A = L + D + U and E = (D + shift) / omega, a forward half-sweep is x = (1 - omega) x + E^-1 (b - L x - U x), in
   which L meets the new x. The result has the same bits on every run and for any number of threads. */
#ifndef KK_SOR_H
#define KK_SOR_H

#include <kk/triangular.h>

typedef struct kk_sor kk_sor;

/* Analyses the pattern of a, whose columns must ascend in each row, and keeps no pointer into it. host_pattern is the
   same pattern in host memory, or NULL. node_start is NULL, or lists in host memory the first rows of the blocks of D,
   and then the number of rows. A block has up to 5 rows, all with one pattern. */
KK_API kk_status kk_sor_create(kk_context *ctx, const kk_csr *a, const kk_csr *host_pattern, const kk_int *node_start,
                               kk_sor **sor);
KK_API void      kk_sor_destroy(kk_sor *sor);

/* Copies the values of a, which has the analysed pattern, and waits for the device. Blocks take no shift, and only
   omega = 1. A singular block, or a lone diagonal entry that is zero or below the tolerance once it is shifted, gives
   KK_ERROR_ZERO_PIVOT; sweeps are then refused until other values are set. */
KK_API kk_status kk_sor_set_values(kk_sor *sor, const kk_csr *a, kk_real omega, kk_real shift, kk_real tolerance);

/* Improves x by that many sweeps, at least one. With zero_guess the old x is not read. x must not overlap b. */
KK_API kk_status kk_sor_sweep(kk_sor *sor, kk_direction direction, int64_t sweeps, bool zero_guess, const kk_scalar *b,
                              kk_scalar *x);

/* x = (E + L)^-1 A (E + U)^-1 b by Eisenstat's trick, which takes the shift for zero in A's part. x must not overlap b. */
KK_API kk_status kk_sor_eisenstat(kk_sor *sor, const kk_scalar *b, kk_scalar *x);

/* x = (E + U) b, for an analysis without blocks, with this shift and the values that a has now. x must not overlap b. */
KK_API kk_status kk_sor_apply_upper(kk_sor *sor, const kk_csr *a, kk_real shift, const kk_scalar *b, kk_scalar *x);

/* x = D b, for an analysis with blocks, from the values that a has now. x must not overlap b. */
KK_API kk_status kk_sor_apply_blocks(kk_sor *sor, const kk_csr *a, const kk_scalar *b, kk_scalar *x);

/* False if the rows form such long chains that a device would lose to one CPU core, copies of the vectors included. */
KK_API bool kk_sor_pays(const kk_sor *sor);

KK_API kk_triangular_info kk_sor_describe(const kk_sor *sor);

#endif
