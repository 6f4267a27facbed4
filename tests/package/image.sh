#!/usr/bin/env bash
# Builds the Dockerfile from the last commit with buildah, on a bare Debian, and runs each target:
#   sudo tests/package/image.sh
#   sudo tests/package/image.sh cpu cuda rocm
set -euo pipefail
# shellcheck source=tests/package/root.sh
source "$(dirname "$(readlink -f "$0")")/root.sh"
"$root/tools/setup.sh" image-trial
(($#)) || set -- cpu

# All its images and containers are in the scratch folder. vfs mounts nothing there.
buildah=(buildah --storage-driver vfs --root "$scratch/images" --runroot "$scratch/run")
buildah() { command "${buildah[@]}" "$@"; }
export BUILDAH_FORMAT=docker BUILDAH_ISOLATION=chroot # Only that format has a health check.

new_root 12
clone_to "$scratch/smgate"
base=$(buildah from scratch)
buildah add --quiet "$base" "$system" / >/dev/null
buildah config "${environment[@]/#/--env=}" --env CCACHE_DIR=/ccache \
  --env PATH=/usr/local/bin:/usr/sbin:/usr/bin "$base"
buildah commit --quiet --rm "$base" bare-debian

# Its arguments are the GPU plugin, the image's health check, and its entry point and command.
trial() {
  local vendor=$1 check=("${@:2:3}") serve=("${@:5}")
  expect "not root" "$(id -u)" 10001
  ! command -v c++ || fail "The image has a compiler."
  cd /tmp
  check_demo
  is_healthy() { "${check[@]}" 2>/dev/null; }
  ! is_healthy || fail "It is healthy with no gateway."
  for step in 'leave_mail /var/lib/smgate' 'collect_mail mail-after-a-restart'; do
    "${serve[@]}" >gateway.log 2>&1 &
    await "health" is_healthy
    await "the gateway" grep -q '^smgate is ready' gateway.log
    $step
    kill $! && wait $!
  done
  [[ $vendor == none ]] || grep -E "$vendor(:0|: no device)" gateway.log ||
    fail "No $vendor plugin: $(cat gateway.log)"
}

declare -A vendors=([cpu]=none [cuda]=cuda [rocm]=hip)
# With vfs each layer is a whole copy, which pays only when targets share them.
layers=false
(($# == 1)) || layers=true
for target; do
  [[ -v vendors[$target] ]] || die "The targets are cpu, cuda and rocm."
  buildah bud --layers="$layers" --pull-never --build-arg BASE=localhost/bare-debian \
    --target "$target" --volume "$ccache_folder:/ccache" --tag "smgate:$target" "$scratch/smgate"
  mapfile -t commands < <(buildah inspect --type image "smgate:$target" | jq --raw-output \
    '.Docker.config | .Healthcheck.Test[1:] + .Entrypoint + .Cmd | .[]')
  container=$(buildah from --pull-never "smgate:$target")
  # A network of its own, since the image's ports are fixed. Invitations carry the host name.
  unshare --net --pid --fork --kill-child --mount-proc \
    bash -c 'ip link set lo up && "$@" || exit' with_loopback \
    "${buildah[@]}" run --hostname localhost "$container" \
    bash -euo pipefail -c "$(cat "$root/tests/package/checks.sh"; declare -f trial); trial \"\$@\"" \
    trial "${vendors[$target]}" "${commands[@]}"
  say "=== The $target image: passed"
done
buildah images
