#!/usr/bin/env bash
# Installs or upgrades smgate from the offline bundle that this script is in. It uses no network,
# and adds only the packages that this machine lacks.
#   sudo ./install.sh [cuda] [hip]      with those GPU plugins
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")"

die() {
  printf '%s\n' "$*" >&2
  exit 1
}

for vendor; do
  [[ $vendor == cuda || $vendor == hip ]] || die "Usage: sudo ./install.sh [cuda] [hip]"
done
((EUID == 0)) || die "Run this as root."
sha256sum --check --quiet --strict SHA256SUMS ||
  die "The bundle is damaged, so nothing was installed. Copy it again."

gateway=(packages/smgate_*.deb)
version=$(dpkg-deb --field "${gateway[0]}" Version)
made_for="${version##*+} $(dpkg-deb --field "${gateway[0]}" Architecture)"
# shellcheck source=/dev/null
here="$(source /etc/os-release && echo "$ID${VERSION_ID:-}") $(dpkg --print-architecture)"
[[ $made_for == "$here" ]] || die "The bundle is for $made_for, and this machine is $here."

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

if is_installed smgate; then
  present=$(dpkg-query -W -f '${Version}' smgate)
  dpkg --compare-versions "$present" le "$version" ||
    die "smgate $present is installed, which is newer than this bundle's $version."
fi

# A plugin belongs to its release, so one that is installed is upgraded too.
wanted=("smgate=$version")
for vendor in cuda hip; do
  [[ " $* " == *" $vendor "* ]] || is_installed "smgate-gpu-$vendor" || continue
  compgen -G "packages/smgate-gpu-${vendor}_*.deb" >/dev/null ||
    die "This bundle has no $vendor plugin."
  wanted+=("smgate-gpu-$vendor=$version")
done

# apt sees this folder as its only source, and its own sources and lists are left as they are. The
# link is for a path with spaces, which a source cannot have.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch"/{lists/partial,sources.list.d}
ln -s "$PWD/packages" "$scratch/packages"
echo "deb [trusted=yes] file:$scratch/packages ./" >"$scratch/sources.list"
apt=(apt-get -o "Dir::Etc::sourcelist=$scratch/sources.list"
  -o "Dir::Etc::sourceparts=$scratch/sources.list.d" -o "Dir::State::lists=$scratch/lists"
  -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o APT::Sandbox::User=root)
"${apt[@]}" -qq update
DEBIAN_FRONTEND=noninteractive "${apt[@]}" -q install --yes --no-install-recommends --no-remove \
  -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "${wanted[@]}"
