#!/usr/bin/env bash
# Boots a bare Debian under systemd-nspawn, and takes the package through its life there: install,
# serve inside the unit's sandbox, reload, crash, upgrade, purge, and install again.
#   sudo tests/package/service.sh              builds the package first
#   sudo tests/package/service.sh smgate_VERSION_ARCH.deb
set -euo pipefail
# shellcheck source=tests/package/root.sh
source "$(dirname "$(readlink -f "$0")")/root.sh"
"$root/tools/setup.sh" service-trial

if (($# == 0)); then
  "$root/tools/package/deb.sh"
  set -- "$root"/build/packages/smgate_*.deb
fi
[[ $1 =~ \+debian([0-9]+)_[^/]*$ ]] || die "$1 is not named as a package for Debian is."
new_root "${BASH_REMATCH[1]}"
cp "$1" "$system/root/old.deb"
# The next release: a later version, whose settings have changed.
dpkg-deb --raw-extract "$1" "$scratch/next"
sed -i '/^Version:/s/$/.1/' "$scratch/next/DEBIAN/control"
echo '# A new line.' >>"$scratch/next/etc/smgate/smgate.toml"
dpkg-deb -Znone --build "$scratch/next" "$system/root/new.deb" >/dev/null

# The trial itself has no network, so the libraries are fetched now.
in_root 'apt-get -qq update
  DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends systemd /root/old.deb
  dpkg --purge smgate && rmdir /var/lib/smgate && userdel smgate' >/dev/null

trial() {
  local settings=/etc/smgate/smgate.toml before status
  shown() { systemctl show smgate --value --property "$1"; }
  is_new() { [[ $(shown ActiveState) == active && $(shown MainPID) != "$before" ]]; }
  cd /root

  dpkg --install old.deb
  expect "installing starts nothing" "$(shown ActiveState) $(ls /var/lib/smgate)" "inactive "
  systemctl enable --now smgate
  status=$(<"/proc/$(shown MainPID)/status")
  expect_in "its own user" "$status" $'Uid:\t'"$(id -u smgate)"$'\t'
  expect_in "a filter on its calls" "$status" $'Seccomp:\t2'
  leave_mail /var/lib/smgate
  smgate account setup-code --data /var/lib/smgate
  smgate serve --check --config $settings

  before=$(shown MainPID)
  systemctl reload smgate
  smgate tenant list --data /var/lib/smgate
  expect "a reload keeps the process" "$(shown MainPID)" "$before"
  kill -KILL "$before"
  await "a restart after a crash" is_new

  smgate backup --config $settings --to /var/backups/smgate
  mv /var/lib/smgate/master.key /etc/smgate/master.key
  chown root: /etc/smgate/master.key
  mkdir -p /etc/systemd/system/smgate.service.d
  printf '[Service]\nLoadCredential=master-key:/etc/smgate/master.key\n' \
    >/etc/systemd/system/smgate.service.d/key.conf
  echo 'master_key = "credential:master-key"' >>$settings
  systemctl daemon-reload

  before=$(shown MainPID)
  dpkg --force-confold --install new.deb
  is_new || fail "The upgrade did not restart the gateway."
  expect_in "an upgrade keeps the settings" "$(cat $settings)" credential:master-key
  cp $settings kept.toml

  dpkg --purge smgate
  expect "a purge stops it" "$(shown ActiveState)" inactive
  [[ ! -e $settings ]] || fail "A purge left the settings."
  dpkg --install new.deb
  cp kept.toml $settings
  systemctl start smgate
  collect_mail "mail from before the crash, the upgrade and the purge"
  systemctl stop smgate
  expect "a clean stop" "$(shown Result)" success
  systemd-analyze security smgate | tail -n 1
  touch /root/passed
}

{
  cat "$root/tests/package/checks.sh"
  declare -f trial
  echo "trap 'journalctl --unit smgate --output cat --no-pager' EXIT; trial"
} >"$system/root/trial.sh"
cat >"$system/etc/systemd/system/trial.service" <<END
[Unit]
SuccessAction=poweroff
FailureAction=poweroff
[Service]
ExecStart=/bin/bash -euo pipefail /root/trial.sh
StandardOutput=file:/root/trial.log
RuntimeMaxSec=15min
END
# With no systemd on this machine, there is nobody to ask for a unit to run in.
unit=()
[[ -d /run/systemd/system ]] || unit=(--keep-unit)
timeout 20m unshare --mount systemd-nspawn --quiet --directory "$system" --boot --private-network \
  --register=no "${unit[@]}" --link-journal=no --console=read-only -- systemd.unit=trial.service \
  &>"$scratch/boot.log" || die "$(<"$scratch/boot.log")"
cat "$system/root/trial.log"
[[ -e $system/root/passed ]] || die "The service failed its trial."
say "=== The service: passed"
