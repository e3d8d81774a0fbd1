"""Stokes flow through a channel in FEniCSx: Taylor-Hood elements, a nested matrix and a block preconditioner.

This is a plain FEniCSx script. The switch reaches each block of the nest, and leaves the nest itself alone:

    petsckk-run python fenicsx_stokes.py -grid 200 -stokes_fieldsplit_p_pc_type kkgs2 -kk_view
"""

# test: 1 -stokes_fieldsplit_p_pc_type kkgs2 => Gauss-Seidel
# test: 2 -stokes_fieldsplit_p_pc_type kkgs2 -stokes_fieldsplit_u_mg_levels_pc_type kkgs2 => Gauss-Seidel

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


def choose_solver(problem: LinearProblem) -> None:
    """MINRES, with multigrid for the velocity and a mass matrix for the pressure. Options can change all of it."""
    solver = problem.solver
    solver.setType("minres")
    solver.setTolerances(rtol=1e-10)
    solver.setErrorIfNotConverged(True)
    solver.pc.setType("fieldsplit")
    solver.pc.setFieldSplitType(PETSc.PC.CompositeType.ADDITIVE)
    solver.pc.setFieldSplitIS(*zip(("u", "p"), problem.P_mat.getNestISs()[0], strict=True))
    for block, preconditioner in zip(solver.pc.getFieldSplitSubKSP(), ("gamg", "jacobi"), strict=True):
        block.setType("preonly")
        block.pc.setType(preconditioner)
    solver.setFromOptions()


def main() -> None:
    n = PETSc.Options().getInt("grid", 16)
    channel = mesh.create_unit_square(MPI.COMM_WORLD, n, n)
    spaces = fem.functionspace(channel, ("Lagrange", 2, (2,))), fem.functionspace(channel, ("Lagrange", 1))

    # Poiseuille's flow, which the elements hold exactly. It is set on the inlet and the walls; the outlet is free.
    exact = [fem.Function(space) for space in spaces]
    exact[0].interpolate(lambda x: np.stack([x[1] * (1 - x[1]), 0 * x[1]]))
    exact[1].interpolate(lambda x: 2 * (1 - x[0]))
    held = fem.locate_dofs_geometrical(spaces[0], lambda x: np.isclose(x[0] * x[1] * (1 - x[1]), 0))

    u, p = (ufl.TrialFunction(space) for space in spaces)
    v, q = (ufl.TestFunction(space) for space in spaces)
    viscous = ufl.inner(ufl.grad(u), ufl.grad(v)) * ufl.dx
    problem = LinearProblem(
        [[viscous, -ufl.inner(p, ufl.div(v)) * ufl.dx], [-ufl.inner(ufl.div(u), q) * ufl.dx, None]],
        [ufl.ZeroBaseForm((v,)), ufl.ZeroBaseForm((q,))],
        P=[[viscous, None], [None, ufl.inner(p, q) * ufl.dx]],
        u=[fem.Function(space, name=name) for space, name in zip(spaces, "up", strict=True)],
        bcs=[fem.dirichletbc(exact[0], held)],
        kind="nest",
        petsc_options_prefix="stokes_",
    )
    choose_solver(problem)

    start = time.perf_counter()
    solution = problem.solve()
    seconds = time.perf_counter() - start

    errors = [np.abs(got.x.array - want.x.array).max(initial=0) for got, want in zip(solution, exact, strict=True)]
    error = channel.comm.allreduce(np.max(errors), MPI.MAX)
    PETSc.Sys.Print(f"{problem.solver.getIterationNumber()} iterations, error {error:.1e}, {seconds:.3f} s")
    if not error < 1e-4:
        raise SystemExit("The flow should be Poiseuille's.")


if __name__ == "__main__":
    main()
