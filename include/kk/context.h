/* A context says where kernels run, and owns the memory calls for that place. One thread at a time may use a context
   and the objects made with it. On CUDA, kernels are queued on the context's stream and return at once. */
#ifndef KK_CONTEXT_H
#define KK_CONTEXT_H

#include <kk/types.h>

typedef enum { KK_BACKEND_SERIAL, KK_BACKEND_OPENMP, KK_BACKEND_CUDA } kk_backend;
typedef enum { KK_ISA_BASELINE, KK_ISA_AVX2, KK_ISA_AVX512 } kk_isa;
typedef struct kk_context kk_context;

/* threads = 0 takes OpenMP's default, and at most one runs for each core; on CUDA they are the host's, for analysis.
   The status is KK_ERROR_UNAVAILABLE if the library was built without the back end, or if no CUDA device works. */
KK_API kk_status kk_context_create(kk_backend backend, int threads, kk_context **ctx);
/* Destroy the objects made with a context before the context. NULL is accepted. */
KK_API void kk_context_destroy(kk_context *ctx);

/* The cores' worth of time that the process's cgroups allow, or infinity. Contexts made later run no more threads than
   that. The first context reads it unasked. root is NULL, or a folder whose proc/ and sys/ stand in for the system's. */
KK_API double kk_read_cpu_quota(const char *root);

KK_API kk_backend kk_context_backend(const kk_context *ctx);
KK_API int        kk_context_threads(const kk_context *ctx);
KK_API kk_isa     kk_context_isa(const kk_context *ctx);
/* The default is the widest instruction set that the processor has. */
KK_API kk_status kk_context_set_isa(kk_context *ctx, kk_isa isa);
/* Jobs that touch fewer array entries than this run on one thread. 0 puts every job on all threads asked for. */
KK_API void kk_context_set_thread_threshold(kk_context *ctx, int64_t entries);
/* stream is a cudaStream_t. The default is CUDA's default stream. */
KK_API void kk_context_set_stream(kk_context *ctx, void *stream);
/* Waits for queued kernels. */
KK_API kk_status kk_context_synchronize(kk_context *ctx);
/* The cause of the latest failure on this context. */
KK_API const char *kk_context_error(const kk_context *ctx);
KK_API const char *kk_status_string(kk_status status);

/* Memory for count items of the given size, where the context's kernels run. pointer is the address of a pointer. */
KK_API kk_status kk_alloc(kk_context *ctx, int64_t count, size_t size, void *pointer);
KK_API void      kk_free(kk_context *ctx, void *memory);
/* Copies between any two of host memory and the context's memory. Host memory is ready for use on return. */
KK_API kk_status kk_copy(kk_context *ctx, const void *from, int64_t count, size_t size, void *to);
/* Sets every byte of the context's memory to the given one. */
KK_API kk_status kk_fill_bytes(kk_context *ctx, int byte, int64_t count, size_t size, void *memory);
/* The bytes that kk_copy() has moved to and from the device since the last call of this function. */
KK_API void kk_context_take_transfers(kk_context *ctx, int64_t *to_device, int64_t *to_host);

#endif
