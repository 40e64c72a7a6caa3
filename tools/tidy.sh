#!/bin/bash
# tidy.sh BUILD DIRECTORY: runs clang-tidy on the directory's C++ files.
#
# Most of clang-tidy's time goes to LLVM's headers, so the files are read as one
# translation unit. If that does not compile, as when two files have a static
# function of one name, each is read alone.
set -euo pipefail

tidy=(clang-tidy-22 -quiet -p "$1")
files=("$PWD/$2"/*.cpp)
others=("${files[@]:1}")

if report=$("${tidy[@]}" "${files[0]}" "${others[@]/#/--extra-arg=-include}" 2>&1); then
  echo "clang-tidy: $2: ${#files[@]} files"
elif [[ $report == *clang-diagnostic-* ]]; then
  "${tidy[@]}" "${files[@]}"
  echo "clang-tidy: $2: ${#files[@]} files, one at a time"
else
  echo "$report"
  exit 1
fi
