# shellcheck shell=bash
# Runs steps that go on after a failure, and sums them up.
summary=() failed=0

# step COMMAND... runs the command or function in a subshell.
step() {
  local result=passed TIMEFORMAT='%0R %0U %0S' times wall user system
  echo "==== $*"
  times=$(mktemp)
  # As a condition, a function would run with errexit off.
  { time {
    "$@" 2>&3 &
    wait $! || result=FAILED failed=$((failed + 1))
  }; } 3>&2 2>"$times"
  read -r wall user system <"$times"
  rm "$times"
  summary+=("$(printf '%-6s %5d s, %5d s of CPU  %s' $result "$wall" $((user + system)) "$*")")
}

summarise() {
  printf '%s\n' "${summary[@]}"
  echo "$((${#summary[@]} - failed)) passed, $failed failed"
  ((!failed))
}
