#!/usr/bin/env bash
# Builds the Debian packages into build/packages/, for the release that it runs on:
#   tools/package/deb.sh
#   tools/package/deb.sh cuda hip      also installs those compilers, and packages their plugins
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/../common.sh"
cd "$root"

for vendor; do
  [[ $vendor == cuda || $vendor == hip ]] || die "Usage: tools/package/deb.sh [cuda] [hip]"
done
tools/setup.sh build console package "$@"

settings=()
if [[ " $* " == *" cuda "* ]]; then settings+=("-DSMGATE_NVCC=$(pinned_cuda_folder)/bin/nvcc"); fi
configure release "${settings[@]}"
cmake --build --preset release --parallel "$(job_count)" --target smgate console
[[ -f build/console/index.html ]] || die "The console was not built. Is SMGATE_CONSOLE off?"

rm -rf build/packages
(umask 022 && cpack --config build/CPackConfig.cmake)
rm -rf build/packages/_CPack_Packages
for vendor; do
  compgen -G "build/packages/smgate-gpu-${vendor}_*.deb" >/dev/null ||
    die "The $vendor plugin was not built. Is SMGATE_GPU_PLUGINS off?"
done
