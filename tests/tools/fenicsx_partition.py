"""Loading petsckk must not change how FEniCSx partitions a mesh.

PETSc opens a plugin globally. If that plugin links PETSc, it brings PETSc's libraries into the global scope too, and
FEniCSx's calls to ParMETIS then bind to PT-Scotch's functions of the same names.

Usage: fenicsx_partition.py LIBRARY MPIEXEC
"""

import hashlib
import os
import subprocess
import sys


def print_partition():
    from mpi4py import MPI
    from petsc4py import PETSc

    # isort: split
    from dolfinx import graph, mesh

    partitioners = [mesh.create_cell_partitioner(mesh.GhostMode.none, 2)]
    if hasattr(graph, "partitioner_parmetis"):
        partitioners.append(mesh.create_cell_partitioner(graph.partitioner_parmetis(), mesh.GhostMode.none, 2))
    for partitioner in partitioners:
        cube = mesh.create_unit_cube(MPI.COMM_WORLD, 9, 8, 7, partitioner=partitioner)
        cells = sorted(cube.topology.original_cell_index.tolist())
        assert 0 < len(cells) < 6 * 9 * 8 * 7
        PETSc.Sys.syncPrint("part", len(cells), hashlib.sha256(str(cells).encode()).hexdigest(), flush=True)
    if "dll_append" in PETSc.Options():
        PETSc.PC().create().setType("kkgs2")


def partition(mpiexec, options):
    command = [mpiexec, "-n", "2", sys.executable, __file__]
    output = subprocess.check_output(command, env=os.environ | {"PETSC_OPTIONS": options}, text=True)
    return [line for line in output.splitlines() if line.startswith("part")]


def main(library, mpiexec):
    stock = partition(mpiexec, "")
    print(*stock, sep="\n")
    assert len(stock) >= 2
    for switch in ("", "-kk_enable"):
        assert partition(mpiexec, f'-dll_append "{library}" {switch}') == stock, f"the partition changed {switch}"


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else print_partition()
