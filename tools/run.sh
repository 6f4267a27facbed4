#!/usr/bin/env bash
# Installs what is missing, builds build/smgate, and runs it here with the given arguments:
#   tools/run.sh demo
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh"

# Silent when there is nothing to build.
build_target() {
  ninja -C "$root/build" -j "$(job_count)" "$1" |
    sed -uE '/^ninja: (Entering directory|no work to do)|Re-checking globbed/d'
}

build_smgate() {
  local console=true
  "$root/tools/setup.sh" console || console=false
  if [[ ! -f $root/build/build.ninja ]] ||
    { $console && grep -qE '^SMGATE_(NODE|NPM):.*-NOTFOUND' "$root/build/CMakeCache.txt"; }; then
    configure release
  fi
  build_target smgate
  # Everything else works without it.
  { $console && build_target console; } || say "Going on without building the admin console."
}

"$root/tools/setup.sh" build
mkdir -p "$root/build"
# The lock lets two terminals start at once.
{
  flock 9
  build_smgate
} 9>"$root/build/run.lock" </dev/null >&2
exec "$root/build/smgate" "$@"
