#!/usr/bin/env bash
# Writes smgatev1/ from the .proto files. With --check, fails if it is out of date instead.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/../../tools/common.sh"

[[ $* == "" || $* == --check ]] || die "Usage: sdk/go/generate.sh [--check]"
"$root/tools/setup.sh" go
use_recent_go
cd "$root/sdk/go"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
GOBIN=$scratch go install tool # The two plugins, at the versions in go.mod.
PATH=$scratch:$PATH protoc --proto_path="$root/proto" "$root"/proto/smgate/v1/*.proto \
  --go_out=module=smgate/sdk/go:"$scratch" --go-grpc_out=module=smgate/sdk/go:"$scratch"

if (($# == 0)); then
  rm -rf smgatev1
  mv "$scratch/smgatev1" .
else
  # Each system has its own version of protoc, which shows only in a comment.
  diff --recursive --brief --ignore-matching-lines='^//.*protoc  *v[0-9]' "$scratch/smgatev1" smgatev1 >&2 ||
    die "The Go stubs are out of date. Run sdk/go/generate.sh, and commit the result."
fi
