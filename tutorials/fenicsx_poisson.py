"""Poisson's equation in FEniCSx, on quadratic tetrahedra.

This is a plain FEniCSx script. Its solver has the option prefix poisson_, and its vectors are ghosted:

    mpiexec -n 4 petsckk-run python fenicsx_poisson.py -grid 40 -poisson_pc_type kkgs2
"""

# test: 1 -poisson_pc_type kkgs2 => Gauss-Seidel
# test: 2 -poisson_pc_type kkgs2 -poisson_pc_kkgs2_inner_sweeps 2 => Gauss-Seidel
# test: 2 -poisson_pc_type gamg

import sys
import time

import numpy as np
import petsc4py

petsc4py.init(sys.argv)
# ruff: noqa: E402  (PETSc starts on the next import, after it has been given the options)
import ufl
from dolfinx import fem, mesh
from dolfinx.fem.petsc import LinearProblem
from mpi4py import MPI
from petsc4py import PETSc


def main() -> None:
    n = PETSc.Options().getInt("grid", 8)
    cube = mesh.create_unit_cube(MPI.COMM_WORLD, n, n, n)
    space = fem.functionspace(cube, ("Lagrange", 2))

    # The elements hold this solution exactly, so any error is the solver's.
    exact = fem.Function(space)
    exact.interpolate(lambda x: x[0] ** 2 + 2 * x[1] * x[2] + 3 * x[2] ** 2)
    cube.topology.create_connectivity(2, 3)
    boundary = fem.locate_dofs_topological(space, 2, mesh.exterior_facet_indices(cube.topology))

    u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
    problem = LinearProblem(
        ufl.inner(ufl.grad(u), ufl.grad(v)) * ufl.dx,
        ufl.inner(-8, v) * ufl.dx,
        bcs=[fem.dirichletbc(exact, boundary)],
        petsc_options_prefix="poisson_",
        petsc_options={"ksp_rtol": 1e-10, "ksp_error_if_not_converged": True},
    )
    problem.solver.setType("cg")
    problem.solver.setFromOptions()

    start = time.perf_counter()
    solution = problem.solve()
    seconds = time.perf_counter() - start

    # The arrays include the ghost entries.
    error = cube.comm.allreduce(np.abs(solution.x.array - exact.x.array).max(initial=0), MPI.MAX)
    PETSc.Sys.Print(f"{problem.solver.getIterationNumber()} iterations, error {error:.1e}, {seconds:.3f} s")
    if not error < 1e-6:
        raise SystemExit("The solution should be exact.")


if __name__ == "__main__":
    main()
