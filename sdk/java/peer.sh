#!/usr/bin/env bash
# Runs the Java SDK's driver for tests/interop. check.sh builds it.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/../../tools/common.sh"

target=$root/sdk/java/target
[[ -f $target/test-classes/io/smgate/sdk/Peer.class ]] || die "Run sdk/java/check.sh first."
# Java decodes its arguments and file names by the locale.
LC_ALL=C.UTF-8 exec java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC \
  -cp "$target/classes:$target/test-classes:$target/lib/*" io.smgate.sdk.Peer "$@"
