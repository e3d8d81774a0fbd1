#!/usr/bin/env bash
# Usage: run.sh PETSCKK-RUN POISSON OTHER-PLUGIN
# petsckk-run switches the kernels on, and keeps all that the user has set.
# shellcheck source=expect.sh
source "$(dirname "$0")/expect.sh"
solve=("$1" "$2" -grid 6 -kk_view)
other=$3
export HOME=$scratch

both_loaded() {
  run 0 "$@"
  has 'served: multiply [1-9]'
  has 'The other plugin is loaded'
}

PETSC_OPTIONS='-pc_type kkgs2 -ksp_converged_reason' run 0 "${solve[@]}"
has 'served:.* Gauss-Seidel [1-9]'
has 'CONVERGED_RTOL'

for option in -dll_append -dll_prepend; do
  PETSC_OPTIONS="$option $other" both_loaded "${solve[@]}"
  both_loaded "${solve[@]}" "$option" "$other"
  echo "$option $other" >options
  both_loaded "${solve[@]}" -options_file options
  mv options .petscrc
  both_loaded "${solve[@]}"
  rm .petscrc
done
run 2 "${solve[@]}" -dll_append "$other" -dll_prepend "$other"
has 'both -dll_prepend and -dll_append'

# From a folder with a space in its name, and through a link.
mkdir 'a b'
cp "$1" "$(dirname "$1")"/libpetsckk*.so* 'a b'
ln -s 'a b/petsckk-run' link
run 0 ./link "${solve[@]:1}"
has 'served: multiply [1-9]'

# Arguments and the exit status pass through.
# shellcheck disable=SC2016
run 7 "$1" sh -c 'printf "<%s>" "$@"; exit 7' sh 'a b' '' '$HOME' '*'
has '^<a b><><[$]HOME><[*]>$'
run 2 "$1"
has '^Usage'
