#!/usr/bin/env bash
# Usage: served.sh KIND COMMAND...
# Passes if the PETSc program does, and -kk_view says that our kernels served that kind of call.
set -uo pipefail
output=$(PETSC_OPTIONS="-kk_view ${PETSC_OPTIONS:-}" "${@:2}" 2>&1)
status=$?
echo "$output"
((status == 0)) || exit $status
grep -A1 'all objects on all ranks' <<<"$output" | grep -q "served:.* $1 [1-9]" && exit
echo "Our kernels served no call of the kind '$1'."
exit 1
