#ifndef PETSCKKCG_H
#define PETSCKKCG_H

#include <petsckksys.h>

#endif
