/* The arithmetic of standard and CUDA vectors, on our kernels. */
#include "vec.h"
#include <kk/vector.h>

/* Below this many entries for each rank a call costs more than its arithmetic, and PETSc's own does as well as ours.
   CUDA vectors get ours at any size, since PETSc's VecMAXPY() is wrong on those with fewer entries than terms. */
enum { LEAST_ENTRIES = 2000 };

static PetscBool OnDevice(Vec v)
{
  return (PetscBool)(v->ops->getarrayandmemtype != NULL);
}

/* They come from an empty vector, which does not get ours. */
PetscErrorCode KKVecGetPetscOps(PetscBool device, PetscBool parallel, const struct _VecOps **own)
{
  static const VecType  types[2][2] = {{VECSEQ, VECMPI}, {VECSEQCUDA, VECMPICUDA}};
  static struct _VecOps ops[2][2];
  Vec                   sample;

  PetscFunctionBegin;
  *own = &ops[device][parallel];
  if ((*own)->norm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecCreate(PETSC_COMM_SELF, &sample));
  PetscCall(VecSetSizes(sample, 0, 0));
  PetscCall(VecSetType(sample, types[device][parallel]));
  ops[device][parallel] = *sample->ops;
  PetscCall(VecDestroy(&sample));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKVecGetContext(Vec v, kk_context **ctx)
{
  PetscBool host, cuda = PETSC_FALSE, bound = PETSC_FALSE;

  PetscFunctionBegin;
  *ctx = NULL;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)v, &host, VECSEQ, VECMPI, ""));
  if (!host) PetscCall(PetscObjectTypeCompareAny((PetscObject)v, &cuda, VECSEQCUDA, VECMPICUDA, ""));
  if (cuda) PetscCall(VecBoundToCPU(v, &bound));
  if (host || cuda) PetscCall(KKGetContext((PetscBool)(cuda && !bound), ctx));
  if (cuda && !bound && !KKOnDevice(*ctx)) *ctx = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKVecSumOverRanks(Vec v, PetscInt count, PetscScalar sums[])
{
  PetscMPIInt length;

  PetscFunctionBegin;
  PetscCall(PetscMPIIntCast(count, &length));
  if (v->map->size > 1)
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sums, length, MPIU_SCALAR, MPIU_SUM, PetscObjectComm((PetscObject)v)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OperandsGet(Vec lead, KKAccess access, PetscInt count, const Vec other[], KKOperands *o)
{
  PetscFunctionBegin;
  PetscCall(KKGetContext(OnDevice(lead), &o->ctx));
  o->n     = lead->map->n;
  o->count = count;
  for (PetscInt j = 0; j < count; j++) {
    PetscCall(KKVecGetArray(o->ctx, other[j], KK_READ, &o->other[j]));
    o->data[j] = o->other[j].data;
  }
  PetscCall(KKVecGetArray(o->ctx, lead, access, &o->lead));
  if (KKOptions.check) PetscCall(KKOperandsCopy(o));
  PetscCall(KKKernelsBegin(o->ctx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OperandsRestore(KKOperands *o, PetscInt flops_per_entry)
{
  PetscFunctionBegin;
  PetscCall(KKKernelsEnd(o->ctx, (PetscLogDouble)flops_per_entry * (PetscLogDouble)o->n));
  for (PetscInt j = 0; j < o->count; j++) PetscCall(KKVecRestoreArray(&o->other[j]));
  PetscCall(KKVecRestoreArray(&o->lead));
  for (PetscInt j = 0; KKOptions.check && j <= o->count; j++) PetscCall(VecDestroy(&o->copy[j]));
  KKServed(NULL, PETSCKK_OP_VECTOR);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = beta y + the sum of alpha[j] x[j], for count <= KK_BATCH. A vector whose coefficient is zero is not read. */
static PetscErrorCode Combine(Vec y, PetscScalar beta, PetscInt count, const PetscScalar alpha[], const Vec x[])
{
  KKOperands  o;
  Vec         terms[KK_BATCH] = {NULL};
  PetscScalar factors[KK_BATCH];
  PetscInt    kept = 0, flops = beta == 0.0 ? -1 : beta != 1.0;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < count; j++) {
    if (alpha[j] == 0.0) continue;
    terms[kept]     = x[j];
    factors[kept++] = alpha[j];
    flops += 2;
  }
  PetscCall(OperandsGet(y, beta == 0.0 ? KK_WRITE : KK_READ_WRITE, kept, terms, &o));
  PetscCallKK(o.ctx, kk_vector_combine(o.ctx, o.n, kept, factors, o.data, beta, o.lead.data));
  if (KKOptions.check) PetscCall(KKCheckCombine(&o, beta, factors));
  PetscCall(OperandsRestore(&o, PetscMax(flops, 0)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VecScale_KK(Vec y, PetscScalar beta)
{
  return Combine(y, beta, 0, NULL, NULL);
}

static PetscErrorCode VecAXPY_KK(Vec y, PetscScalar alpha, Vec x)
{
  return Combine(y, 1, 1, &alpha, &x);
}

static PetscErrorCode VecAYPX_KK(Vec y, PetscScalar beta, Vec x)
{
  return Combine(y, beta, 1, (PetscScalar[]){1}, &x);
}

static PetscErrorCode VecAXPBY_KK(Vec y, PetscScalar alpha, PetscScalar beta, Vec x)
{
  return Combine(y, beta, 1, &alpha, &x);
}

static PetscErrorCode VecWAXPY_KK(Vec w, PetscScalar alpha, Vec x, Vec y)
{
  return Combine(w, 0, 2, (PetscScalar[]){1, alpha}, (Vec[]){y, x});
}

static PetscErrorCode VecAXPBYPCZ_KK(Vec z, PetscScalar alpha, PetscScalar beta, PetscScalar gamma, Vec x, Vec y)
{
  return Combine(z, gamma, 2, (PetscScalar[]){alpha, beta}, (Vec[]){x, y});
}

static PetscErrorCode VecMAXPY_KK(Vec y, PetscInt count, const PetscScalar alpha[], Vec x[])
{
  PetscFunctionBegin;
  for (PetscInt j = 0; j < count; j += KK_BATCH)
    PetscCall(Combine(y, 1, PetscMin(KK_BATCH, count - j), alpha + j, x + j));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VecSet_KK(Vec x, PetscScalar value)
{
  KKOperands o;

  PetscFunctionBegin;
  PetscCall(OperandsGet(x, KK_WRITE, 0, NULL, &o));
  PetscCallKK(o.ctx, kk_vector_set(o.ctx, o.n, value, o.lead.data));
  PetscCall(OperandsRestore(&o, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VecCopy_KK(Vec x, Vec y)
{
  KKOperands o;

  PetscFunctionBegin;
  PetscCall(OperandsGet(y, KK_WRITE, 1, &x, &o));
  if (o.data[0] != o.lead.data) PetscCallKK(o.ctx, kk_copy(o.ctx, o.data[0], o.n, sizeof(kk_scalar), o.lead.data));
  PetscCall(OperandsRestore(&o, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Pointwise(Vec w, Vec x, Vec y, PetscBool divide)
{
  KKOperands o;

  PetscFunctionBegin;
  PetscCall(OperandsGet(w, w == x || w == y ? KK_READ_WRITE : KK_WRITE, 2, (Vec[]){x, y}, &o));
  PetscCallKK(o.ctx, (divide ? kk_vector_divide : kk_vector_multiply)(o.ctx, o.n, o.data[0], o.data[1], o.lead.data));
  if (KKOptions.check) PetscCall(KKCheckPointwise(&o, divide));
  PetscCall(OperandsRestore(&o, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VecPointwiseMult_KK(Vec w, Vec x, Vec y)
{
  return Pointwise(w, x, y, PETSC_FALSE);
}

static PetscErrorCode VecPointwiseDivide_KK(Vec w, Vec x, Vec y)
{
  return Pointwise(w, x, y, PETSC_TRUE);
}

typedef enum { TRANSPOSED = 0, CONJUGATED = 1, ALL_RANKS = 2 } DotFlags;

static PetscErrorCode Dots(Vec x, PetscInt count, const Vec y[], int flags, PetscScalar dots[])
{
  KKOperands o;

  PetscFunctionBegin;
  for (PetscInt j = 0; j < count; j += KK_BATCH) {
    PetscCall(OperandsGet(x, KK_READ, PetscMin(KK_BATCH, count - j), y + j, &o));
    PetscCallKK(o.ctx, kk_vector_dots(o.ctx, o.n, o.lead.data, o.count, o.data, flags & CONJUGATED, dots + j));
    if (KKOptions.check) PetscCall(KKCheckDots(&o, (PetscBool)(flags & CONJUGATED), dots + j));
    PetscCall(OperandsRestore(&o, 2 * o.count));
  }
  if (flags & ALL_RANKS) PetscCall(KKVecSumOverRanks(x, count, dots));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VecDot_KK(Vec x, Vec y, PetscScalar *dot)
{
  return Dots(x, 1, &y, CONJUGATED | ALL_RANKS, dot);
}

static PetscErrorCode VecDotLocal_KK(Vec x, Vec y, PetscScalar *dot)
{
  return Dots(x, 1, &y, CONJUGATED, dot);
}

static PetscErrorCode VecTDot_KK(Vec x, Vec y, PetscScalar *dot)
{
  return Dots(x, 1, &y, TRANSPOSED | ALL_RANKS, dot);
}

static PetscErrorCode VecTDotLocal_KK(Vec x, Vec y, PetscScalar *dot)
{
  return Dots(x, 1, &y, TRANSPOSED, dot);
}

static PetscErrorCode VecMDot_KK(Vec x, PetscInt count, const Vec y[], PetscScalar dots[])
{
  return Dots(x, count, y, CONJUGATED | ALL_RANKS, dots);
}

static PetscErrorCode VecMDotLocal_KK(Vec x, PetscInt count, const Vec y[], PetscScalar dots[])
{
  return Dots(x, count, y, CONJUGATED, dots);
}

static PetscErrorCode VecMTDot_KK(Vec x, PetscInt count, const Vec y[], PetscScalar dots[])
{
  return Dots(x, count, y, TRANSPOSED | ALL_RANKS, dots);
}

static PetscErrorCode VecMTDotLocal_KK(Vec x, PetscInt count, const Vec y[], PetscScalar dots[])
{
  return Dots(x, count, y, TRANSPOSED, dots);
}

static PetscErrorCode VecDotNorm2_KK(Vec s, Vec t, PetscScalar *dot, PetscScalar *square)
{
  PetscScalar dots[2];

  PetscFunctionBegin;
  PetscCall(Dots(t, 2, (Vec[]){s, t}, CONJUGATED | ALL_RANKS, dots));
  *dot    = PetscConj(dots[0]);
  *square = PetscRealPart(dots[1]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Krylov methods use the 2-norm, and PETSc keeps the others. On a device it scales, and so keeps the 2-norms whose
   squares overflow or underflow as well. */
static PetscErrorCode Norm(Vec x, NormType type, int flags, PetscReal *norm)
{
  const struct _VecOps *own;

  PetscFunctionBegin;
  if (type == NORM_2 || type == NORM_FROBENIUS) {
    const PetscReal least = KK_LEAST_REAL / (KK_EPSILON * KK_EPSILON);
    PetscScalar     square;
    PetscCall(Dots(x, 1, &x, flags | CONJUGATED, &square));
    *norm = PetscSqrtReal(PetscRealPart(square));
    if (!OnDevice(x) || (PetscRealPart(square) >= least && *norm < PETSC_MAX_REAL)) PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(KKVecGetPetscOps(OnDevice(x), (PetscBool)((flags & ALL_RANKS) && x->map->size > 1), &own));
  PetscCall(own->norm(x, type, norm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VecNorm_KK(Vec x, NormType type, PetscReal *norm)
{
  return Norm(x, type, ALL_RANKS, norm);
}

static PetscErrorCode VecNormLocal_KK(Vec x, NormType type, PetscReal *norm)
{
  return Norm(x, type, 0, norm);
}

#define REPLACE(name, ours) (v->ops->name = v->ops->name == own->name ? (ours) : v->ops->name)

static void ReplaceOps(Vec v, const struct _VecOps *own)
{
  if (!OnDevice(v)) {
    REPLACE(set, VecSet_KK);
    REPLACE(copy, VecCopy_KK);
  }
  REPLACE(scale, VecScale_KK);
  REPLACE(axpy, VecAXPY_KK);
  REPLACE(aypx, VecAYPX_KK);
  REPLACE(axpby, VecAXPBY_KK);
  REPLACE(waxpy, VecWAXPY_KK);
  REPLACE(axpbypcz, VecAXPBYPCZ_KK);
  REPLACE(maxpy, VecMAXPY_KK);
  REPLACE(pointwisemult, VecPointwiseMult_KK);
  REPLACE(pointwisedivide, VecPointwiseDivide_KK);
  REPLACE(dot, VecDot_KK);
  REPLACE(dot_local, VecDotLocal_KK);
  REPLACE(tdot, VecTDot_KK);
  REPLACE(tdot_local, VecTDotLocal_KK);
  REPLACE(mdot, VecMDot_KK);
  REPLACE(mdot_local, VecMDotLocal_KK);
  REPLACE(mtdot, VecMTDot_KK);
  REPLACE(mtdot_local, VecMTDotLocal_KK);
  REPLACE(dotnorm2, VecDotNorm2_KK);
  REPLACE(norm, VecNorm_KK);
  REPLACE(norm_local, VecNormLocal_KK);
}

/* The choice rests on global sizes, so that all ranks of a reduction run the same code. */
PetscErrorCode KKVecTakeOver(Vec v)
{
  const struct _VecOps *own;
  kk_context           *ctx;
  PetscBool             parallel;

  PetscFunctionBegin;
  if (!v || v->ops->axpy == VecAXPY_KK || !v->map->N) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KKVecGuardHostArray(v));
  if (!OnDevice(v) && v->map->N < (PetscInt64)LEAST_ENTRIES * v->map->size) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KKVecGetContext(v, &ctx));
  if (!ctx) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectTypeCompareAny((PetscObject)v, &parallel, VECMPI, VECMPICUDA, ""));
  PetscCall(KKVecGetPetscOps(OnDevice(v), parallel, &own));
  ReplaceOps(v, own);
  PetscFunctionReturn(PETSC_SUCCESS);
}
