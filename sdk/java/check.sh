#!/usr/bin/env bash
# Builds and lints the Java SDK, and tests it against the gateway at SMGATE_BINARY, which by default
# is build/smgate. Arguments go to Maven, as -Dtest=VectorsTest does.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/../../tools/common.sh"

SMGATE_BINARY=$(realpath -m -- "${SMGATE_BINARY:-$root/build/smgate}")
[[ -x $SMGATE_BINARY ]] || die "There is no gateway at $SMGATE_BINARY. Build it, or set SMGATE_BINARY."
"$root/tools/setup.sh" java test
cd "$root/sdk/java"

# The run is too short to repay the optimising compiler.
export SMGATE_BINARY MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC ${MAVEN_OPTS:-}"
report=$(mvn --batch-mode --no-transfer-progress "$@" package checkstyle:check 2>&1) || die "$report"
javac -J-XX:TieredStopAtLevel=1 --release 8 -Xlint:all,-options -Werror -cp 'target/classes:target/lib/*' \
  -d target/examples examples/*.java
# Surefire's total, unless the arguments skipped the tests.
sed -n '/Tests run:.*Skipped: [0-9]*$/p' <<<"$report"
