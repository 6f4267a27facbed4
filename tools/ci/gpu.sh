#!/usr/bin/env bash
# Builds the GPU plugins with the real nvcc and hipcc, and checks all that can be with no GPU: that
# they load, their machine code, and what their PTX computes. The `gpu` tests cover the rest.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/../common.sh"
cd "$root"

tools/setup.sh build test gpu
cuda=$(pinned_cuda_folder)
PATH=$cuda/bin:$PATH
build="build-gpu"
mkdir -p "$build/ptx"

status=0
CMAKE_GENERATOR=Ninja SMGATE_JOBS=$(job_count) engine/gpu/bench.sh --quick -DSMGATE_WERROR=ON \
  -DSMGATE_NVCC="$cuda/bin/nvcc" 2>&1 | tee "$build/bench.log" || status=$?
if ((status == 77)); then
  for plugin in cuda hip; do
    grep -q "^$plugin: no device" "$build/bench.log" || die "The $plugin plugin did not load."
  done
  say "Skipped: running the kernels on a GPU, since there is none."
elif ((status != 0)); then
  die "engine/gpu/bench.sh failed."
fi

python3 -B tools/ci/gpu_code.py "$build"

say "Running the plugin's PTX on the host test runtime"
cuobjdump --dump-ptx "$build/gpu/kernels.cuda.o" | sed -n '/^\.visible/,/^}/p' |
  python3 -B tests/engine/gpu/ptx_to_cpp.py >"$build/ptx/kernels.cc"
"${CXX:-c++}" -std=c++20 -shared -fPIC -fvisibility=hidden -I. -Itests/engine/gpu/runtime -x c++ \
  "$build/ptx/kernels.cc" engine/gpu/plugin/backend.cu tests/engine/gpu/runtime/runtime.cc \
  -o "$build/ptx/smgate-gpu-ptx.so"
configure release
cmake --build --preset release --parallel "$(job_count)" --target gpu_test
SMGATE_TEST_PLUGINS=$root/$build/ptx build/tests/gpu_test --gtest_filter='GpuPipeline.*'
