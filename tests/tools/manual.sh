#!/usr/bin/env bash
# Usage: manual.sh SOURCE-FOLDER
# Public PETSc functions and types carry manual pages, the docs name every public function and no other, and the links
# between pages lead somewhere.
set -euo pipefail
cd "$1"
status=0
fault() {
  echo "$*"
  status=1
}

# Prints the name of each page, in PETSc's form, that has a summary, a level and references.
pages=$(find include src -name '*.[ch]' -exec awk '
  /^\/\*(@C?|E|S|MC)$/ { getline; name = $2 == "-" ? $1 : ""; level = also = 0 }
  /^ *Level: (beginner|intermediate|advanced|developer)$/ { level = 1 }
  /^\.seealso: / { also = 1 }
  /^[@ESM]\*\/$/ && level && also { print name }' {} +)
functions=$(grep -ohP '^PETSC_EXTERN [^(]*\b\K\w+(?=\()' include/*.h)
types=$(tr '\n' ' ' < <(cat include/*.h) | grep -oP 'typedef (enum|struct) \{[^}]*\} \K\w+|#define \K\w+(?= +"kk)')
for name in $functions $types; do
  grep -qx "$name" <<<"$pages" || fault "$name has no manual page with a summary, a level and .seealso."
done

kernels=$(grep -ohP '^KK_API [^(]*\b\K\w+(?=\()' include/kk/*.h)
for name in $functions $kernels; do
  # The setter of an option stands for its getter too.
  grep -qF "\`$name()\`" docs/api.md || grep -qF "\`${name/Get/Set}()\`" docs/options.md ||
    fault "docs/api.md lacks $name()."
done
while IFS=: read -r page name; do
  grep -rqw "$name" include src || fault "$page names $name(), which does not exist."
done < <(grep -oP '\b(kk_\w+|\w*KK\w+)(?=\(\))' ./*.md docs/*.md)

while IFS=: read -r page link; do
  file=${link%%#*}
  file=$(dirname "$page")/${file:-$(basename "$page")}
  if [[ ! -e $file ]]; then
    fault "$page links to $link, which does not exist."
  elif [[ $link == *'#'* ]]; then
    anchors=$(sed -nE '/^#+ /{s/^#+ //; s/[^[:alnum:]_ -]//g; s/ /-/g; s/.*/\L&/p}' "$file")
    grep -qxF -- "${link#*#}" <<<"$anchors" || fault "$page links to $link, and that page has no such heading."
  fi
done < <(grep -oP '\]\(\K[^):]+(?=\))' ./*.md docs/*.md)
exit $status
