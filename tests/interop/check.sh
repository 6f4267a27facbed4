#!/usr/bin/env bash
# Tests the three SDKs against each other, and runs the examples of docs/integration.md. It needs
# the C++ built and sdk/java/check.sh run. Arguments go to unittest, as in -k rotations.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/../../tools/common.sh"

SMGATE_BINARY=$(realpath -m "${SMGATE_BINARY:-$root/build/smgate}")
for program in "$SMGATE_BINARY" "$(dirname "$SMGATE_BINARY")"/tests/{sdk_peer,kvrocks_servers}; do
  [[ -x $program ]] || die "There is no $program. Run tools/test.sh first."
done
"$root/tools/setup.sh" go java examples
# Debian has no Kvrocks. Without one its test is skipped, or fails if this is set, as it is in CI.
if "$root/tools/setup.sh" cluster; then export SMGATE_REQUIRE_KVROCKS=1; fi
use_recent_go

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
go build -C "$root/sdk/go" -o "$scratch/peer" ./internal/peer

export SMGATE_BINARY SMGATE_GO_PEER=$scratch/peer PATH=$cache/examples/bin:$PATH
python3 -B -m unittest discover --verbose -s "$root/tests/interop" -p '*_test.py' "$@"
