/* Wall-clock times of collective calls. */
#include "harness.h"
#if KK_CUDA
  #include <cuda_runtime_api.h>
#endif

enum { MOST_SAMPLES = 15, EACH_SAMPLES = 5 };

static PetscErrorCode Settle(const BenchCase *c)
{
  PetscFunctionBeginUser;
#if KK_CUDA
  const cudaError_t error = bench.device ? cudaDeviceSynchronize() : cudaSuccess;
  PetscCheck(error == cudaSuccess, PETSC_COMM_SELF, PETSC_ERR_GPU, "CUDA: %s", cudaGetErrorString(error));
#endif
  PetscCallMPI(MPI_Barrier(c->comm));
  PetscFunctionReturn(0);
}

/* The seconds for each of several calls in a row. All ranks get the same figure, and so take the same decisions. */
static PetscErrorCode TimeCalls(BenchCase *c, int calls, BenchCall *call, void *data, double *seconds)
{
  PetscFunctionBeginUser;
  PetscCall(Settle(c));
  const double start = MPI_Wtime();
  for (int k = 0; k < calls; k++) PetscCall(call(c, data));
  PetscCall(Settle(c));
  *seconds = (MPI_Wtime() - start) / calls;
  PetscCallMPI(MPI_Bcast(seconds, 1, MPI_DOUBLE, 0, c->comm));
  PetscFunctionReturn(0);
}

static int Ascending(const void *a, const void *b)
{
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double Median(double samples[], int count)
{
  qsort(samples, (size_t)count, sizeof *samples, Ascending);
  return samples[(count - 1) / 2];
}

PetscErrorCode BenchTimeOnce(BenchCase *c, BenchCall *call, void *data, double *seconds)
{
  BenchPin(c->side);
  return TimeCalls(c, 1, call, data, seconds);
}

PetscErrorCode BenchTime(BenchCase *c, BenchCall *call, void *data, double *seconds)
{
  const double per_sample = (double)bench.seconds / MOST_SAMPLES;
  double       samples[MOST_SAMPLES], spent = 0;
  int          count = 0, calls = 1;

  PetscFunctionBeginUser;
  PetscCall(BenchTimeOnce(c, call, data, seconds));
  if (bench.rehearsal) PetscFunctionReturn(0);
  while (count < MOST_SAMPLES && (count < 3 || spent < (double)bench.seconds)) {
    PetscCall(TimeCalls(c, calls, call, data, &samples[count]));
    const double sample = samples[count] * calls;
    /* A short sample would mostly time the waits around it. */
    if (!count && sample < per_sample / 2) calls = (int)PetscMin(100.0 * calls, calls * per_sample / sample);
    else spent += sample, count++;
  }
  *seconds = Median(samples, count);
  PetscFunctionReturn(0);
}

PetscErrorCode BenchTimeEach(BenchCase *c, BenchCall *prepare, BenchCall *call, void *data, double *seconds)
{
  double samples[EACH_SAMPLES], spent = 0;
  int    count = 0;

  PetscFunctionBeginUser;
  do {
    double preparation;
    PetscCall(BenchTimeOnce(c, prepare, data, &preparation));
    PetscCall(BenchTimeOnce(c, call, data, &samples[count]));
    spent += preparation + samples[count++];
  } while (!bench.rehearsal && count < EACH_SAMPLES && spent < 4 * (double)bench.seconds);
  *seconds = Median(samples, count);
  PetscFunctionReturn(0);
}
