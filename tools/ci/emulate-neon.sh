#!/usr/bin/env bash
# Cross-builds the engine for 64-bit ARM, and checks every code path under QEMU.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/../common.sh"

"$root/tools/setup.sh" build neon
build=$root/build-neon
cmake -S "$root/engine" -B "$build" -G Ninja --log-level=WARNING -DSMGATE_WERROR=ON \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_EXE_LINKER_FLAGS=-static
cmake --build "$build" --parallel "$(job_count)"

# The Cortex-A72 has NEON, AES and PMULL, and nothing newer for a kernel to lean on by accident.
qemu-aarch64 -cpu cortex-a72 "$build/smgate-engine-check" "$root/tests/vectors" |
  tee "$build/check.log"
grep -q 'SM3 neon, SM4-GCM neon+aes' "$build/check.log" || die "The NEON kernels did not run."
