#!/usr/bin/env bash
# Usage: options.sh OPTIONS.MD PETSCKK-RUN POISSON
# The options page lists exactly the options that -help does. A default that it gives as `code` is the one in -help.
# shellcheck source=expect.sh
source "$(dirname "$0")/expect.sh"
help=("$2" "$3" -help -grid 1 -ksp_type preonly -ksp_norm_type none -ksp_rtol 0.1)
export LC_ALL=C

# Our types add options only once they are chosen, so each is, and PETSc's factorizations too.
run 0 "${help[@]}"
mapfile -t choices < <(sed -n 's/^ *-\(pc_type\|ksp_type\) <.*(one of)/\1/p' output |
  awk '{ for (k = 2; k <= NF; k++) if ($k ~ /^kk/) print "-" $1, $k }')
for choice in "${choices[@]}" '-pc_type ilu' '-pc_type icc'; do
  grep -qF -- "\`$choice\`" "$1" || fail "the page lacks $choice"
  # shellcheck disable=SC2086
  run 0 "${help[@]}" $choice
  # A KSP may choose a PC, and other defaults for it.
  [[ $choice != -ksp* ]] || sed -i '/^ *-pc_/d' output
  # A line reads "-name <now VALUE : formerly DEFAULT>", with fewer of those words in older versions.
  sed -nE 's/^ *(-([a-z]+_)?kk[a-z0-9_]*):? <([^>]*: )?(formerly )?([^>]*)>.*/\1 \5/p' output >>listed
done
# The page gives kkicc's options as those of kkilu, so the two must agree.
sed -E 's/\.$//; s/ FALSE$/ false/; s/ TRUE$/ true/; s/kkicc/kkilu/' listed | sort -u >from_help
# shellcheck disable=SC2016
sed -nE 's/^\| `(-([a-z]+_)?kk[a-z0-9_]*)[^`]*` \| (`([^`]*)` \|)?.*/\1 \4/p' "$1" | sort >from_page

run 0 diff <(cut -d' ' -f1 from_help) <(cut -d' ' -f1 from_page)
run 1 grep -vxFf from_help <(grep ' .' from_page)
