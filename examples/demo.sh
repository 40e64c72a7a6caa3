#!/bin/bash
# demo.sh BUILD: compiles brighten.c with and without the plugin, and compares.
set -euo pipefail
export LC_ALL=C

build=$1
source=$(dirname "$0")/brighten.c
out=$build/demo
mkdir -p "$out"

show() {
  echo "\$ $*"
  "$@"
}
show "clang-${NESTFOLD_LLVM:-22}" -O3 -march=native "$source" -o "$out/stock"
show "clang-${NESTFOLD_LLVM:-22}" -O3 -march=native "$source" -o "$out/nestfold" \
  -fpass-plugin="$build/lib/libnestfold.so" -Rpass=nestfold

for program in stock nestfold; do
  "$out/$program" >"$out/$program.checksum" 2>"$out/$program.seconds"
done
cmp "$out/stock.checksum" "$out/nestfold.checksum"
echo "Both print $(<"$out/stock.checksum")."
awk -v stock="$(<"$out/stock.seconds")" -v ours="$(<"$out/nestfold.seconds")" 'BEGIN {
  printf "stock %.3f s, nestfold %.3f s: %.1fx faster\n", stock, ours, stock / ours
}'
