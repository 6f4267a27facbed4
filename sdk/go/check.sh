#!/usr/bin/env bash
# Lints the Go SDK, and tests it against the gateway in SMGATE_BINARY, by default build/smgate.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/../../tools/common.sh"

SMGATE_BINARY=$(realpath -m "${SMGATE_BINARY:-$root/build/smgate}")
export SMGATE_BINARY
[[ -x $SMGATE_BINARY ]] || die "There is no gateway at $SMGATE_BINARY. Build it, or name it in SMGATE_BINARY."
"$root/tools/setup.sh" go
use_recent_go
cd "$root/sdk/go"

unformatted=$(gofmt -l .)
[[ -z $unformatted ]] || die "Run gofmt -w on: $unformatted"
go mod tidy -diff
./generate.sh --check
go vet ./...
go run honnef.co/go/tools/cmd/staticcheck@v0.7.0 ./...
# Go's cache of results knows nothing of the gateway. Most of a test is waiting, so more run than there are cores.
go test -count=1 -vet=off -parallel=4 -timeout=5m ./...
