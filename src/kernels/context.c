/* Contexts, their errors and their memory. */
#include "backend.h"
#include "cpu/team.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Waking a team takes a few microseconds, in which one core streams about this many entries from its cache. */
enum { DEFAULT_THREAD_THRESHOLD = 20000 };

static kk_isa widest_isa(void)
{
#if KK_X86
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
    return KK_ISA_BASELINE;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  return avx512 ? KK_ISA_AVX512 : KK_ISA_AVX2;
#else
  return KK_ISA_BASELINE;
#endif
}

static bool has_quick_gathers(void)
{
#if KK_X86
  return !__builtin_cpu_is("amd");
#else
  return false;
#endif
}

typedef struct {
  kk_context base;
  int        asked; /* threads */
} full_context;

/* Threads that take turns on a core pay a switch of context at every wait, and gain nothing. */
static void set_threshold(kk_context *ctx, int64_t entries)
{
  const int asked       = ((full_context *)ctx)->asked;
  ctx->thread_threshold = entries;
  ctx->threads          = entries ? (int)kk_min(asked, kk_team_useful_size()) : asked;
}

static kk_context *new_context(kk_backend backend, int threads)
{
  full_context *full = calloc(1, sizeof(*full));
  if (!full) return NULL;
  kk_context *ctx       = &full->base;
  full->asked           = backend == KK_BACKEND_SERIAL || !KK_OPENMP ? 1 : threads ? threads : kk_team_default_size();
  ctx->backend          = backend;
  ctx->isa              = widest_isa();
  ctx->quick_gathers    = has_quick_gathers();
  ctx->host             = ctx;
  ctx->allocations_left = -1;
  set_threshold(ctx, DEFAULT_THREAD_THRESHOLD);
  return ctx;
}

kk_status kk_context_create(kk_backend backend, int threads, kk_context **result)
{
  if (!result) return KK_ERROR_ARGUMENT;
  *result = NULL;
  if ((unsigned)backend > KK_BACKEND_CUDA || threads < 0) return KK_ERROR_ARGUMENT;
  if (backend == KK_BACKEND_OPENMP && !KK_OPENMP) return KK_ERROR_UNAVAILABLE;
  if (backend == KK_BACKEND_CUDA && !KK_CUDA) return KK_ERROR_UNAVAILABLE;

  kk_context *ctx = new_context(backend, threads);
  if (!ctx) return KK_ERROR_MEMORY;
  if (backend == KK_BACKEND_CUDA) ctx->host = new_context(KK_OPENMP ? KK_BACKEND_OPENMP : KK_BACKEND_SERIAL, threads);
  const kk_status status = ctx->host ? KK_OPS(ctx, kk_memory_ops)->start(ctx) : KK_ERROR_MEMORY;
  if (status == KK_SUCCESS) *result = ctx;
  else kk_context_destroy(ctx);
  return status;
}

void kk_context_destroy(kk_context *ctx)
{
  if (!ctx) return;
  if (ctx->blas) ctx->release_blas(ctx->blas);
  kk_free(ctx, ctx->scratch);
  if (ctx->host && ctx->host != ctx) {
    kk_free(ctx->host, ctx->host->scratch);
    free(ctx->host);
  }
  free(ctx);
}

kk_backend kk_context_backend(const kk_context *ctx)
{
  return ctx->backend;
}

int kk_context_threads(const kk_context *ctx)
{
  return ctx->threads;
}

kk_isa kk_context_isa(const kk_context *ctx)
{
  return ctx->isa;
}

kk_status kk_context_set_isa(kk_context *ctx, kk_isa isa)
{
  KK_REQUIRE(ctx, (unsigned)isa <= KK_ISA_AVX512, "isa is %d, which is no kk_isa", (int)isa);
  if (isa > widest_isa()) return kk_fail(ctx, KK_ERROR_UNAVAILABLE, "this processor lacks the instruction set");
  ctx->isa = ctx->host->isa = isa;
  return KK_SUCCESS;
}

void kk_context_set_thread_threshold(kk_context *ctx, int64_t entries)
{
  set_threshold(ctx, entries);
  set_threshold(ctx->host, entries);
}

void kk_context_set_stream(kk_context *ctx, void *stream)
{
  ctx->stream = stream;
}

kk_status kk_context_synchronize(kk_context *ctx)
{
  return KK_OPS(ctx, kk_memory_ops)->synchronize(ctx);
}

const char *kk_context_error(const kk_context *ctx)
{
  return ctx->host->error;
}

const char *kk_status_string(kk_status status)
{
  static const char *const names[] = {"success",      "bad argument", "out of memory",    "not available",
                                      "CUDA failure", "too large",    "missing diagonal", "zero pivot"};
  return (unsigned)status <= KK_ERROR_ZERO_PIVOT ? names[status] : "unknown status";
}

kk_status kk_fail(kk_context *ctx, kk_status status, const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(ctx->host->error, sizeof(ctx->host->error), format, arguments);
  va_end(arguments);
  return status;
}

kk_status kk_csr_check(kk_context *ctx, const kk_csr *a)
{
  KK_REQUIRE(ctx, a, "the matrix is NULL");
  KK_REQUIRE(ctx, a->rows >= 0 && a->cols >= 0 && a->nnz >= 0, "the matrix has rows %lld, cols %lld and nnz %lld",
             (long long)a->rows, (long long)a->cols, (long long)a->nnz);
  KK_REQUIRE(ctx, a->row_start || !a->rows, "the matrix has rows, but row_start is NULL");
  KK_REQUIRE(ctx, (a->col && a->val) || !a->nnz, "the matrix has entries, but col or val is NULL");
  return KK_SUCCESS;
}

kk_status kk_alloc(kk_context *ctx, int64_t count, size_t size, void *pointer)
{
  void *memory = NULL;
  memcpy(pointer, &memory, sizeof(memory));
  KK_REQUIRE(ctx, count >= 0, "count is %lld", (long long)count);
  size_t     bytes   = 0;
  const bool refused = __builtin_mul_overflow((size_t)count, size, &bytes) || ctx->host->allocations_left == 0;
  if (ctx->host->allocations_left > 0) ctx->host->allocations_left--;
  const kk_status status = refused ? KK_ERROR_MEMORY : KK_OPS(ctx, kk_memory_ops)->alloc(ctx, bytes + !bytes, &memory);
  if (status == KK_ERROR_MEMORY)
    (void)kk_fail(ctx, status, "cannot allocate %lld items of %zu bytes in %s memory", (long long)count, size,
                  ctx == ctx->host ? "host" : "device");
  memcpy(pointer, &memory, sizeof(memory));
  return status;
}

void kk_free(kk_context *ctx, void *memory)
{
  if (memory) KK_OPS(ctx, kk_memory_ops)->release(memory);
}

kk_status kk_new(kk_context *ctx, size_t size, void *pointer)
{
  void           *memory = NULL;
  const kk_status status = kk_alloc(ctx->host, 1, size, &memory);
  if (memory) memset(memory, 0, size);
  memcpy(pointer, &memory, sizeof(memory));
  return status;
}

kk_status kk_scratch(kk_context *ctx, size_t bytes, void *pointer)
{
  enum { LEAST = 1 << 16 };
  if (bytes > ctx->scratch_bytes || !ctx->scratch) {
    kk_free(ctx, ctx->scratch);
    ctx->scratch_bytes = bytes > LEAST ? bytes : LEAST;
    KK_TRY(kk_alloc(ctx, 1, ctx->scratch_bytes, &ctx->scratch));
  }
  memcpy(pointer, &ctx->scratch, sizeof(void *));
  return KK_SUCCESS;
}

kk_status kk_copy(kk_context *ctx, const void *from, int64_t count, size_t size, void *to)
{
  return count > 0 ? KK_OPS(ctx, kk_memory_ops)->copy(ctx, from, (size_t)count * size, to) : KK_SUCCESS;
}

kk_status kk_fill_bytes(kk_context *ctx, int byte, int64_t count, size_t size, void *memory)
{
  return count > 0 ? KK_OPS(ctx, kk_memory_ops)->fill(ctx, byte, (size_t)count * size, memory) : KK_SUCCESS;
}

void kk_context_take_transfers(kk_context *ctx, int64_t *to_device, int64_t *to_host)
{
  *to_device     = ctx->to_device;
  *to_host       = ctx->to_host;
  ctx->to_device = ctx->to_host = 0;
}
