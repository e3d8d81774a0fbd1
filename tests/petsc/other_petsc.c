/* Stands in for a PETSc of another version or configuration, and loads a plugin as PETSc does.
   other_petsc LIBRARY MINOR INTEGER_BYTES REAL_BYTES SCALAR_BYTES */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

static char **Arguments;

EXPORTED int PetscGetVersionNumber(int *major, int *minor, int *subminor, int *release)
{
  (void)subminor;
  (void)release;
  *major = 3;
  *minor = (int)strtol(Arguments[2], NULL, 10);
  return 0;
}

EXPORTED int PetscDataTypeFromString(const char name[], int *type, int *found)
{
  *type  = strcmp(name, "int") == 0 ? 3 : strcmp(name, "real") == 0 ? 4 : 5;
  *found = 1;
  return 0;
}

EXPORTED int PetscDataTypeGetSize(int type, size_t *size)
{
  *size = strtoul(Arguments[type], NULL, 10);
  return 0;
}

int main(int argc, char **argv)
{
  void *library = argc == 6 ? dlopen(argv[1], RTLD_LAZY | RTLD_GLOBAL) : NULL;
  int (*enter)(void);

  Arguments        = argv;
  *(void **)&enter = library ? dlsym(library, "PetscDLLibraryRegister_petsckk") : NULL;
  return enter ? enter() : 0;
}
