/* Contexts and their memory. */
#include "harness.h"
#include <stdlib.h>
#include <string.h>

static void copies_and_fills(kk_context *ctx)
{
  enum { N = 1001 };
  kk_scalar *host = test_random_vector(N), *x = test_upload(ctx, host, N, sizeof(*x));
  CHECK_CLOSE(ctx, x, host, N, 0);
  CHECK_OK(kk_fill_bytes(ctx, 0, N - 1, sizeof(*x), x));
  memset(host, 0, (N - 1) * sizeof(*x));
  CHECK_CLOSE(ctx, x, host, N, 0);
  kk_free(ctx, x);
  free(host);
}

static void refuses_absurd_sizes(kk_context *ctx)
{
  void *memory = ctx;
  CHECK(kk_alloc(ctx, INT64_MAX, 16, &memory) == KK_ERROR_MEMORY && !memory, "an overflowing size was accepted");
  CHECK(strstr(kk_context_error(ctx), "cannot allocate"), "the message does not name the cause");
}

int main(void)
{
  kk_context *ctx = NULL;
  CHECK(kk_context_create(KK_BACKEND_SERIAL, -1, &ctx) == KK_ERROR_ARGUMENT, "negative threads were accepted");
  test_on_every_context(copies_and_fills);
  test_on_every_context(refuses_absurd_sizes);
  return 0;
}
