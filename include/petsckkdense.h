#ifndef PETSCKKDENSE_H
#define PETSCKKDENSE_H

#include <petsckksys.h>

#endif
