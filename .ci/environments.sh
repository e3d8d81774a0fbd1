# shellcheck shell=bash
# The conda-forge environments that the checks use. They are made on first use, in KK_ENVIRONMENTS.
environments=${KK_ENVIRONMENTS:-${XDG_CACHE_HOME:-$HOME/.cache}/petsckk}

# environment NAME prints the folder of that environment.
environment() {
  local prefix=$environments/$1 packages
  case $1 in
  petsc) packages=('petsc=3.26.0=real_*' petsc4py slepc openmpi) ;;
  petsc-cuda) packages=('petsc=3.24.5=cuda13_complex_*' cuda-nvml-dev openmpi) ;;
  intel) packages=(dpcpp_linux-64=2025.3) ;;
  esac
  if [[ ! -e $prefix/complete ]]; then
    rm -rf "${prefix:?}"
    CONDA_OVERRIDE_CUDA=13.0 micromamba create --yes --quiet --prefix "$prefix" -c conda-forge "${packages[@]}" >&2 || return
    touch "$prefix/complete"
  fi
  echo "$prefix"
}

# Prints the folder of the sources that go with the environment petsc, whose package has none of PETSc's test programs.
petsc_sources() {
  local folder=$environments/petsc-3.26.0
  if [[ ! -e $folder/complete ]]; then
    python3 -m pip download --quiet --no-deps --dest "$environments" petsc==3.26.0 >&2 || return
    tar --extract --file "$folder.tar.gz" --directory "$environments" && touch "$folder/complete"
  fi
  echo "$folder"
}
