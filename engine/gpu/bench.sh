#!/usr/bin/env bash
# On a GPU host: builds the engine and its plugins, checks each device, and times it. It needs CMake,
# a C++20 compiler, and nvcc or hipcc, and no network. It exits with 77 if there is no device.
#   engine/gpu/bench.sh [--quick] [-DCMAKE_SETTING=VALUE]...
set -euo pipefail
root=$(cd "$(dirname "$(readlink -f "$0")")/../.." && pwd -P)
build=$root/build-gpu

options=()
settings=()
for argument; do
  case $argument in
    --quick) options+=("$argument") ;;
    -D*) settings+=("$argument") ;;
    *) echo "Usage: engine/gpu/bench.sh [--quick] [-DSMGATE_NVCC=PATH] [-DSMGATE_HIPCC=PATH]" >&2 && exit 2 ;;
  esac
done

cmake -S "$root/engine" -B "$build" -DCMAKE_RUNTIME_OUTPUT_DIRECTORY="$build" "${settings[@]}" >&2
cmake --build "$build" --parallel "${SMGATE_JOBS:-$(nproc)}" --target smgate_gpu_labs smgate-gpu-bench >&2
exec "$build/smgate-gpu-bench" "${options[@]}"
