! Steady heat in a square plate. A plain PETSc program in Fortran, which reaches petsckk through options:
!
!   mpifort -ffree-line-length-none plate.F90 -o plate $(pkg-config --cflags --libs PETSc)
!   petsckk-run ./plate -grid 500 -ksp_type cg -pc_type kkgs2
!
! test: 1 -ksp_type cg -pc_type kkgs2 => Gauss-Seidel
! test: 2 -ksp_type gmres -pc_type bjacobi => solve
program plate
#include <petsc/finclude/petscksp.h>
  use petscksp
  implicit none

  Mat :: A
  Vec :: b, x
  KSP :: solver
  PetscInt :: n, i, first, last, iterations
  PetscReal :: error
  PetscBool :: given
  PetscErrorCode :: ierr
  PetscScalar, parameter :: one = 1, centre = 4
  PetscReal, parameter :: tolerance = 1e-7, zero = 0, divergence = 1e5
  PetscInt, parameter :: most_iterations = 10000
  character(80) :: line

  PetscCallA(PetscInitialize(ierr))
  n = 60
  PetscCallA(PetscOptionsGetInt(PETSC_NULL_OPTIONS, PETSC_NULL_CHARACTER, '-grid', n, given, ierr))

  PetscCallA(MatCreate(PETSC_COMM_WORLD, A, ierr))
  PetscCallA(MatSetSizes(A, PETSC_DECIDE, PETSC_DECIDE, n*n, n*n, ierr))
  PetscCallA(MatSetFromOptions(A, ierr))
  PetscCallA(MatSetUp(A, ierr))
  PetscCallA(MatGetOwnershipRange(A, first, last, ierr))
  do i = first, last - 1
    PetscCallA(MatSetValue(A, i, i, centre, INSERT_VALUES, ierr))
    if (mod(i, n) > 0) call couple(i - 1)
    if (mod(i, n) < n - 1) call couple(i + 1)
    if (i >= n) call couple(i - n)
    if (i + n < n*n) call couple(i + n)
  end do
  PetscCallA(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY, ierr))
  PetscCallA(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY, ierr))

  ! The edges are held at temperature 1, so the whole plate is.
  PetscCallA(MatCreateVecs(A, x, b, ierr))
  PetscCallA(VecSet(x, one, ierr))
  PetscCallA(MatMult(A, x, b, ierr))

  PetscCallA(KSPCreate(PETSC_COMM_WORLD, solver, ierr))
  PetscCallA(KSPSetOperators(solver, A, A, ierr))
  PetscCallA(KSPSetTolerances(solver, tolerance, zero, divergence, most_iterations, ierr))
  PetscCallA(KSPSetFromOptions(solver, ierr))
  PetscCallA(KSPSolve(solver, b, x, ierr))

  PetscCallA(KSPGetIterationNumber(solver, iterations, ierr))
  PetscCallA(VecShift(x, -one, ierr))
  PetscCallA(VecNorm(x, NORM_INFINITY, error, ierr))
  write (line, '(i0, a, es8.1, a)') iterations, ' iterations, error ', error, new_line('a')
  PetscCallA(PetscPrintf(PETSC_COMM_WORLD, trim(line), ierr))
  if (.not. error < 1e-2) error stop 'The temperature should be 1 everywhere.'

  PetscCallA(KSPDestroy(solver, ierr))
  PetscCallA(VecDestroy(x, ierr))
  PetscCallA(VecDestroy(b, ierr))
  PetscCallA(MatDestroy(A, ierr))
  PetscCallA(PetscFinalize(ierr))

contains

  subroutine couple(j)
    PetscInt, intent(in) :: j
    PetscCallA(MatSetValue(A, i, j, -one, INSERT_VALUES, ierr))
  end subroutine couple

end program plate
