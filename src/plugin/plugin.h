/* What the PETSc types share: the settings, the kernel contexts, plain arrays from Mat and Vec, and the report. */
#ifndef PETSCKK_PLUGIN_H
#define PETSCKK_PLUGIN_H

#include "compat.h"
#include <kk/context.h>
#include <petsckk.h>

/* ---- settings.c ---- */

typedef struct {
  PetscBool enabled;        /* the switch */
  PetscBool device_vectors; /* whether the switch makes new vectors CUDA vectors */
  PetscBool view;           /* -kk_view */
  PetscBool check;          /* -kk_check */
  PetscInt  pack_after;     /* -kk_pack_after; negative leaves it to the kernels */
} KKSettings;
extern KKSettings KKOptions;

/* For PetscOptionsEnum(), in the order of PetscKKPrecision and PetscKKDirection, which is also the kernels' order. */
extern const char *const KKPrecisions[];
extern const char *const KKDirections[];

/* Whether the options hold some text, and so an option with any prefix. */
PetscErrorCode KKOptionsMention(const char text[], PetscBool *mentioned);
PetscErrorCode KKSettingsInitialize(PetscBool *enable);
PetscErrorCode KKSettingsFinalize(void);
/* Whether the back end is CUDA. The first call starts the device, if that is the choice. */
PetscErrorCode KKBackendIsCUDA(PetscBool *cuda);

/* The process's context for host memory; or, if device is set and the back end is CUDA, for device memory, on PETSc's
   current stream. Contexts are borrowed, and outlive every PETSc object. */
PetscErrorCode KKGetContext(PetscBool device, kk_context **ctx);

static inline PetscBool KKOnDevice(const kk_context *ctx)
{
  return (PetscBool)(KK_CUDA && kk_context_backend(ctx) == KK_BACKEND_CUDA);
}

/* Raises a PETSc error with the context's message if a kernel call fails. */
#define PetscCallKK(ctx, call)                                                                                         \
  do {                                                                                                                 \
    const kk_status status_ = (call);                                                                                  \
    PetscCheck(status_ == KK_SUCCESS, PETSC_COMM_SELF, KKErrorCode(status_), "petsckk: %s", kk_context_error(ctx));    \
  } while (0)
PetscErrorCode KKErrorCode(kk_status status);

/* Bracket the kernels of one operation, after getting its arrays. They set the stream, run PETSc's GPU timer, and log
   flops and transfers. */
PetscErrorCode KKKernelsBegin(kk_context *ctx);
PetscErrorCode KKKernelsEnd(kk_context *ctx, PetscLogDouble flops);

/* ---- cores.c ---- */

/* The default number of threads, which is OMP_NUM_THREADS or else this rank's share of its cores. Collective on the
   world. */
PetscErrorCode KKCountThreads(PetscInt *threads);

/* ---- attach.c ---- */

/* The data composed with an object under a key. The first call makes it, zeroed. When the object goes, clear is called
   on the data, which is then freed. MatHeaderMerge() moves it to other contents, so validate it with a KKMatStamp. */
PetscErrorCode KKObjectGetData(PetscObject object, const char key[], size_t size, PetscErrorCode (*clear)(void *),
                               void *data);

/* ---- mat_arrays.c ---- */

/* The sequential blocks of an AIJ matrix. offdiagonal is NULL for a sequential one, and both are for any other type. */
PetscErrorCode KKMatGetBlocks(Mat A, Mat *diagonal, Mat *offdiagonal);

/* A sequential AIJ matrix itself, or the diagonal block of a parallel one. For any other type the error names who. */
PetscErrorCode KKMatGetBlock(Mat A, const char who[], Mat *block);

/* Where kernels on a sequential AIJ matrix run: on the device if the back end is CUDA, unless the matrix is bound to
   the CPU or its arrays are the user's. The answer can change between calls. */
PetscErrorCode KKMatGetContext(Mat block, kk_context **ctx);

/* The up-to-date arrays of a sequential AIJ matrix, in the memory of the given context. They stay valid until the
   matrix changes. The host pattern has val = NULL, and never causes a transfer. */
PetscErrorCode KKMatGetCSR(Mat block, kk_context *ctx, kk_csr *csr);
PetscErrorCode KKMatGetHostPattern(Mat block, kk_csr *csr);

/* Makes MatRetrieveValues() a change that can be seen. KKMatGetCSR() does this too. */
PetscErrorCode KKMatWatchRetrieveValues(Mat block);

/* Whether the user owns the values, and so can change them unseen. Copies of such values go stale. */
PetscErrorCode KKMatHasUserArrays(Mat block, PetscBool *user);

/* What derived data remembers of the block and context that it came from. A zeroed stamp matches nothing. */
typedef struct {
  PetscObjectId    id;
  PetscObjectState state, nonzerostate;
  kk_context      *ctx;
} KKMatStamp;
typedef enum { KK_MAT_SAME, KK_MAT_NEW_VALUES, KK_MAT_NEW_PATTERN } KKMatChange;

/* Store the stamp only after the derived data was rebuilt without error. */
static inline KKMatStamp KKMatStampOf(Mat block, kk_context *ctx)
{
  return (KKMatStamp){((PetscObject)block)->id, ((PetscObject)block)->state, block->nonzerostate, ctx};
}

static inline KKMatChange KKMatChangeSince(Mat block, const kk_context *ctx, KKMatStamp stamp)
{
  if (stamp.ctx != ctx || stamp.id != ((PetscObject)block)->id || stamp.nonzerostate != block->nonzerostate)
    return KK_MAT_NEW_PATTERN;
  return stamp.state == ((PetscObject)block)->state ? KK_MAT_SAME : KK_MAT_NEW_VALUES;
}

/* ---- vec_arrays.c ---- */

typedef enum { KK_READ, KK_WRITE, KK_READ_WRITE } KKAccess;

/* A vector's local entries in the memory of a context. A host vector is copied to and from the device as needed. */
typedef struct {
  kk_scalar  *data;
  Vec         vec;
  kk_context *ctx;
  KKAccess    access;
  kk_scalar  *own; /* the array that PETSc gave; it differs from data if that is a copy */
} KKArray;

PetscErrorCode KKVecGetArray(kk_context *ctx, Vec vec, KKAccess access, KKArray *array);
PetscErrorCode KKVecRestoreArray(KKArray *array);
PetscErrorCode KKVecArraysFinalize(void);
/* On the CUDA back end, makes VecSetFromOptions() and DMSetFromOptions() choose CUDA vectors, or undoes that. */
PetscErrorCode KKDefaultVecsOnDevice(PetscBool on);

/* ---- dense_arrays.c ---- */

/* The local rows of a sequential or parallel dense matrix, by columns, in the memory of a context. A host matrix is
   copied to and from the device as needed. */
typedef struct {
  kk_scalar  *data;
  PetscInt    rows, columns, lda;
  Mat         mat;
  kk_context *ctx;
  KKAccess    access;
  kk_scalar  *own; /* the array that PETSc gave; it differs from data if that is a copy */
} KKDenseArray;

PetscErrorCode KKDenseGetArray(kk_context *ctx, Mat mat, KKAccess access, KKDenseArray *array);
PetscErrorCode KKDenseRestoreArray(KKDenseArray *array);

/* ---- report.c ---- */

/* One object's lines in the report of -kk_view. Without that option a record is NULL, which every call accepts. */
typedef struct KKRecord KKRecord;

PetscErrorCode KKRecordOpen(const char kind[], PetscObject object, KKRecord **record);
PetscErrorCode KKRecordClose(KKRecord **handle);
/* Sets the context, the bytes that we added, and a description of the size and storage form, in PETSc's printf style. */
PetscErrorCode KKRecordDescribe(KKRecord *record, const kk_context *ctx, int64_t bytes, const char format[], ...)
    __attribute__((format(printf, 4, 5)));
void KKRecordSetUpTime(KKRecord *record, PetscLogDouble seconds);
/* Count a call that our kernels served, or that we left to PETSc for a reason in static memory. record may be NULL. */
void KKServed(KKRecord *record, PetscKKOperation operation);
void KKDeclined(KKRecord *record, const char reason[]);
void KKHostVectorCopied(int64_t bytes);

/* "openmp back end, 16 threads, avx512" and the like. */
PetscErrorCode KKDescribeContext(const kk_context *ctx, char text[], size_t length);
PetscErrorCode KKReportFinalize(void);

/* ---- check.c ---- */

/* For -kk_check: an error that names the operation, unless each local entry of ours is within tolerance * scale of
   PETSc's. Entries where PETSc's is not finite are passed over. scale <= 0 stands for PETSc's largest entry. */
PetscErrorCode KKCheckAgree(const char operation[], Vec ours, Vec petscs, PetscReal tolerance, PetscReal scale);
/* The same for host arrays that hold alpha op(A) x + z, each entry within the rounding error of its own sum. a is on
   the host, and z may be NULL. */
PetscErrorCode KKCheckProduct(const char operation[], const kk_csr *a, kk_op op, const PetscScalar x[],
                              const PetscScalar z[], const PetscScalar ours[], const PetscScalar petscs[]);

/* ---- src/mat ---- */

/* While this is set, a kkcsr matrix multiplies with a second packed copy, in single precision where its values fit. A
   preconditioner sets it for the length of one application. NULL and other matrices are passed over. */
PetscErrorCode KKMatSetNarrowed(Mat A, PetscBool narrowed);

/* ---- register.c calls these: Register once after each PetscInitialize(), Enable whenever the switch moves ---- */

PetscErrorCode KKRegisterMat(void);
PetscErrorCode KKEnableMat(PetscBool on);
PetscErrorCode KKRegisterGS2(void);
PetscErrorCode KKRegisterMCGS(void);
PetscErrorCode KKRegisterFactor(void);
PetscErrorCode KKRegisterCG(void);
PetscErrorCode KKEnableVec(PetscBool on);
PetscErrorCode KKEnableMultigrid(PetscBool on);
PetscErrorCode KKEnableSOR(PetscBool on);

#endif
