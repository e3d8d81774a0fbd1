/* Calls trmm inside a CUDA kernel of one's own. Each of many Kalman filters keeps its covariance as P = L L^T, and
   wants the variance h^T P h = |L^T h|^2 of 32 possible measurements h. A warp forms L^T H in shared memory and reduces
   it there, so the product never reaches device memory. The header is all that this needs:

     nvcc -I PREFIX/include trmm_in_kernel.cu */
#include <cstdio>
#include <kk/dense_inline.h>
#include <vector>

constexpr int STATES = 6, MEASUREMENTS = 32, FILTERS = 10000;

/* A block is one warp, and has one filter. */
static __global__ void variances(const kk_scalar *factors, const kk_scalar *h, kk_real *result)
{
  __shared__ kk_scalar product[STATES * MEASUREMENTS];
  for (int e = threadIdx.x; e < STATES * MEASUREMENTS; e += 32) product[e] = h[e];

  const int status = kk_trmm_warp(KK_LEFT, KK_LOWER, KK_TRANSPOSE, KK_NON_UNIT, STATES, MEASUREMENTS, kk_one(),
                                  factors + blockIdx.x * STATES * STATES, STATES, product, STATES);

  kk_real sum = 0;
  for (int i = 0; i < STATES; i++)
    sum += kk_re(product[i + threadIdx.x * STATES]) * kk_re(product[i + threadIdx.x * STATES]);
  result[blockIdx.x * MEASUREMENTS + threadIdx.x] = status ? NAN : sum;
}

template <typename T> static T *to_device(const std::vector<T> &host)
{
  T *device = nullptr;
  cudaMalloc(&device, host.size() * sizeof(T));
  cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);
  return device;
}

/* h^T P h from the entries of P. */
static double plain_variance(const kk_scalar *l, const kk_scalar *h)
{
  double sum = 0;
  for (int i = 0; i < STATES; i++)
    for (int j = 0; j < STATES; j++)
      for (int k = 0; k <= i && k <= j; k++)
        sum += kk_re(h[i]) * kk_re(l[i + k * STATES]) * kk_re(l[j + k * STATES]) * kk_re(h[j]);
  return sum;
}

int main()
{
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || !devices) {
    std::puts("This needs a CUDA device.");
    return 125;
  }
  std::vector<kk_scalar> factors(FILTERS * STATES * STATES), h(STATES * MEASUREMENTS);
  std::vector<kk_real>   result(FILTERS * MEASUREMENTS);
  for (size_t e = 0; e < factors.size(); e++) factors[e] = kk_make(kk_real(1 + e % 17) / 17, 0);
  for (size_t e = 0; e < h.size(); e++) h[e] = kk_make(kk_real(1 + e % 5), 0);

  kk_scalar *device_factors = to_device(factors), *device_h = to_device(h);
  kk_real   *device_result = to_device(result);
  variances<<<FILTERS, 32>>>(device_factors, device_h, device_result);
  cudaMemcpy(result.data(), device_result, result.size() * sizeof(kk_real), cudaMemcpyDeviceToHost);
  cudaFree(device_factors), cudaFree(device_h), cudaFree(device_result);
  if (const cudaError_t error = cudaGetLastError()) {
    std::printf("CUDA: %s\n", cudaGetErrorString(error));
    return 1;
  }

  int wrong = 0;
  for (int e = 0; e < FILTERS * MEASUREMENTS; e++) {
    const double want = plain_variance(&factors[e / MEASUREMENTS * STATES * STATES], &h[e % MEASUREMENTS * STATES]);
    wrong += !(fabs(result[e] - want) <= 100 * KK_EPSILON * want);
  }
  std::printf("%d of %d variances are wrong\n", wrong, FILTERS * MEASUREMENTS);
  return wrong > 0;
}
