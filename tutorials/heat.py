"""Implicit steps of the heat equation in petsc4py, with a matrix made from NumPy arrays.

This is a plain petsc4py script. Options reach it from the command line:

    petsckk-run python heat.py -grid 1000 -ksp_type cg -pc_type kkgs2 -kk_view
"""

# test: 1 -ksp_type cg -pc_type kkgs2 => Gauss-Seidel
# test: 2 -ksp_type cg -pc_type bjacobi -sub_pc_type icc => solve

import sys
import time

import numpy as np
import petsc4py

petsc4py.init(sys.argv)
# ruff: noqa: E402  (PETSc starts on the next import, after it has been given the options)
from petsc4py import PETSc


def laplacian(n: int, first: int, last: int) -> PETSc.Mat:
    """The 5-point scheme on an n x n grid, of which this rank holds the given rows."""
    rows = np.arange(first, last, dtype=PETSc.IntType)[:, None]
    columns = rows + np.array([-n, -1, 0, 1, n], dtype=PETSc.IntType)
    inside = (columns >= 0) & (columns < n * n) & (abs(columns % n - rows % n) <= 1)
    values = np.where(columns == rows, 4, -1).astype(PETSc.ScalarType)
    starts = np.concatenate([[0], inside.sum(axis=1).cumsum()]).astype(PETSc.IntType)
    size = (last - first, n * n)
    return PETSc.Mat().createAIJ((size, size), csr=(starts, columns[inside], values[inside]))


def main() -> None:
    n = PETSc.Options().getInt("grid", 64)
    u = PETSc.Vec().create()
    u.setSizes(n * n)
    u.setFromOptions()
    first, last = u.getOwnershipRange()
    stiffness = laplacian(n, first, last)

    # The temperature starts as a sum of modes, each of which decays at its own known rate.
    y, x = np.divmod(np.arange(first, last), n)
    angles = np.pi / (n + 1) * np.array([[1], [2], [3], [5], [8], [13], [21]])
    modes = np.sin(angles * (x + 1)) * np.sin(angles * (y + 1))
    rates = 4 - 4 * np.cos(angles)
    u.array[:] = modes.sum(axis=0)

    # The step grows, so the matrix gets new values each time. petsckk notices by itself.
    matrix, previous = stiffness.copy(), u.duplicate()
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setTolerances(rtol=1e-6)
    solver.setFromOptions()
    start = time.perf_counter()
    for step in (10, 20, 40, 80, 160):
        stiffness.copy(matrix, PETSc.Mat.Structure.SAME)
        matrix.scale(step)
        matrix.shift(1)
        u.copy(previous)
        solver.solve(previous, u)
        modes /= 1 + step * rates
        PETSc.Sys.Print(f"step of {step}: {solver.getIterationNumber()} iterations")

    u.array[:] -= modes.sum(axis=0)
    error = u.norm(PETSc.NormType.INFINITY)
    PETSc.Sys.Print(f"error {error:.1e}, {time.perf_counter() - start:.3f} s")
    if not error < 1e-3:
        raise SystemExit("The modes should decay at their known rates.")


if __name__ == "__main__":
    main()
