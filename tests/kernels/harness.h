/* What the kernel tests share: checks, seeded random data, and a run over every back end and instruction set. */
#ifndef KK_TEST_HARNESS_H
#define KK_TEST_HARNESS_H

#include "backend.h"

/* Ends the test, naming the place and the context, unless the condition holds. */
#define CHECK(condition, ...)                                                                                          \
  do {                                                                                                                 \
    if (!(condition)) test_fail(__FILE__, __LINE__, __VA_ARGS__);                                                      \
  } while (0)
#define CHECK_OK(call) CHECK((call) == KK_SUCCESS, "%s failed", #call)

KK_INTERN void test_fail(const char *file, int line, const char *format, ...)
    __attribute__((noreturn, format(printf, 3, 4)));

/* Runs body on the serial back end with each instruction set, on 2 and 3 threads with no size threshold, and on CUDA
   if a device works. Every run starts from the same seed. The environment variable KK_TEST_REQUIRE_CUDA makes a missing
   device a failure, and KK_TEST_ONLY_CUDA leaves out the CPU. */
KK_INTERN void test_on_every_context(void (*body)(kk_context *ctx));

KK_INTERN void      test_seed(uint64_t seed);
KK_INTERN int64_t   test_random_below(int64_t bound);
KK_INTERN kk_scalar test_random_scalar(void); /* each part is uniform in (-1, 1) */

/* Host arrays, released with free(): zeroed, random, or all NaN. */
KK_INTERN void      *test_calloc(int64_t count, size_t size);
KK_INTERN kk_scalar *test_random_vector(int64_t n);
KK_INTERN kk_scalar *test_nan_vector(int64_t n);

/* A copy of a host array in the context's memory, released with kk_free(); and the way back, released with free(). */
KK_INTERN void *test_upload(kk_context *ctx, const void *host, int64_t count, size_t size);
KK_INTERN void *test_download(kk_context *ctx, const void *memory, int64_t count, size_t size);

/* A copy of a host matrix in the context's memory. Release a host matrix with ctx = NULL. */
KK_INTERN kk_csr test_upload_csr(kk_context *ctx, const kk_csr *host);
KK_INTERN void   test_free_csr(kk_context *ctx, kk_csr *a);

/* The host matrix with sorted rows and random values that stores the positions where stored(i, j, data) holds, among
   those with |i - j| <= reach. */
KK_INTERN kk_csr test_csr_from(kk_int rows, kk_int cols, kk_int reach, bool (*stored)(kk_int i, kk_int j, void *data),
                               void *data);

/* Checks that max |got - want| <= tolerance max |want|, with got in the context's memory. NaN never passes. */
#define CHECK_CLOSE(ctx, got, want, n, tolerance) test_check_close(__FILE__, __LINE__, ctx, got, want, n, tolerance)
KK_INTERN void test_check_close(const char *file, int line, kk_context *ctx, const kk_scalar *got,
                                const kk_scalar *want, int64_t n, double tolerance);

#endif
