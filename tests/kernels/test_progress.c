/* Ordered sweeps must end, with the same bits, when their threads share one core, when OpenMP grants fewer threads than
   were asked for, when another process shares the cores or the device, and when the data hold NaN and Inf. */
#define _GNU_SOURCE
#include "ordered_large.h"
#include <kk/sor.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

/* Sweeps a few times over the same data, and returns the one result. Spoilt data have a NaN with every bit set, and Inf. */
static kk_scalar *sweep(kk_context *ctx, const kk_csr *host, const kk_scalar *host_b, bool spoilt)
{
  const kk_int    n        = host->rows;
  const kk_scalar infinite = kk_make(INFINITY, 0);
  kk_csr          a        = test_upload_csr(ctx, host);
  kk_scalar      *b = test_upload(ctx, host_b, n, sizeof(*b)), *x = upload_nans(ctx, n), *first = NULL;
  kk_sor         *sor = NULL;
  if (spoilt) {
    CHECK_OK(kk_fill_bytes(ctx, 0xff, 1, sizeof(*b), b + n / 3));
    CHECK_OK(kk_fill_bytes(ctx, 0xff, 1, sizeof(*b), (kk_scalar *)a.val + a.nnz / 2));
    CHECK_OK(kk_copy(ctx, &infinite, 1, sizeof(*b), b + 5));
  }
  CHECK_OK(kk_sor_create(ctx, &a, host, NULL, &sor));
  CHECK_OK(kk_sor_set_values(sor, &a, 1, 0, 0));
  if (kk_context_backend(ctx) == KK_BACKEND_OPENMP)
    CHECK(strstr(kk_sor_describe(sor).form, "pieces"), "one thread did all the work");
  for (int run = 0; run < (kk_context_backend(ctx) == KK_BACKEND_CUDA ? 20 : 2); run++) {
    CHECK_OK(kk_sor_sweep(sor, KK_SYMMETRIC, 2, true, b, x));
    kk_scalar *got = test_download(ctx, x, n, sizeof(*x));
    if (spoilt) CHECK(isnan(kk_re(got[n / 3])), "the NaN was lost");
    else if (first) CHECK(!memcmp(got, first, (size_t)n * sizeof(*got)), "run %d has other bits", run);
    free(first);
    first = got;
  }
  kk_sor_destroy(sor);
  kk_free(ctx, b);
  kk_free(ctx, x);
  test_free_csr(ctx, &a);
  return first;
}

static void compare(kk_context *serial, kk_context *ctx, scatter s)
{
  kk_csr     a = scatter_matrix(s);
  kk_scalar *b = test_random_vector(a.rows), *want = sweep(serial, &a, b, false), *got = sweep(ctx, &a, b, false);
  CHECK_CLOSE(serial, got, want, a.rows, ctx == ctx->host ? 0 : ROUNDING);
  free(sweep(ctx, &a, b, true));
  free(b);
  free(want);
  free(got);
  test_free_csr(NULL, &a);
}

static void keep_to_one_core(void)
{
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(sched_getcpu(), &cores);
  CHECK(!sched_setaffinity(0, sizeof(cores), &cores), "the affinity cannot be set");
}

int main(void)
{
  const pid_t other = fork();
  CHECK(other >= 0, "fork() failed");
  kk_context *serial = NULL, *ctx = NULL;
  CHECK_OK(kk_context_create(KK_BACKEND_SERIAL, 1, &serial));
  if (KK_OPENMP && !getenv("KK_TEST_ONLY_CUDA")) {
    if (!other) keep_to_one_core();
    CHECK_OK(kk_context_create(KK_BACKEND_OPENMP, 7, &ctx));
    kk_context_set_thread_threshold(ctx, 0);
    compare(serial, ctx, (scatter){6000, 3, 3, 40});
    compare(serial, ctx, (scatter){20000, 8, 300, 2000});
    kk_context_destroy(ctx);
  }
  if (kk_context_create(KK_BACKEND_CUDA, 1, &ctx) == KK_SUCCESS) {
    compare(serial, ctx, (scatter){200000, 6, 300, 5000});
    compare(serial, ctx, (scatter){400000, 2, 2, 400000});
    kk_context_destroy(ctx);
  } else CHECK(!getenv("KK_TEST_REQUIRE_CUDA"), "no CUDA device works");
  kk_context_destroy(serial);
  int status = 0;
  CHECK(!other || (waitpid(other, &status, 0) == other && !status), "the other process failed");
  return 0;
}
