#!/bin/bash
# What -dll_append does to a process. loading.sh LIBRARY UNMODIFIED OTHER_PETSC
library=$1 program=$2 other=$3
# shellcheck source=../tools/expect.sh
source "$(dirname "$0")/../tools/expect.sh"
loaded=("$program" -dll_append "$library")

# fails COMMAND... expects any error, whose exit status MPI chooses.
fails() {
  run 0 bash -c '! "$@"' - "$@"
}

# Loaded and left off, it changes no output, thread count, type or binding.
run 0 "$program" -ksp_type cg -pc_type sor
mv output stock
run 0 "${loaded[@]}" -ksp_type cg -pc_type sor
diff stock output

# Turned on, it serves both rounds, keeps its symbols to itself, and leaves no memory or option behind.
run 0 "${loaded[@]}" -mat_type kkcsr -pc_type kkgs2 -kk_view -kk_check -kk_pack_after 1 -malloc_dump -options_left -log_view
has 'kkcsr: .* back end'
has 'libpetsckk_plugin.* multiplies'
has 'kk_context_create is from nobody'
has 'kkcsr.*: 30000 x 30000, 89998 nonzeros'
has 'bytes added; set-up'
has 'served: multiply [1-9]'
has MatKKCSRPack
lacks 'served no call|\] *[0-9]+ bytes|Option left'
[[ $(grep -c '^petsckk .*objects on rank 0' output) == 2 ]] || fail "each round must have one report"

run 0 "${loaded[@]}" -kk_enable -idle -help
has 'turned on and served no call'
has -kk_backend
run 0 "${loaded[@]}" -kk_enable -mat_type baij -pc_type none -ksp_max_it 3
has 'turned on and served no call'
fails "${loaded[@]}" -kk_enable -kk_backend serial -kk_check -kk_pack_after 0 -write_through_kept_pointer
has '-kk_check: local entry 77 of a multiply'

fails "${loaded[@]}" -kk_threads 0
has '-kk_threads is 0'
fails "${loaded[@]}" -kk_backend opencl
has 'serial.*openmp.*cuda'
fails env CUDA_VISIBLE_DEVICES= "${loaded[@]}" -kk_enable -kk_backend cuda
has '-kk_backend cuda: '

fails "$other" "$library" 7 4 8 8
has 'built for PETSc 3\.[0-9]+, (real|complex) .*-bit indices'
has 'runs on PETSc 3.7, real double precision, 32-bit'
has 'Rebuild petsckk'
minor=$(sed -n 's/.*built for PETSc 3\.\([0-9]*\).*/\1/p' output)
fails "$other" "$library" "$minor" 8 4 8
has "runs on PETSc 3.$minor, complex single precision, 64-bit"
