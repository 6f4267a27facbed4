#!/usr/bin/env bash
# Installs the release build in a scratch folder and uses it there, as an operator and a programmer
# would, and then looks inside the Debian packages. tests/package/ has the trials that need root.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/../common.sh"
# shellcheck source=tests/package/checks.sh
source "$root/tests/package/checks.sh"

"$root/tools/setup.sh" package-test
"$root/tools/package/deb.sh"

scratch=$(mktemp -d)
gateway=
leave() {
  if [[ -n $gateway ]]; then kill "$gateway" && wait "$gateway"; fi || true
  rm -rf "$scratch"
}
trap leave EXIT
cd "$scratch"
prefix=$(pwd -P)/prefix
PATH=$prefix/bin:$PATH

check_install() {
  local settings=$prefix/etc/smgate/smgate.toml unit=$prefix/lib/systemd/system/smgate.service
  local remarks
  cmake --install "$root/build" --prefix "$prefix" >/dev/null
  echo "# The operator's." >>"$settings"
  cmake --install "$root/build" --prefix "$prefix" >/dev/null
  expect_in "installing again keeps the settings" "$(cat "$settings")" "# The operator's."
  expect_in "the unit names this prefix" "$(cat "$unit")" \
    "ExecStart=$prefix/bin/smgate serve --config $settings"
  ! grep -rlF "$root/" "$prefix"/lib/{cmake,systemd} || fail "Those files name the checkout."
  check_demo

  # It also reads this machine's own units, and may remark on those.
  remarks=$(systemd-analyze verify "$unit" 2>&1) || fail "$remarks"
  expect "systemd takes the unit" "$(grep smgate <<<"$remarks" || true)" ""
  systemd-analyze security --offline=true --threshold=20 "$unit" | tail -n 1
}

check_serving() {
  smgate serve --config "$prefix/etc/smgate/smgate.toml" --data data \
    --listen 127.0.0.1:0 --admin-listen 127.0.0.1:0 >gateway.log 2>&1 &
  gateway=$!
  await "the gateway" grep -q '^smgate is ready' gateway.log
  [[ $(<gateway.log) =~ \(admin\ (127\.0\.0\.1:[0-9]+) ]] || fail "$(<gateway.log)"
  curl --fail --silent --show-error --insecure --noproxy '*' "https://${BASH_REMATCH[1]}/" |
    cmp - "$prefix/share/smgate/console/index.html" || fail "It does not serve its console."
  grep -qE "(cuda|hip):| in $prefix/lib/smgate" gateway.log ||
    fail "It did not look for plugins in lib/smgate: $(<gateway.log)"
  leave_mail data >/dev/null
  collect_mail "mail through the installed gateway"
}

# build_consumer PART [CMAKE ARGUMENT...]
build_consumer() {
  cmake -S "$root/tests/package/consumer" -B "$1" -G Ninja --log-level=WARNING --no-warn-unused-cli \
    -DCMAKE_PREFIX_PATH="$prefix" -DPART="$1" "${@:2}"
  cmake --build "$1"
}

check_find_package() {
  build_consumer engine -DCMAKE_DISABLE_FIND_PACKAGE_{Protobuf,absl,gRPC}=ON
  # GB/T 32905, example 1.
  expect "a program on the engine alone" "$(engine/engine)" \
    66c7f0f462eeedd9d1f2d46bdc10e4e24167c4875cf2f7a2297da02b8f4ba8e0
  build_consumer sdk
  sdk/sdk carol "$(smgate user add acme carol --data data)"
  expect "a program on the SDK" "$(smgate recv --as bob --count 1 --timeout 120 --raw)" \
    "From the installed SDK"
}

# What bash offers at the end of the line.
offered() (
  # shellcheck source=configs/completion/smgate.bash
  source "$prefix/share/bash-completion/completions/smgate"
  # shellcheck disable=SC2317  # The real one works only at a prompt.
  compopt() { COMPREPLY=("<$2>"); }
  COMP_LINE=$1 COMP_POINT=${#1} _smgate smgate
  echo "${COMPREPLY[*]}"
)

check_completion() {
  while IFS='|' read -r line wanted; do
    expect "completing '$line'" "$(offered "$line")" "$wanted"
  done <<'END'
smgate tena|tenant
smgate tenant token r|revoke
smgate tenant create acme --no-g|--no-gateway-custody
smgate tenant create |
smgate load --custody |device gateway
smgate load --json --custody=g|gateway
smgate load --users |
smgate serve --listen 0.0.0.0:1 --con|--config
smgate serve --config |<default>
smgate serve --data my\ fol|<dirnames>
smgate user import --data user acme |<default>
smgate sm3 a b |<default>
smgate enroll |<dirnames>
smgate enrol alice |
END
}

check_packages() {
  local package contents depends
  package=$(echo "$root"/build/packages/smgate_*.deb)
  contents=$(dpkg-deb --contents "$package")
  for file in etc/smgate/smgate.toml usr/{bin/smgate,lib/systemd/system/smgate.service} \
    usr/share/{bash-completion/completions/smgate,zsh/vendor-completions/_smgate} \
    usr/share/smgate/{alerts.yml,console/index.html,proto/smgate/v1/relay.proto} \
    usr/share/doc/smgate/{configs/smgate.toml,docs/operations.md}; do
    grep -q " \./$file$" <<<"$contents" || fail "The package has no /$file."
  done
  expect "all is root's, and only root's to write" \
    "$(grep -vE '^[-d]r[-w][-x]r-[-x]r-[-x] root/root ' <<<"$contents" || true)" ""
  expect "the settings are a conffile" "$(dpkg-deb --info "$package" conffiles)" /etc/smgate/smgate.toml
  expect_in "the packaged unit" \
    "$(dpkg-deb --fsys-tarfile "$package" | tar -xO ./usr/lib/systemd/system/smgate.service)" \
    "ExecStart=/usr/bin/smgate serve --config /etc/smgate/smgate.toml"
  depends=$(dpkg-deb --field "$package" Depends)
  expect_in "it depends on its libraries" "$depends" librocksdb
  [[ $depends != *-dev* && $depends != *hip* ]] || fail "It depends on too much: $depends"
  expect_in "the development package" \
    "$(dpkg-deb --contents "$root"/build/packages/libsmgate-dev_*.deb)" smgate-config.cmake
}

check_install
check_serving
check_find_package
check_completion
check_packages
