/* Waiting for a value by polling the value itself, which costs one trip to memory where a flag would cost two.

   A place that is not yet written has every bit set. That is a NaN, and kk_publish() turns such a NaN into another, so no
   input can make a waiter hang. Each real part is polled on its own, so no order between stores is assumed.

   Every kernel that waits draws its work from a ticket counter, in an order in which each row follows those that it
   needs. What a block waits for was therefore drawn by a block that is running or has finished. */
#ifndef KK_POLL_CUH
#define KK_POLL_CUH

#include "launch.cuh"

static __device__ __forceinline__ bool kk_real_pending(kk_real a)
{
#if KK_SINGLE
  return __float_as_int(a) == -1;
#else
  return __double2hiint(a) == -1;
#endif
}

static __device__ __forceinline__ bool kk_pending(kk_scalar a)
{
  return kk_real_pending(kk_re(a)) || (KK_COMPLEX && kk_real_pending(kk_im(a)));
}

static __device__ __forceinline__ kk_scalar kk_pending_mark()
{
#if KK_SINGLE
  return kk_make(__int_as_float(-1), __int_as_float(-1));
#else
  return kk_make(__longlong_as_double(-1), __longlong_as_double(-1));
#endif
}

static __device__ __forceinline__ kk_scalar kk_peek(const kk_scalar *place)
{
  const volatile kk_real *parts = reinterpret_cast<const volatile kk_real *>(place);
  return kk_make(parts[0], KK_COMPLEX ? parts[1] : 0);
}

static __device__ __forceinline__ void kk_publish(kk_scalar *place, kk_scalar a)
{
  volatile kk_real *parts = reinterpret_cast<volatile kk_real *>(place);
  parts[0]                = kk_real_pending(kk_re(a)) ? NAN : kk_re(a);
  if (KK_COMPLEX) parts[1] = kk_real_pending(kk_im(a)) ? NAN : kk_im(a);
}

static __device__ __forceinline__ kk_scalar kk_await(const kk_scalar *place)
{
  kk_scalar a = kk_peek(place);
  while (kk_pending(a)) a = kk_peek(place);
  return a;
}

/* Reads again each value[e] that is pending from place[e], until none is. The whole warp must call it. With BACK_OFF,
   one lane waits alone every few rounds, to leave the memory system to those that are working.

   The first reads are the caller's, and stay out of the loop: within one, ptxas 13.0 gave each conditional read a branch
   and a yield of its own, which made a factorization take up to 1.8 times as long. */
template <bool BACK_OFF = true, int COUNT>
static __device__ __forceinline__ void kk_await_all(const kk_scalar *const (&place)[COUNT], kk_scalar (&value)[COUNT])
{
  enum { PATIENCE = 16 };
  const auto pending = [&] {
    bool any = false;
#pragma unroll
    for (int e = 0; e < COUNT; e++) any |= kk_pending(value[e]);
    return any;
  };
  const auto look = [&] {
#pragma unroll
    for (int e = 0; e < COUNT; e++)
      if (kk_pending(value[e])) value[e] = kk_peek(place[e]);
  };
  for (int round = 0;; round += BACK_OFF) {
    const unsigned waiting = __ballot_sync(KK_FULL_WARP, pending());
    if (!waiting) return;
    if (BACK_OFF && round >= PATIENCE) {
      while (waiting >> threadIdx.x % KK_WARP == 1 && pending()) look();
      __syncwarp();
      round = 0;
    }
    look();
  }
}

/* Waits for count places, and returns the lane's part of the sum of f over them. The whole warp must call it. */
template <class F>
static __device__ __forceinline__ kk_scalar kk_lanes_await_sum(const kk_scalar *places, int64_t count, F f)
{
  enum { EACH = 4 };
  kk_scalar sum = kk_zero();
  for (int64_t first = 0; first < count; first += EACH * KK_WARP) {
    const kk_scalar *place[EACH];
    kk_scalar        value[EACH];
#pragma unroll
    for (int e = 0; e < EACH; e++) {
      const int64_t k = first + e * KK_WARP + threadIdx.x % KK_WARP;
      place[e]        = places + k;
      value[e]        = k < count ? kk_peek(place[e]) : kk_zero();
    }
    kk_await_all(place, value);
#pragma unroll
    for (int e = 0; e < EACH; e++) sum += f(value[e]);
  }
  return sum;
}

/* The block's next ticket. All its threads must call it. */
static __device__ __forceinline__ int64_t kk_draw_ticket(void *counter)
{
  __shared__ unsigned long long ticket;
  __syncthreads();
  if (threadIdx.x == 0) ticket = atomicAdd(static_cast<unsigned long long *>(counter), 1);
  __syncthreads();
  return static_cast<int64_t>(ticket);
}

#endif
