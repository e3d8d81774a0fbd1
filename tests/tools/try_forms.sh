#!/usr/bin/env bash
# Usage: try_forms.sh PETSCKK-TRY DATA
# Matrix Market files from other people's projects either read as they should, or get the line and the cause.
# shellcheck source=expect.sh
source "$(dirname "$0")/expect.sh"
echo '-ksp_type preonly -pc_type svd' >direct

while read -r status file line; do
  run "$status" "$1" "$2/mtx-forms/$file.mtx" -candidates direct
  has "$line"
done <<'END'
0 west0067_jumbled ^67 rows, 294 entries
0 west0067_noheader ^67 rows, 294 entries
0 pts5ldd03 ^161 rows, 745 entries, .* with a positive diagonal
0 gre__115_fasp ^115 rows, 421 entries
0 test_some_empty_rows ^16 rows, 32 entries
0 tinysym ^4 rows, 6 entries, .* with a positive diagonal
2 e05r0000_edited line 5932: there are more entries than the 5929 that line 2 promises
2 ash958_transpose line 5: the matrix is 292 x 958
2 a1_zero_based line 11: row 0 is outside 1 to 4. Matrix Market counts from 1
2 matrix_fp64 line 7: '-inf' is not a finite number
END
