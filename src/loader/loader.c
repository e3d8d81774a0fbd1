/* libpetsckk.so. PETSc opens a plugin into the global scope, and with it every library that the plugin links, which
   can rebind a program's symbols. So this library links no PETSc. It checks that the PETSc in the process is the one
   that petsckk was built for, opens the plugin privately, and forwards the public functions to it. */
#include <dlfcn.h>
#include <kk/config.h>
#include <link.h>
#include <petsckk.h>

#if defined(PETSC_HAVE_CUDA)
  #define BUILT_WITH_CUDA 1
#else
  #define BUILT_WITH_CUDA 0
#endif

/* What must agree between two builds of PETSc for their structures and calls to agree. */
typedef struct {
  int64_t major, minor;
  size_t  integer, real, scalar;
  int     cuda;
} Build;

static const Build Ours = {PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR, sizeof(PetscInt),
                           sizeof(PetscReal),   sizeof(PetscScalar), BUILT_WITH_CUDA};

static const char *FileOf(const void *symbol)
{
  Dl_info info;
  return symbol && dladdr(symbol, &info) ? info.dli_fname : "no library";
}

/* A handle through which PETSc's symbols are found. Python loads PETSc privately, so every object is tried. */
static void *FindPETSc(void)
{
  void            *program = dlopen(NULL, RTLD_LAZY);
  struct link_map *map     = NULL;

  if (dlsym(program, "PetscGetVersionNumber")) return program;
  (void)dlinfo(program, RTLD_DI_LINKMAP, &map);
  for (; map; map = map->l_next) {
    void *object = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
    if (object && dlsym(object, "PetscGetVersionNumber")) return object;
    if (object) (void)dlclose(object);
  }
  return NULL;
}

/* The outputs of PETSc's functions have widths that we do not know yet, so each gets a zeroed 64-bit word. */
static size_t SizeOf(void *petsc, const char name[])
{
  int (*from_string)(const char *, int *, int64_t *), (*get_size)(int, size_t *), type = 0;
  int64_t found = 0;
  size_t  size  = 0;

  *(void **)&from_string = dlsym(petsc, "PetscDataTypeFromString");
  *(void **)&get_size    = dlsym(petsc, "PetscDataTypeGetSize");
  if (from_string && get_size && !from_string(name, &type, &found) && found) (void)get_size(type, &size);
  return size;
}

static Build BuildOf(void *petsc)
{
  int (*get_version)(int64_t *, int64_t *, int64_t *, int64_t *);
  Build build = {0,
                 0,
                 SizeOf(petsc, "int"),
                 SizeOf(petsc, "real"),
                 SizeOf(petsc, "scalar"),
                 dlsym(petsc, "MatCreateSeqAIJCUSPARSE") != NULL};

  *(void **)&get_version = dlsym(petsc, "PetscGetVersionNumber");
  (void)get_version(&build.major, &build.minor, NULL, NULL);
  return build;
}

static void Describe(Build build, char text[], size_t length)
{
  (void)snprintf(text, length, "PETSc %d.%d, %s %s precision, %zu-bit indices, %s CUDA", (int)build.major,
                 (int)build.minor, build.scalar > build.real ? "complex" : "real",
                 build.real == 8   ? "double"
                 : build.real == 4 ? "single"
                                   : "other",
                 8 * build.integer, build.cuda ? "with" : "without");
}

static void *Refuse(const char built[], const char running[])
{
  (void)fprintf(stderr,
                "petsckk was built for %s,\nand this program runs on %s.\n"
                "Rebuild petsckk in a new folder, for the program's PETSc:\n"
                "  cmake -S . -B FOLDER -DPETSC_DIR=... -DPETSC_ARCH=... && cmake --build FOLDER\n",
                built, running);
  return NULL;
}

/* Returns NULL after saying why on the standard error stream. */
static void *OpenPlugin(void)
{
  static const char *const shared[] = {"PetscInitialize", "PMPI_Init"};
  char                     built[128], running[128], path[PETSC_MAX_PATH_LEN + sizeof(KK_PLUGIN_FILE)];
  void                    *petsc = FindPETSc();

  Describe(Ours, built, sizeof(built));
  if (!petsc) return Refuse(built, "no shared PETSc library");
  Describe(BuildOf(petsc), running, sizeof(running));
  if (strcmp(built, running) != 0) return Refuse(built, running);

  /* The plugin lies beside this library, wherever a link to it lies. */
  char *own = realpath(FileOf(&Ours), NULL), *slash = own ? strrchr(own, '/') : NULL;
  (void)snprintf(path, sizeof(path), "%.*s" KK_PLUGIN_FILE, slash ? (int)(slash - own) + 1 : 0, slash ? own : "");
  free(own);
  void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!plugin) {
    (void)fprintf(stderr, "petsckk cannot load its plugin: %s\n", dlerror());
    return NULL;
  }
  for (size_t k = 0; k < sizeof(shared) / sizeof(*shared); k++) {
    const void *linked = dlsym(plugin, shared[k]), *used = dlsym(petsc, shared[k]);
    if (linked != used) return Refuse(FileOf(linked), FileOf(used));
  }
  return plugin;
}

static void *Find(const char name[])
{
  static void *plugin;

  if (!plugin) plugin = OpenPlugin();
  void *function = plugin ? dlsym(plugin, name) : NULL;
  if (plugin && !function) (void)fprintf(stderr, "petsckk: %s\n", dlerror());
  return function;
}

#define FORWARD(name, parameters, arguments)                                                                           \
  PetscErrorCode name parameters                                                                                       \
  {                                                                                                                    \
    static PetscErrorCode(*function) parameters;                                                                       \
    if (!function) *(void **)&function = Find(#name);                                                                  \
    return function ? function arguments : PETSC_ERR_LIB;                                                              \
  }
#include "forwarders.h"

/* What -dll_append calls. PETSc makes the name from that of the file. */
PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_petsckk(void);
PetscErrorCode              PetscDLLibraryRegister_petsckk(void)
{
  return PetscKKInitializePackage();
}
