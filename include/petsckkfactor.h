#ifndef PETSCKKFACTOR_H
#define PETSCKKFACTOR_H

#include <petsckksys.h>

#endif
