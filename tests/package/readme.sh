#!/usr/bin/env bash
# Runs the README's two commands on a clone of the last commit, in a bare Debian:
#   sudo tests/package/readme.sh 13
#   sudo tests/package/readme.sh 12 'tools/run.sh demo'      other commands in their place
set -euo pipefail
# shellcheck source=tests/package/root.sh
source "$(dirname "$(readlink -f "$0")")/root.sh"

release=${1:-12}
commands=("${@:2}")
((${#commands[@]} > 0)) || commands=('tools/run.sh demo' 'tools/test.sh --all')

new_root "$release"
clone_to "$system/root/smgate"
for command in "${commands[@]}"; do
  say "=== Debian $release: $command"
  in_root "cd ~/smgate && $command"
done
say "=== Debian $release: passed"
