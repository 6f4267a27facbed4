#!/usr/bin/env bash
# Fuzzes the parsers of formats/ under ASan and UBSan, each for some seconds:
#   tools/ci/fuzz.sh [SECONDS [TARGET...]]
# Each corpus grows in build-fuzz/corpus, and an input that fails is left in build-fuzz.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/../common.sh"
cd "$root"
tools/setup.sh build test sanitizers

seconds=${1:-5}
[[ $seconds =~ ^[1-9][0-9]*$ ]] || die "Usage: tools/ci/fuzz.sh [SECONDS [TARGET...]]"
targets=("${@:2}")

# The engine parses nothing and is slow to compile, so an ordinary build's serves.
build='build-dev'
if [[ ! -f $build/build.ninja ]]; then
  build=build
  configure release
fi
cmake --build $build --target smgate_engine --parallel "$(job_count)" >&2

mkdir -p build-fuzz
printf '#include "%s"\n' base/*.cc formats/*.cc formats/internal/*.cc tests/formats/fuzz/targets.cc \
  >build-fuzz/all.cc
clang++-22 -std=c++20 -I. -O0 -gline-tables-only -D_GLIBCXX_ASSERTIONS \
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
  build-fuzz/all.cc $build/engine/libsmgate_engine.a -lcrypto -o build-fuzz/fuzz
python3 -B tests/formats/fuzz/seeds.py build-fuzz/corpus
((${#targets[@]} > 0)) || mapfile -t targets < <(ls build-fuzz/corpus)

for target in "${targets[@]}"; do
  log=build-fuzz/$target.log
  SMGATE_FUZZ_TARGET=$target build-fuzz/fuzz "build-fuzz/corpus/$target" -max_total_time="$seconds" \
    -timeout=20 -artifact_prefix="build-fuzz/$target-" &>"$log" || die "$(tail -n 60 "$log")"
  say "$target: $(grep DONE "$log")"
done
