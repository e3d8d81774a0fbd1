/* Conjugate gradients on fused kernels. KSPCG's functions apply to it. */
#ifndef PETSCKKCG_H
#define PETSCKKCG_H

#include <petsckksys.h>

#define KSPKKCG "kkcg"

#endif
