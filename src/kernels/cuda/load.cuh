/* Loads under a predicate, which give 0 where it fails. Written in C++, each would drag its address arithmetic under the
   predicate too, which doubles the instructions of a sweep. STREAM marks data that is read once. */
#ifndef KK_LOAD_CUH
#define KK_LOAD_CUH

#include <kk/types.h>
#include <type_traits>

#define KK_LOAD_IF(instruction, constraint, result, on, address)                                                       \
  asm volatile("{ .reg .pred on; setp.ne.b32 on, %2, 0; @on " instruction " %0, [%1]; }"                               \
               : "+" constraint(result)                                                                                \
               : "l"(address), "r"(static_cast<int>(on)))

template <bool STREAM, typename T> static __device__ __forceinline__ T kk_load_number_if(bool on, const T *address)
{
  T result = 0;
  if constexpr (std::is_same_v<T, double> && STREAM) KK_LOAD_IF("ld.global.cs.f64", "d", result, on, address);
  else if constexpr (std::is_same_v<T, double>) KK_LOAD_IF("ld.global.f64", "d", result, on, address);
  else if constexpr (STREAM) KK_LOAD_IF("ld.global.cs.f32", "f", result, on, address);
  else KK_LOAD_IF("ld.global.f32", "f", result, on, address);
  return result;
}

template <bool NARROW> using kk_stored = std::conditional_t<NARROW, kk_narrow, kk_scalar>;

/* T is kk_scalar or kk_narrow. */
template <bool STREAM, typename T> static __device__ __forceinline__ T kk_load_if(bool on, const T *address)
{
  if constexpr (std::is_class_v<T>) {
    const auto *parts =
        reinterpret_cast<const std::conditional_t<sizeof(T) == 2 * sizeof(float), float, double> *>(address);
    return T{kk_load_number_if<STREAM>(on, parts), kk_load_number_if<STREAM>(on, parts + 1)};
  } else return kk_load_number_if<STREAM>(on, address);
}

template <typename T> static __device__ __forceinline__ unsigned kk_stream_bits_if(bool on, const T *address)
{
  unsigned result = 0;
  if constexpr (sizeof(T) == 2) KK_LOAD_IF("ld.global.cs.u16", "r", result, on, address);
  else KK_LOAD_IF("ld.global.cs.u32", "r", result, on, address);
  return result;
}

template <bool STREAM = false> static __device__ __forceinline__ kk_int kk_load_index_if(bool on, const kk_int *address)
{
  kk_int result = 0;
#if KK_INDEX64
  if constexpr (STREAM) KK_LOAD_IF("ld.global.cs.s64", "l", result, on, address);
  else KK_LOAD_IF("ld.global.s64", "l", result, on, address);
#else
  if constexpr (STREAM) KK_LOAD_IF("ld.global.cs.s32", "r", result, on, address);
  else KK_LOAD_IF("ld.global.s32", "r", result, on, address);
#endif
  return result;
}

/* Keeps a pointer in registers, where the compiler would work it out again for each load. */
template <typename T> static __device__ __forceinline__ const T *kk_pinned(const T *pointer)
{
  asm("" : "+l"(pointer));
  return pointer;
}

#endif
