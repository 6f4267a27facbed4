#!/usr/bin/env bash
# Installs what is missing, builds build/smgate, and runs it here with the given arguments:
#   tools/run.sh demo
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh"

build_smgate() {
  [[ -f $root/build/build.ninja ]] || configure release
  # Silent when there is nothing to build.
  ninja -C "$root/build" -j "$(job_count)" smgate |
    sed -uE '/^ninja: (Entering directory|no work to do)|Re-checking globbed/d'
}

"$root/tools/setup.sh" build
mkdir -p "$root/build"
# The lock lets two terminals start at once.
{
  flock 9
  build_smgate
} 9>"$root/build/run.lock" </dev/null >&2
exec "$root/build/smgate" "$@"
