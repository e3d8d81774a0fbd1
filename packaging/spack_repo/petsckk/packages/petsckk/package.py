"""The Spack recipe. It has not been run; docs/install.md has the commands."""

from pathlib import Path

from spack.package import depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class Petsckk(CMakePackage, CudaPackage):  # type: ignore[misc]
    """A PETSc plugin with fast sparse kernels and preconditioners, for CPU threads and CUDA."""

    # The clone that holds this recipe.
    git = Path(__file__).resolve().parents[5].as_uri()

    license("BSD-2-Clause")
    version("main", branch="main")

    variant("openmp", default=True, description="Build the OpenMP back end")
    variant("shared", default=True, description="Build shared libraries, which -dll_append needs")

    depends_on("c", type="build")
    depends_on("cxx", type="build", when="+cuda")
    depends_on("cmake@3.25:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("petsc@3.18:3.26")
    depends_on("petsc+shared", when="+shared")
    depends_on("petsc@3.23:+cuda", when="+cuda")
    depends_on("mpi", when="^petsc+mpi")

    def cmake_args(self) -> list[str]:
        arguments = [
            self.define("PETSC_DIR", self.spec["petsc"].prefix),
            self.define("PETSC_ARCH", ""),
            self.define("KK_TESTS", self.run_tests),
            self.define_from_variant("KK_OPENMP", "openmp"),
            self.define_from_variant("KK_CUDA", "cuda"),
            self.define_from_variant("BUILD_SHARED_LIBS", "shared"),
        ]
        if self.spec.satisfies("+cuda") and not self.spec.satisfies("cuda_arch=none"):
            arguments.append(self.define("CMAKE_CUDA_ARCHITECTURES", self.spec.variants["cuda_arch"].value))
        return arguments
