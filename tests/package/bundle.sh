#!/usr/bin/env bash
# Installs an offline bundle in a bare Debian that has no network, and runs it there:
#   sudo tests/package/bundle.sh              makes one first
#   sudo tests/package/bundle.sh BUNDLE.tar
set -euo pipefail
# shellcheck source=tests/package/root.sh
source "$(dirname "$(readlink -f "$0")")/root.sh"

bundle=${1:-$("$root/tools/package/bundle.sh")}
[[ $bundle =~ \+debian([0-9]+)_[^/]*$ ]] || die "$bundle is not named as a bundle for Debian is."
new_root "${BASH_REMATCH[1]}"
mkdir "$system/media/USB stick"
cp "$bundle" "$bundle.sha256" "$system/media/USB stick"

trial() {
  local data=/var/lib/smgate victim said
  expect "no network" "$(ls /sys/class/net)" lo
  cd "/media/USB stick"
  sha256sum --check ./*.sha256
  tar -xf ./*.tar
  cd ./*_offline
  [[ -f proto/smgate/v1/relay.proto ]] || fail "The protos are missing."
  for package in packages/*.deb; do
    grep -q "$(sha256sum <"$package" | cut -c-64)" bom.cdx.json || fail "The bill omits $package."
  done

  victim=$(echo packages/librocksdb*.deb)
  echo >>"$victim"
  said=$(./install.sh 2>&1) && fail "A damaged bundle was installed."
  expect_in "damage is named" "$said" "$victim: FAILED"
  [[ ! -e /usr/bin/smgate ]] || fail "Part of a damaged bundle was installed."
  truncate --size=-1 "$victim"

  local vendors=()
  for vendor in cuda hip; do
    if compgen -G "packages/smgate-gpu-${vendor}_*" >/dev/null; then vendors+=("$vendor"); fi
  done
  ./install.sh >/tmp/install.log 2>&1 || fail "$(cat /tmp/install.log)"
  cd /tmp
  check_demo
  ((${#vendors[@]} > 0)) || echo "Skipped: the GPU plugins, since this bundle has none."
  "$OLDPWD/install.sh" "${vendors[@]}" >install.log 2>&1 || fail "$(cat install.log)"

  setpriv --reuid smgate --regid smgate --init-groups \
    smgate serve --config /etc/smgate/smgate.toml >gateway.log 2>&1 &
  await "the gateway" grep -q '^smgate is ready' gateway.log
  leave_mail $data
  collect_mail "mail through the packaged settings"
  for vendor in "${vendors[@]}"; do
    grep -qE "$vendor(:0|: no device)" gateway.log || fail "No $vendor plugin: $(cat gateway.log)"
    echo "ok: the $vendor plugin loads"
  done
  kill $! && wait $!
}

in_root --offline "$(cat "$root/tests/package/checks.sh"; declare -f trial); trial"
say "=== The bundle: passed"
