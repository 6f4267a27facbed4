#!/usr/bin/env bash
# Lints and builds the console, and tests it in Chromium against the gateway in SMGATE_BINARY, by
# default build/smgate. Arguments go to Playwright:
#   admin-ui/check.sh --grep tenant
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/../tools/common.sh"

SMGATE_BINARY=$(realpath -m "${SMGATE_BINARY:-$root/build/smgate}")
export SMGATE_BINARY
[[ -x $SMGATE_BINARY ]] || die "There is no gateway at $SMGATE_BINARY. Build it, or name it in SMGATE_BINARY."
"$root/tools/setup.sh" console
[[ -n ${SMGATE_CHROMIUM:-} ]] || "$root/tools/setup.sh" browser
cd "$root/admin-ui"

[[ node_modules/.package-lock.json -nt package-lock.json ]] ||
  npm ci --include=dev --prefer-offline --loglevel=error
# The build comes first, since it generates the API's types.
npm run --silent build
npm run --silent lint
npm run --silent test -- "$@"
