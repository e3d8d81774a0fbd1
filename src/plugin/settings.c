/* The -kk_ options, and the kernel contexts that they choose. */
#include "plugin.h"
#if KK_CUDA
  #include <dlfcn.h>
  #include <petscdevice.h>
#endif

_Static_assert(sizeof(kk_int) == sizeof(PetscInt), "the kernels' indices are PETSc's");
_Static_assert(sizeof(kk_real) == sizeof(PetscReal) && sizeof(kk_scalar) == sizeof(PetscScalar),
               "the kernels' scalars are PETSc's");

KKSettings        KKOptions;
const char *const KKPrecisions[] = {"auto", "full", "single", "PetscKKPrecision", "PETSCKK_PRECISION_", NULL};
const char *const KKDirections[] = {"symmetric", "forward", "backward", "PetscKKDirection", "PETSCKK_", NULL};

enum { KK_MOST_THREADS = 4096 };
static const char *const Backends[] = {"serial", "openmp", "cuda"};
static const char *const ISAs[]     = {"baseline", "avx2", "avx512"};

/* What the options asked for. A negative number is no request. */
static struct {
  PetscInt backend, isa, threads, thread_threshold;
} Wanted;
static kk_context *Host, *Device;

PetscErrorCode KKOptionsMention(const char text[], PetscBool *mentioned)
{
  char *all;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetAll(NULL, &all));
  *mentioned = (PetscBool)(all && strstr(all, text) != NULL);
  PetscCall(PetscFree(all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKSettingsInitialize(PetscBool *enable)
{
  PetscInt  backend = KK_CUDA ? KK_BACKEND_CUDA : KK_OPENMP ? KK_BACKEND_OPENMP : KK_BACKEND_SERIAL, isa = 0;
  PetscBool backend_set, isa_set;

  PetscFunctionBegin;
  KKOptions               = (KKSettings){.pack_after = -1};
  Wanted.thread_threshold = -1;
  PetscCall(KKCountThreads(&Wanted.threads));
  PetscCall(KKOptionsMention("mat_type " MATKKCSR, enable));
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "petsckk options", "Sys");
  PetscCall(PetscOptionsBool("-kk_enable", "Run every AIJ matrix on petsckk's kernels", "PetscKKSetEnabled", *enable,
                             enable, NULL));
  PetscCall(PetscOptionsEList("-kk_backend", "Where the kernels run", "PetscKKGetBackend", Backends, 3,
                              Backends[backend], &backend, &backend_set));
  PetscCall(PetscOptionsInt("-kk_threads", "Threads for each rank", "PetscKKGetBackend", Wanted.threads,
                            &Wanted.threads, NULL));
  PetscCall(PetscOptionsBool("-kk_view", "Report at exit what ran where", NULL, KKOptions.view, &KKOptions.view, NULL));
  PetscCall(PetscOptionsBool("-kk_check", "Compare each result with PETSc's own, and stop at a difference", NULL,
                             KKOptions.check, &KKOptions.check, NULL));
  PetscCall(PetscOptionsInt("-kk_pack_after", "Products before a matrix is packed; -1 when that will pay",
                            "MatKKCSRPack", KKOptions.pack_after, &KKOptions.pack_after, NULL));
  PetscCall(PetscOptionsInt("-kk_thread_threshold", "Entries below which a job runs on one thread; -1 for the default",
                            NULL, Wanted.thread_threshold, &Wanted.thread_threshold, NULL));
  PetscCall(
      PetscOptionsEList("-kk_isa", "Instruction set of the CPU kernels", NULL, ISAs, 3, "the widest", &isa, &isa_set));
  PetscOptionsEnd();
  PetscCheck(Wanted.threads >= 1 && Wanted.threads <= KK_MOST_THREADS, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE,
             "-kk_threads is %" PetscInt_FMT ", and must be from 1 to %d", Wanted.threads, KK_MOST_THREADS);
  Wanted.backend = backend_set ? backend : -1;
  Wanted.isa     = isa_set ? isa : -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKSettingsFinalize(void)
{
  PetscFunctionBegin;
  kk_context_destroy(Device);
  kk_context_destroy(Host);
  Device = Host     = NULL;
  KKOptions.enabled = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

#if KK_CUDA
/* PETSc chooses this rank's device. It aborts if it takes MPI for GPU-aware and is wrong, so ask MPI first. */
static PetscErrorCode StartDevice(PetscBool *started)
{
  PetscBool stated, alias;
  int (*mpi_is_aware)(void);

  PetscFunctionBegin;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-use_gpu_aware_mpi", &stated));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-sf_use_gpu_aware_mpi", &alias));
  *(void **)&mpi_is_aware = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
  if (!stated && !alias && !PetscDeviceInitialized(PETSC_DEVICE_CUDA) && !(mpi_is_aware && mpi_is_aware()))
    use_gpu_aware_mpi = PETSC_FALSE;
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  *started = (PetscBool)(PetscDeviceInitialize(PETSC_DEVICE_CUDA) == PETSC_SUCCESS);
  PetscCall(PetscPopErrorHandler());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UseCurrentStream(kk_context *ctx)
{
  PetscDeviceContext current;
  void              *handle;

  PetscFunctionBegin;
  PetscCall(PetscDeviceContextGetCurrentContext(&current));
  PetscCall(PetscDeviceContextGetStreamHandle(current, &handle));
  kk_context_set_stream(ctx, *(void **)handle);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DeviceKernelsBegin(kk_context *ctx)
{
  PetscFunctionBegin;
  PetscCall(UseCurrentStream(ctx));
  PetscCall(PetscLogGpuTimeBegin());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DeviceKernelsEnd(kk_context *ctx, PetscLogDouble flops)
{
  int64_t to_device, to_host;

  PetscFunctionBegin;
  PetscCall(PetscLogGpuTimeEnd());
  PetscCall(PetscLogGpuFlops(flops));
  kk_context_take_transfers(ctx, &to_device, &to_host);
  if (to_device) PetscCall(PetscLogCpuToGpu((PetscLogDouble)to_device));
  if (to_host) PetscCall(PetscLogGpuToCpu((PetscLogDouble)to_host));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#else
  #define StartDevice(started)         (*(started) = PETSC_FALSE, PETSC_SUCCESS)
  #define UseCurrentStream(ctx)        PETSC_SUCCESS
  #define DeviceKernelsBegin(ctx)      PETSC_SUCCESS
  #define DeviceKernelsEnd(ctx, flops) PETSC_SUCCESS
#endif

static PetscErrorCode Configure(kk_context *ctx)
{
  PetscFunctionBegin;
  if (Wanted.thread_threshold >= 0) kk_context_set_thread_threshold(ctx, Wanted.thread_threshold);
  if (Wanted.isa >= 0)
    PetscCheck(kk_context_set_isa(ctx, (kk_isa)Wanted.isa) == KK_SUCCESS, PETSC_COMM_SELF, PETSC_ERR_SUP_SYS,
               "-kk_isa %s: this processor lacks that instruction set", ISAs[Wanted.isa]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Contexts are made on first use, so that a program that only loads the plugin starts no device. */
static PetscErrorCode MakeContexts(void)
{
  const PetscInt  backend = Wanted.backend;
  const PetscBool threads = (PetscBool)(backend == KK_BACKEND_OPENMP || (KK_OPENMP && backend != KK_BACKEND_SERIAL));
  PetscBool       started = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCheck(Wanted.threads, PETSC_COMM_SELF, PETSC_ERR_ORDER, "Call PetscKKInitializePackage() first");
  PetscCheck(KK_OPENMP || !threads, PETSC_COMM_SELF, PETSC_ERR_SUP_SYS,
             "-kk_backend openmp: petsckk was built without OpenMP");
  PetscCheck(
      KK_CUDA || backend != KK_BACKEND_CUDA, PETSC_COMM_SELF, PETSC_ERR_SUP_SYS,
      "-kk_backend cuda: petsckk was built without CUDA, which needs PETSc 3.23 or later configured --with-cuda");
  if (!Device && (backend < 0 || backend == KK_BACKEND_CUDA)) PetscCall(StartDevice(&started));
  if (started) (void)kk_context_create(KK_BACKEND_CUDA, (int)Wanted.threads, &Device);
  PetscCheck(Device || backend != KK_BACKEND_CUDA, PETSC_COMM_SELF, PETSC_ERR_SUP_SYS, "-kk_backend cuda: %s",
             started ? "petsckk holds no code for this GPU; rebuild it with CMAKE_CUDA_ARCHITECTURES set"
                     : "PETSc found no CUDA device that works");
  const kk_status status =
      kk_context_create(threads ? KK_BACKEND_OPENMP : KK_BACKEND_SERIAL, (int)Wanted.threads, &Host);
  PetscCheck(status == KK_SUCCESS, PETSC_COMM_SELF, KKErrorCode(status), "petsckk: %s", kk_status_string(status));
  PetscCall(Configure(Host));
  if (Device) PetscCall(Configure(Device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKBackendIsCUDA(PetscBool *cuda)
{
  PetscFunctionBegin;
  if (!Host) PetscCall(MakeContexts());
  *cuda = (PetscBool)(Device != NULL);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKGetContext(PetscBool device, kk_context **ctx)
{
  PetscFunctionBegin;
  if (!Host) PetscCall(MakeContexts());
  *ctx = device && Device ? Device : Host;
  if (*ctx == Device) PetscCall(UseCurrentStream(Device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKErrorCode(kk_status status)
{
  static const PetscErrorCode codes[] = {[KK_SUCCESS]                = PETSC_SUCCESS,
                                         [KK_ERROR_ARGUMENT]         = PETSC_ERR_ARG_WRONG,
                                         [KK_ERROR_MEMORY]           = PETSC_ERR_MEM,
                                         [KK_ERROR_UNAVAILABLE]      = PETSC_ERR_SUP_SYS,
                                         [KK_ERROR_DEVICE]           = PETSC_ERR_GPU,
                                         [KK_ERROR_TOO_LARGE]        = PETSC_ERR_INT_OVERFLOW,
                                         [KK_ERROR_MISSING_DIAGONAL] = PETSC_ERR_ARG_WRONGSTATE,
                                         [KK_ERROR_ZERO_PIVOT]       = PETSC_ERR_MAT_LU_ZRPVT};
  return (size_t)status < PETSC_STATIC_ARRAY_LENGTH(codes) ? codes[status] : PETSC_ERR_LIB;
}

PetscErrorCode KKKernelsBegin(kk_context *ctx)
{
  return KKOnDevice(ctx) ? DeviceKernelsBegin(ctx) : PETSC_SUCCESS;
}

PetscErrorCode KKKernelsEnd(kk_context *ctx, PetscLogDouble flops)
{
  return KKOnDevice(ctx) ? DeviceKernelsEnd(ctx, flops) : PetscLogFlops(flops);
}

/*@
  PetscKKGetBackend - Says where the kernels run

  Not Collective

  Output Parameters:
+ backend - the back end; may be `NULL`
- threads - this rank's threads on the host; may be `NULL`

  Options Database Keys:
+ -kk_backend (serial|openmp|cuda) - the default is `cuda` if PETSc has CUDA and a device works, else `openmp`
- -kk_threads n                    - the default is `OMP_NUM_THREADS`, else this rank's share of the cores; no more run than the
                                     affinity mask and the cgroup's quota have cores for

  Level: beginner

.seealso: `PetscKKBackend`, `PetscKKInitializePackage()`
@*/
PetscErrorCode PetscKKGetBackend(PetscKKBackend *backend, PetscInt *threads)
{
  kk_context *ctx = NULL;

  PetscFunctionBegin;
  PetscCall(KKGetContext(PETSC_TRUE, &ctx));
  if (backend) *backend = (PetscKKBackend)kk_context_backend(ctx);
  if (threads) *threads = kk_context_threads(ctx);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKDescribeContext(const kk_context *ctx, char text[], size_t length)
{
  const int threads = kk_context_threads(ctx);

  PetscFunctionBegin;
  if (KKOnDevice(ctx)) PetscCall(PetscStrncpy(text, "cuda back end", length));
  else
    PetscCall(PetscSNPrintf(text, length, "%s back end, %d thread%s, %s", Backends[kk_context_backend(ctx)], threads,
                            threads == 1 ? "" : "s", ISAs[kk_context_isa(ctx)]));
  PetscFunctionReturn(PETSC_SUCCESS);
}
