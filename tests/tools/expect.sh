# shellcheck shell=bash
# What the tests of the command-line tools share. They run in a scratch folder.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# run STATUS COMMAND... expects that exit status, and keeps the output for has and lacks.
run() {
  local status=0
  last="${*:2}"
  "${@:2}" >"$scratch/output" 2>"$scratch/errors" || status=$?
  # mpiexec would mix the two streams within a line.
  cat "$scratch/errors" >>"$scratch/output"
  ((status == $1)) || fail "exit status $status, not $1"
}

fail() {
  cat "$scratch/output"
  echo "FAILED: $last: $1"
  exit 1
}

has() {
  grep -qE -- "$1" "$scratch/output" || fail "no line matches: $1"
}

lacks() {
  ! grep -qE -- "$1" "$scratch/output" || fail "a line matches: $1"
}
