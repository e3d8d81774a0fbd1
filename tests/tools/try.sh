#!/usr/bin/env bash
# Usage: try.sh PETSCKK-TRY POISSON [MPIEXEC...]
# petsckk-try as a user runs it.
# shellcheck source=expect.sh
source "$(dirname "$0")/expect.sh"
poisson=$2
try=("${@:3}" "$1")

# tridiagonal ROWS BELOW DIAGONAL ABOVE writes a Matrix Market file.
tridiagonal() {
  awk -v n="$1" -v a="$2" -v b="$3" -v c="$4" 'BEGIN {
    print "%%MatrixMarket matrix coordinate real general\n" n, n, 3 * n - 2
    for (i = 1; i <= n; i++) { print i, i, b; if (i > 1) print i, i - 1, a "\n" i - 1, i, c }
  }'
}
tridiagonal 200 -1 2.5 -1 >symmetric.mtx
tridiagonal 200 -1.5 3 -0.5 >'un symmetric.mtx'
tridiagonal 20 1 0 -1 >skew.mtx
echo '-ksp_type cg -pc_type jacobi' >one

# A program's own dump, with every built-in candidate. The options that it ends with work in that program.
run 0 "$poisson" -grid 8 -pc_type jacobi -ksp_view_mat binary -ksp_view_rhs binary -ksp_rtol 1e-4
iterations=$(sed -n 's/ iterations.*//p' output)
run 0 "${try[@]}" binaryoutput -ksp_rtol 1e-4 -kk_view
has '^512 rows, 3200 entries, block size 1, .* with a positive diagonal'
has 'with your right-hand side'
has 'served:.* Gauss-Seidel [1-9]'
has '^Set-up and one solve: (petsckk wins|stock PETSc wins|a tie)'
lacks '\[(failed|diverged|inaccurate|skipped):'
read -ra options <<<"$(grep -A1 '^Options to paste' output | tail -n 1)"
run 0 "${@:3}" "$poisson" -grid 8 "${options[@]}"
run 0 "${try[@]}" binaryoutput -ksp_rtol 1e-4 -candidates one -csv table.csv
grep -qE "^PETSc,converged,[^,]+,[^,]+,$iterations,.*,\" -ksp_type cg -pc_type jacobi\",\"\"$" table.csv ||
  fail "the table lacks Jacobi's $iterations iterations: $(cat table.csv)"

# The block size comes from the .info file, or from the option. The right-hand side may have a file of its own.
run 0 "$poisson" -grid 8 -ksp_view_mat binary:A.bin -ksp_view_rhs binary:b.bin
echo '-matload_block_size 4' >A.bin.info
run 0 "${try[@]}" A.bin -rhs b.bin -candidates one
has 'block size 4'
has 'with your right-hand side'
run 2 "${try[@]}" A.bin -block_size 3
has 'A.bin: the block size 3 does not divide its 512 rows'

# An eigenvector on the right takes one iteration, so the values of both files were read.
awk 'BEGIN { print "%%MatrixMarket matrix array real general\n200 1"
             for (i = 1; i <= 200; i++) printf "%.17g\n", sin(i * atan2(0, -1) / 201) }' >b.mtx
run 0 "${try[@]}" symmetric.mtx -rhs b.mtx -candidates one
has '^PETSc( +[-0-9.e]+){3} +1 '
has 'stock PETSc wins'
lacks 'dll_append'

run 0 "${try[@]}" 'un symmetric.mtx' -ksp_gmres_restart 50 -misspelt -options_left
has 'Option left: name:-misspelt'
lacks 'Option left: name:-ksp_gmres_restart'
has '^petsckk .*-ksp_type gmres -pc_type kkgs2'
lacks 'ksp_type cg|\[(failed|diverged|inaccurate|skipped):'

# The line to paste has all that was timed, and the table names a candidate's options that nothing read.
echo '-pc_type kkgs2 -pc_kkgs2_omgea 1.2 -mat_type kkcsr -kk_threads 1 -ksp_rtol 1e-5' >misspelt
run 0 "${try[@]}" symmetric.mtx -candidates misspelt -ksp_rtol 1e-4 -kk_backend serial -ksp_pc_side left -note "it's;"
has '\[converged: nothing read -kk_threads -pc_kkgs2_omgea\]'
has " -kk_backend serial -ksp_pc_side left -note 'it'\\\\''s;' $(<misspelt)\$"

# Whatever one candidate does, the rest go on. Those of stock PETSc never touch our kernels.
echo '-ksp_type richardson -pc_type none -ksp_richardson_scale 1e-9 -ksp_max_it 2000000000' >endless
cat >list <<END
-pc_type nonesuch   # an error
-ksp_type richardson -pc_type none -ksp_richardson_scale 10
-ksp_type preonly -pc_type jacobi

-ksp_type cg -pc_type sor
$(<endless)
END
run 0 "${try[@]}" symmetric.mtx -candidates list -kk_enable -kk_view
has '\[failed: Unable to find requested PC type nonesuch'
has '\[stopped: ran past'
has '\[diverged: DIVERGED_DTOL'
has '\[inaccurate: '
has '^  -ksp_type cg -pc_type sor'
lacks 'served: [^n]'

run 1 "${try[@]}" symmetric.mtx -candidates endless -time_limit 0.1
has '\[stopped: ran past 0.1 s'
has 'No candidate converged'
# Viewing into a pipe that nobody reads blocks for ever, in a place that no test of convergence reaches. One rank starts
# again after it. Several ranks cannot, and rank what they have.
mkfifo pipe
printf '%s\n' "$(<one)" '-ksp_view_mat ascii:pipe' '-ksp_type cg -pc_type sor' >stuck
run $(($# > 2 ? 3 : 0)) "${try[@]}" symmetric.mtx -candidates stuck -time_limit 0.6 -csv table.csv
has 'ascii:pipe +\[killed: it could not be stopped at the time limit'
has '^Options to paste'
lacks 'jacobi +\[[^s]'
if (($# > 2)); then has 'sor +\[skipped: the run ended first'; else lacks 'skipped'; fi
grep -q '^PETSc,killed,,' table.csv || fail "the table lacks the killed candidate"

run 0 "${try[@]}" skew.mtx -time_limit 3
has 'sor +\[skipped: the diagonal has a zero'

# Bad input: one line that names the cause, and no file harmed.
refused() {
  run 2 "${try[@]}" "${@:2}"
  has "^petsckk-try: $1"
  lacks 'PETSC ERROR'
}
head -c 2000 binaryoutput >cut.bin
printf '2000000000 2000000000 1\n1 1 1\n' >huge.mtx
gzip -k symmetric.mtx
cp symmetric.mtx copy.mtx
refused 'absent.mtx: No such file' absent.mtx
refused 'cut.bin: byte 0: the header promises' cut.bin
refused 'huge.mtx: line 1: the matrix has 2000000000 rows and only 1 entries' huge.mtx
refused 'symmetric.mtx.gz: .*unpack it first' symmetric.mtx.gz
refused 'b.mtx: line 2: the matrix is 200 x 1' b.mtx
refused 'b.mtx: line 2: it is 200 x 1, and the right-hand side must be 512 x 1' binaryoutput -rhs b.mtx
refused '-time_limit must be above 0' symmetric.mtx -time_limit soon
refused './copy.mtx: the table would overwrite an input' copy.mtx -csv ./copy.mtx
cmp symmetric.mtx copy.mtx
run 2 "${try[@]}" symmetric.mtx -kk_threads 0
has '-kk_threads is 0'
