#!/bin/bash
# install-packages.sh JOB...
# Installs whichever of the jobs' packages in packages.txt are missing.
set -euo pipefail

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian: install what tools/packages.txt lists for: $*" >&2
  exit 0
fi

missing=()
while read -r job packages; do
  [[ " $* " == *" $job "* ]] || continue
  for package in ${packages//-N/-${NESTFOLD_LLVM:-22}}; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
done <"$(dirname "$0")/packages.txt"
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}"
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
# One unreachable source fails the update, though the others may have all we need.
"${as_root[@]}" apt-get -qq update || true
"${as_root[@]}" apt-get -qq install -y --no-install-recommends "${missing[@]}"
