#!/bin/bash
# build-project.sh BUILD_DIR CMAKE_FLAGS...
# Builds project/ with and without LTO, and checks its remarks and its output.
set -euo pipefail
here=$(dirname "$0")
build=$1
shift
cmake -S "$here/project" -B "$build" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
  -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_Fortran_COMPILER=flang "$@"
for target in photo photo-lto; do
  { cmake --build "$build" --target $target --verbose && "$build/$target"; } 2>&1 |
    tee "$build/$target.log" | FileCheck "$here/project.checks"
done
