/* Random matrices B, scaled to A = R B C by diagonal matrices of powers of two that reach the ends of the exponent range.
   Products and preconditioners commute with such scalings, so the reference is the result for B in full precision. */
// test: 1 -mat_no_inode -kk_pack_after 0 -kk_thread_threshold 0 -kk_threads 2
// test: 2 -mat_no_inode -plain -kk_pack_after 0 -seed 1000
#include "harness.h"
#include <float.h>

#define RANGE (PetscDefined(USE_REAL_SINGLE) ? 100 : 997)

typedef struct {
  Mat A, B;
  Vec R, C;
} Scaled;

static unsigned Seed;

/* Entries 2^(centre + k) with |k| <= spread. */
static PetscErrorCode Powers(Vec v, int centre, int spread)
{
  PetscScalar *array;
  PetscInt     n;

  PetscFunctionBeginUser;
  PetscCall(TestVecRandom(v, (unsigned)TestDraw(&Seed, 900)));
  PetscCall(VecGetLocalSize(v, &n));
  PetscCall(VecGetArray(v, &array));
  for (PetscInt i = 0; i < n; i++) array[i] = (PetscReal)ldexp(1, centre + (int)(spread * PetscRealPart(array[i])));
  PetscCall(VecRestoreArray(v, &array));
  PetscFunctionReturn(0);
}

/* v = v s or v / s, in real arithmetic, since a complex division may square s. */
static PetscErrorCode Rescale(Vec v, Vec s, PetscBool divide)
{
  const PetscScalar *scale;
  PetscScalar       *array;
  PetscInt           n;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(v, &n));
  PetscCall(VecGetArray(v, &array));
  PetscCall(VecGetArrayRead(s, &scale));
  for (PetscInt i = 0; i < n; i++) array[i] *= divide ? 1 / PetscRealPart(scale[i]) : PetscRealPart(scale[i]);
  PetscCall(VecRestoreArrayRead(s, &scale));
  PetscCall(VecRestoreArray(v, &array));
  PetscFunctionReturn(0);
}

/* In turn: all huge; all tiny; just past single precision's range; and rows and columns far apart. */
static PetscErrorCode MakeScaled(int trial, PetscInt m, PetscInt n, Scaled *s)
{
  static const int reaches[] = {2, 40, 70000};
  const int        centres[] = {RANGE / 2, -RANGE / 2, 0, 0}, spreads[] = {0, 0, RANGE / 14, RANGE / 3};
  const PetscInt   per_row = m > 9999 ? 3 : 1 + TestDraw(&Seed, 30), reach = reaches[TestDraw(&Seed, 3)];
  const unsigned   seed = (unsigned)TestDraw(&Seed, 900);

  PetscFunctionBeginUser;
  PetscCall(TestMatRandom(PETSC_COMM_WORLD, m, n, per_row, reach, PETSC_TRUE, seed, PETSC_FALSE, &s->B));
  PetscCall(TestMatRandom(PETSC_COMM_WORLD, m, n, per_row, reach, PETSC_TRUE, seed, PETSC_TRUE, &s->A));
  PetscCall(MatCreateVecs(s->A, &s->C, &s->R));
  PetscCall(Powers(s->R, centres[trial % 4], spreads[trial % 4]));
  PetscCall(Powers(s->C, centres[trial % 4], spreads[trial % 4]));
  PetscCall(MatDiagonalScale(s->A, s->R, s->C));
  PetscFunctionReturn(0);
}

static PetscErrorCode Product(const Scaled *s, PetscBool transposed)
{
  Vec in = transposed ? s->R : s->C, out = transposed ? s->C : s->R, x, got, want;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(in, &x));
  PetscCall(VecDuplicate(out, &got));
  PetscCall(VecDuplicate(out, &want));
  PetscCall(TestVecRandom(x, 1));
  PetscCall((transposed ? MatMultTranspose : MatMult)(s->B, x, want));
  PetscCall(Rescale(x, in, PETSC_TRUE));
  PetscCall((transposed ? MatMultTranspose : MatMult)(s->A, x, got));
  PetscCall(Rescale(got, out, PETSC_TRUE));
  PetscCall(TestVecClose("a scaled product", got, want, 100 * PETSC_MACHINE_EPSILON));
  PetscCall(TestServed(transposed ? PETSCKK_OP_MULT_TRANSPOSE : PETSCKK_OP_MULT));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&got));
  PetscCall(VecDestroy(&want));
  PetscFunctionReturn(0);
}

/* On each rank's own block. PETSc's test for a zero pivot is absolute, and the automatic damping depends on scale. */
static PetscErrorCode Apply(Mat A, const char type[], const char precision[], Vec b, Vec x)
{
  PetscOptions options;
  char         text[256];
  Mat          block;
  Vec          local[2];
  PC           pc;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(text, sizeof(text),
                          "-pc_type %s -pc_%s_precision %s -pc_factor_zeropivot 0 -pc_kkgs2_inner_damping 0.9", type,
                          type, precision));
  PetscCall(PetscOptionsCreate(&options));
  PetscCall(PetscOptionsInsertString(options, text));
  PetscCall(MatGetDiagonalBlock(A, &block));
  PetscCall(MatCreateVecs(block, &local[0], &local[1]));
  PetscCall(PCCreate(PETSC_COMM_SELF, &pc));
  PetscCall(PetscObjectSetOptions((PetscObject)pc, options));
  PetscCall(PCSetOperators(pc, block, block));
  PetscCall(PCSetFromOptions(pc));
  PetscCall(VecGetLocalVectorRead(b, local[0]));
  PetscCall(VecGetLocalVector(x, local[1]));
  PetscCall(PCApply(pc, local[0], local[1]));
  PetscCall(VecRestoreLocalVector(x, local[1]));
  PetscCall(VecRestoreLocalVectorRead(b, local[0]));
  PetscCall(PCDestroy(&pc));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&local[k]));
  PetscCall(PetscOptionsDestroy(&options));
  PetscFunctionReturn(0);
}

static PetscErrorCode Preconditioners(const Scaled *s)
{
  static const struct {
    PCType           type;
    PetscKKOperation operation;
  } pcs[] = {{PCKKGS2, PETSCKK_OP_GS2},
             {PCKKMCGS, PETSCKK_OP_GS2},
             {PCSOR, PETSCKK_OP_SOR},
             {PCILU, PETSCKK_OP_SOLVE},
             {PCKKILU, PETSCKK_OP_SOLVE}};
  Vec b, got, want;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(s->R, &b));
  PetscCall(VecDuplicate(s->R, &got));
  PetscCall(VecDuplicate(s->R, &want));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(pcs); k++) {
    const int narrow = strncmp(pcs[k].type, "kk", 2) == 0;
    PetscCall(TestVecRandom(b, 2));
    PetscCall(PetscKKSetEnabled(PETSC_FALSE));
    PetscCall(Apply(s->B, pcs[k].type, "full", b, want));
    PetscCall(PetscKKSetEnabled(PETSC_TRUE));
    PetscCall(Rescale(b, s->R, PETSC_FALSE));
    PetscCall(Apply(s->A, pcs[k].type, TestDraw(&Seed, 2) ? "single" : "auto", b, got));
    PetscCall(Rescale(got, s->C, PETSC_FALSE));
    PetscCall(TestVecClose(pcs[k].type, got, want, 100 * (narrow ? (PetscReal)FLT_EPSILON : PETSC_MACHINE_EPSILON)));
    PetscCall(TestServed(pcs[k].operation));
  }
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&got));
  PetscCall(VecDestroy(&want));
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  PetscInt seed = 0, trials = 20;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seed", &seed, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-trials", &trials, NULL));
  Seed = (unsigned)seed;
  for (int trial = 0; trial < trials; trial++) {
    const PetscInt m = trial == 7 ? 70000 : 2 + TestDraw(&Seed, 600),
                   n = trial % 5 == 4 ? 2 + TestDraw(&Seed, 90000) : m;
    Scaled s;

    PetscCall(MakeScaled(trial, m, n, &s));
    PetscErrorCode code = Product(&s, PETSC_FALSE);
    if (!code) code = Product(&s, PETSC_TRUE);
    if (!code && m == n) code = Preconditioners(&s);
    Expect(!code, "trial %d", trial);
    PetscCall(VecDestroy(&s.R));
    PetscCall(VecDestroy(&s.C));
    PetscCall(MatDestroy(&s.A));
    PetscCall(MatDestroy(&s.B));
  }
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
