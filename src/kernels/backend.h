/* The inside of a context, and how a family of primitives finds its table of functions.

   A family (memory, sparse, ordered, vector, dense) has a struct of function pointers. A file in cpu/isa defines
   KK_ISA_TABLE(type) and is compiled once for each instruction set; a file in cuda defines KK_CUDA_TABLE(type).
   Methods call through KK_OPS(ctx, type) and never ask which back end they are on. */
#ifndef KK_BACKEND_H
#define KK_BACKEND_H

#include <kk/context.h>

#ifdef __cplusplus
  #define KK_INTERN extern "C"
#else
  #define KK_INTERN extern
#endif

struct kk_context {
  kk_backend  backend;
  kk_isa      isa;
  bool        quick_gathers; /* AMD's processors take several times as long over one as Intel's */
  int         threads;
  int64_t     thread_threshold;
  kk_context *host;            /* for work in host memory: this context itself, or on CUDA an owned CPU context */
  void       *stream;          /* borrowed cudaStream_t */
  int         multiprocessors; /* of the CUDA device */
  bool        early_launch;    /* the device code can wait for the kernel before it */
  void       *scratch;         /* owned, scratch_bytes long, in the context's memory */
  size_t      scratch_bytes;
  int64_t     to_device, to_host;
  int64_t     allocations_left; /* in the host context; tests set it to make allocations fail; negative is no limit */
  char        error[256];       /* in the host context */
  void       *blas;             /* owned cuBLAS handle and flag, made at first use and ended by release_blas */
  void (*release_blas)(void *blas);
  struct kk_watch *watch; /* borrowed, or NULL; see sweep.h */
};

#define KK_TRY(call)                                                                                                   \
  do {                                                                                                                 \
    const kk_status status_ = (call);                                                                                  \
    if (status_ != KK_SUCCESS) return status_;                                                                         \
  } while (0)

#define KK_REQUIRE(ctx, condition, ...)                                                                                \
  do {                                                                                                                 \
    if (!(condition)) {                                                                                                \
      (void)kk_fail(ctx, KK_ERROR_ARGUMENT, __VA_ARGS__);                                                              \
      return KK_ERROR_ARGUMENT;                                                                                        \
    }                                                                                                                  \
  } while (0)

/* Records the message for kk_context_error(), and returns status. */
KK_INTERN kk_status kk_fail(kk_context *ctx, kk_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Zeroed host memory for an object's own struct; release it with kk_free(ctx->host, ...). */
KK_INTERN kk_status kk_new(kk_context *ctx, size_t size, void *pointer);

/* At least this many bytes of the context's memory, valid until the next call. It allocates only to grow. */
KK_INTERN kk_status kk_scratch(kk_context *ctx, size_t bytes, void *pointer);

/* Checks the sizes and pointers of a CSR matrix, without reading its arrays. */
KK_INTERN kk_status kk_csr_check(kk_context *ctx, const kk_csr *a);

/* The CUDA table is not const, since clang would copy a constant, with its host functions, to the device. */
#define KK_DECLARE_OPS(type)                                                                                           \
  KK_INTERN const type type##_baseline, type##_avx2, type##_avx512;                                                    \
  KK_INTERN type       type##_cuda

#define KK_JOIN_(a, b)      a##_##b
#define KK_JOIN(a, b)       KK_JOIN_(a, b)
#define KK_ISA_TABLE(type)  const type KK_JOIN(type, KK_ISA)
#define KK_CUDA_TABLE(type) type type##_cuda

#if KK_X86
  #define KK_CPU_OPS(ctx, type)                                                                                        \
    ((ctx)->isa == KK_ISA_AVX512 ? &type##_avx512 : (ctx)->isa == KK_ISA_AVX2 ? &type##_avx2 : &type##_baseline)
#else
  #define KK_CPU_OPS(ctx, type) ((void)(ctx), &type##_baseline)
#endif

#if KK_CUDA
  #define KK_OPS(ctx, type) ((ctx)->backend == KK_BACKEND_CUDA ? &type##_cuda : KK_CPU_OPS(ctx, type))
#else
  #define KK_OPS(ctx, type) KK_CPU_OPS(ctx, type)
#endif

typedef struct {
  kk_status (*start)(kk_context *ctx);
  kk_status (*alloc)(kk_context *ctx, size_t bytes, void **memory);
  void (*release)(void *memory);
  kk_status (*copy)(kk_context *ctx, const void *from, size_t bytes, void *to);
  kk_status (*fill)(kk_context *ctx, int byte, size_t bytes, void *memory);
  kk_status (*synchronize)(kk_context *ctx);
} kk_memory_ops;
KK_DECLARE_OPS(kk_memory_ops);

KK_INLINE int64_t kk_min(int64_t a, int64_t b)
{
  return a < b ? a : b;
}

KK_INLINE int64_t kk_max(int64_t a, int64_t b)
{
  return a > b ? a : b;
}

KK_INLINE int64_t kk_ceil_div(int64_t a, int64_t b)
{
  return (a + b - 1) / b;
}

#endif
