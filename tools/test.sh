#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs the tests. Arguments go to ctest:
#   tools/test.sh -R Envelope
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh"

"$root/tools/setup.sh" build test
build_and_test release "$@"
