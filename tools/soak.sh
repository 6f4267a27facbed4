#!/usr/bin/env bash
# The tests labelled `faults` in their long form, and what is too slow or too large for CI. All of
# it runs on scratch folders and loopback, and ends by itself.
#   tools/soak.sh                 every part, with ten times the rounds: 1,000 kills
#   tools/soak.sh --times 100 faults
# Parts: faults (the tests), disk (a real file system that fills up), crowd (1,000 devices).
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh"
cd "$root"

times=10
parts=()
while (($# > 0)); do
  case $1 in
    --times)
      [[ ${2:-} =~ ^[1-9][0-9]{0,3}$ ]] || die "--times takes a number from 1 to 9999."
      times=$2
      shift
      ;;
    faults | disk | crowd) parts+=("$1") ;;
    -h | --help) exec sed -n '2,/^set /s/^# //p' tools/soak.sh ;;
    *) die "\"$1\" is not a part: there are faults, disk and crowd." ;;
  esac
  shift
done
((${#parts[@]} > 0)) || parts=(faults disk crowd)

# SMGATE_BUILD names a folder that is built already.
build=${SMGATE_BUILD:-build}
if [[ -z ${SMGATE_BUILD:-} ]]; then
  tools/setup.sh build test
  configure release
  cmake --build --preset release --parallel "$(job_count)" --target faults_test
fi
export SMGATE_SOAK=$times
limit=$((600 * times))

soak_faults() { timeout "$limit" "$build/tests/faults_test"; }

# The mount is in a namespace of its own, so it needs no root and goes with the test.
soak_disk() {
  local folder status=0
  if ! unshare --map-root-user --mount true; then
    say "This machine does not allow user namespaces, which the part \"disk\" needs."
    return 1
  fi
  folder=$(mktemp -d)
  # shellcheck disable=SC2016  # The inner shell expands them.
  TMPDIR=$folder SMGATE_FILL_DISK=1 timeout "$limit" unshare --map-root-user --mount \
    bash -c 'mount -t tmpfs -o size=512m smgate "$TMPDIR" && exec "$@"' - \
    "$build/tests/faults_test" --gtest_filter='Disk.WhenFull*' || status=$?
  rmdir "$folder"
  return "$status"
}

# Each has a connection and a login of its own, all from one address, at the default limits.
# SMGATE_CROWD asks for more. Each is a thread here, and costs several times what it costs the gateway.
soak_crowd() {
  SMGATE_CROWD=${SMGATE_CROWD:-1000} timeout 1800 "$build/tests/faults_test" --gtest_filter='Crowd.*'
}

failed=()
for part in "${parts[@]}"; do
  printf '\n--- %s\n' "$part"
  "soak_$part" || failed+=("$part")
done
((${#failed[@]} == 0)) || die "Failed: ${failed[*]}"
say "Survived: ${parts[*]}"
