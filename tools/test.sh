#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs the tests. Other arguments go to ctest:
#   tools/test.sh -R Envelope
#   tools/test.sh --all          also Kvrocks, the console, the Java and Go SDKs, and tests across SDKs
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh"
cd "$root"

suites=()
ctest_arguments=()
for argument; do
  if [[ $argument == --all ]]; then
    suites=(admin-ui sdk/java sdk/go tests/interop)
  else
    ctest_arguments+=("$argument")
  fi
done

tools/setup.sh build test console
build_preset release

# A failed suite does not stop the rest, so one run shows all that is wrong.
failed=()
# Debian has no Kvrocks. Without one its tests are skipped, or fail if this is set, as it is in CI.
if ((${#suites[@]} > 0)) && tools/setup.sh cluster; then export SMGATE_REQUIRE_KVROCKS=1; fi
test_preset release "${ctest_arguments[@]}" || failed+=(ctest)
for suite in "${suites[@]}"; do
  printf '\n--- %s\n' "$suite"
  "$suite/check.sh" || failed+=("$suite")
done
if ((${#suites[@]} > 0)) && [[ -z ${SMGATE_REQUIRE_KVROCKS:-} ]]; then
  say "Skipped: the tests that need Kvrocks. tools/setup.sh cluster says how to get it."
fi
((${#failed[@]} == 0)) || die "Tests failed: ${failed[*]}"
