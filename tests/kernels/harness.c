#include "harness.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static kk_context *current;
static uint64_t    state = 1;

void test_fail(const char *file, int line, const char *format, ...)
{
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "%s:%d: ", file, line);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  if (current)
    fprintf(stderr, "\n  back end %d, instruction set %d, %d threads; latest error: %s", (int)current->backend,
            (int)current->isa, current->threads, kk_context_error(current));
  fprintf(stderr, "\n");
  exit(1);
}

static bool run_on(void (*body)(kk_context *), kk_backend backend, int threads, int isa)
{
  if (kk_context_create(backend, threads, &current) != KK_SUCCESS) return false;
  if (isa < 0 || kk_context_set_isa(current, (kk_isa)isa) == KK_SUCCESS) {
    kk_context_set_thread_threshold(current, 0);
    current->quick_gathers = backend == KK_BACKEND_SERIAL; /* so that any processor takes both ways */
    test_seed(1);
    body(current);
    CHECK_OK(kk_context_synchronize(current));
  }
  kk_context_destroy(current);
  current = NULL;
  return true;
}

void test_on_every_context(void (*body)(kk_context *ctx))
{
  if (!getenv("KK_TEST_ONLY_CUDA")) {
    for (int isa = KK_ISA_BASELINE; isa <= KK_ISA_AVX512; isa++)
      CHECK(run_on(body, KK_BACKEND_SERIAL, 1, isa), "no serial back end");
    for (int threads = 2; threads <= 3; threads++)
      CHECK(run_on(body, KK_BACKEND_OPENMP, threads, -1) == KK_OPENMP, "no OpenMP back end");
  }
  CHECK(run_on(body, KK_BACKEND_CUDA, 2, -1) || !getenv("KK_TEST_REQUIRE_CUDA"), "no CUDA device works");
}

void test_seed(uint64_t seed)
{
  state = seed;
}

/* The high bits of a linear congruential generator. */
static uint64_t random_bits(void)
{
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return state >> 16;
}

int64_t test_random_below(int64_t bound)
{
  return (int64_t)((random_bits() >> 8) % (uint64_t)bound);
}

static kk_real random_real(void)
{
  return (kk_real)(ldexp((double)random_bits(), -47) - 1);
}

kk_scalar test_random_scalar(void)
{
  const kk_real re = random_real();
  return kk_make(re, random_real());
}

void *test_calloc(int64_t count, size_t size)
{
  void *memory = calloc((size_t)count + 1, size);
  CHECK(memory, "out of memory");
  return memory;
}

kk_scalar *test_random_vector(int64_t n)
{
  kk_scalar *x = test_calloc(n, sizeof(*x));
  for (int64_t i = 0; i < n; i++) x[i] = test_random_scalar();
  return x;
}

kk_scalar *test_nan_vector(int64_t n)
{
  kk_scalar *x = test_calloc(n, sizeof(*x));
  for (int64_t i = 0; i < n; i++) x[i] = kk_make(NAN, NAN);
  return x;
}

void *test_upload(kk_context *ctx, const void *host, int64_t count, size_t size)
{
  void *memory = NULL;
  CHECK_OK(kk_alloc(ctx, count, size, &memory));
  CHECK_OK(kk_copy(ctx, host, count, size, memory));
  return memory;
}

void *test_download(kk_context *ctx, const void *memory, int64_t count, size_t size)
{
  void *host = test_calloc(count, size);
  CHECK_OK(kk_copy(ctx, memory, count, size, host));
  return host;
}

kk_csr test_upload_csr(kk_context *ctx, const kk_csr *host)
{
  kk_csr a    = *host;
  a.row_start = test_upload(ctx, host->row_start, a.rows + 1, sizeof(kk_int));
  a.col       = test_upload(ctx, host->col, a.nnz, sizeof(kk_int));
  a.val       = test_upload(ctx, host->val, a.nnz, sizeof(kk_scalar));
  return a;
}

void test_free_csr(kk_context *ctx, kk_csr *a)
{
  void *arrays[] = {(void *)a->row_start, (void *)a->col, (void *)a->val};
  for (int k = 0; k < 3; k++) {
    if (ctx) kk_free(ctx, arrays[k]);
    else free(arrays[k]);
  }
  memset(a, 0, sizeof(*a));
}

kk_csr test_csr_from(kk_int rows, kk_int cols, kk_int reach, bool (*stored)(kk_int i, kk_int j, void *data), void *data)
{
  kk_int *row_start = test_calloc(rows + 1, sizeof(kk_int)), *col = test_calloc(0, sizeof(kk_int));
  kk_int  nnz = 0, capacity = 0;
  for (kk_int i = 0; i < rows; i++) {
    for (kk_int j = (kk_int)kk_max(0, i - reach); j < kk_min(cols, (int64_t)i + reach + 1); j++) {
      if (!stored(i, j, data)) continue;
      if (nnz == capacity) {
        capacity      = 2 * capacity + 16;
        kk_int *grown = realloc(col, (size_t)capacity * sizeof(kk_int));
        CHECK(grown, "out of memory");
        col = grown;
      }
      col[nnz++] = j;
    }
    row_start[i + 1] = nnz;
  }
  return (kk_csr){rows, cols, nnz, row_start, col, test_random_vector(nnz)};
}

void test_check_close(const char *file, int line, kk_context *ctx, const kk_scalar *got, const kk_scalar *want,
                      int64_t n, double tolerance)
{
  kk_scalar *host = test_download(ctx, got, n, sizeof(kk_scalar));
  double     size = 0;
  for (int64_t i = 0; i < n; i++) size = fmax(size, kk_abs(want[i]));
  for (int64_t i = 0; i < n; i++)
    if (!(kk_abs(host[i] - want[i]) <= tolerance * size))
      test_fail(file, line, "entry %lld of %lld is %.17g%+gi, not %.17g%+gi", (long long)i, (long long)n,
                (double)kk_re(host[i]), (double)kk_im(host[i]), (double)kk_re(want[i]), (double)kk_im(want[i]));
  free(host);
}
