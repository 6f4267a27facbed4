#!/usr/bin/env bash
# Makes the offline bundle, for the Debian release that it runs on, and prints its path:
#   tools/package/bundle.sh
#   tools/package/bundle.sh --no-gpu      without the GPU plugins and their compilers
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/../common.sh"
cd "$root"

case $* in
  '') vendors=(cuda hip) ;;
  --no-gpu) vendors=() ;;
  *) die "Usage: tools/package/bundle.sh [--no-gpu]" ;;
esac
tools/setup.sh bundle
tools/package/deb.sh "${vendors[@]}" >&2
umask 022

ours=("$root"/build/packages/smgate_*.deb)
for vendor in "${vendors[@]}"; do ours+=("$root/build/packages/smgate-gpu-$vendor"_*.deb); done
name=$(basename "${ours[0]}" .deb)_offline
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
bundle=$scratch/$name
mkdir -p "$bundle/packages" "$scratch"/{lists,archives}/partial

say "Fetching all that the packages depend on"
# With an empty record of what is installed, apt takes nothing for granted.
apt=(apt-get -qq -o Dir::State::status=/dev/null -o "Dir::State::lists=$scratch/lists"
  -o "Dir::Cache=$scratch" -o "Dir::Cache::archives=$scratch/archives" -o Debug::NoLocking=true
  -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update >&2 || say "Going on with the package lists that there are."
"${apt[@]}" install --download-only --no-install-recommends "${ours[@]}" >&2
for package in "$scratch"/archives/*.deb "${ours[@]}"; do
  # An epoch's %3a does not survive every file system and URL on the way to a site.
  file=${package##*/}
  cp "$package" "$bundle/packages/${file/_*%3a/_}"
done
(cd "$bundle/packages" && apt-ftparchive packages . >"$scratch/Packages" && mv "$scratch/Packages" .)

cp tools/package/install.sh docs/install.md "$bundle"
find proto -name '*.proto' -exec cp --parents --target-directory "$bundle" {} +
python3 -B tools/package/bom.py --build build --packages "$bundle/packages" \
  --cuda "$(pinned_cuda_folder)" >"$bundle/bom.cdx.json"
(cd "$bundle" && find . -type f -printf '%P\0' | sort -z | xargs -0 sha256sum) >"$scratch/SHA256SUMS"
mv "$scratch/SHA256SUMS" "$bundle"

cd build/packages
tar --create --file "$name.tar" --sort=name --owner=0 --group=0 --numeric-owner -C "$scratch" "$name"
sha256sum "$name.tar" >"$name.tar.sha256"
echo "$PWD/$name.tar"
