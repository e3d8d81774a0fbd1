/* Conjugate gradients on fused kernels, to which KSPCG's functions apply; and the multigrid smoother. */
#ifndef PETSCKKCG_H
#define PETSCKKCG_H

#include <petsckksys.h>

#define KSPKKCG     "kkcg"
#define KSPKKSMOOTH "kksmooth"

#endif
