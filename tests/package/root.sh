# shellcheck shell=bash
# Bare Debian roots for the trials in this folder. Source it, as root.

# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../../tools/common.sh"

((EUID == 0)) || die "Run this as root: it makes a Debian system in a folder."
"$root/tools/setup.sh" trials

# A trial gets the caches of compiled code, which are keyed by content, and nothing else.
ccache_folder=${CCACHE_DIR:-$HOME/.cache/ccache}
go_cache_folder=${GOCACHE:-$HOME/.cache/go-build}
mkdir -p "$cache/roots" "$ccache_folder" "$go_cache_folder"

# Without these, pip and npm would ignore the authorities that new_root copies.
environment=(PIP_CERT=/etc/ssl/certs/ca-certificates.crt
  NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt)
for name in SMGATE_JOBS SMGATE_WERROR; do
  [[ ! -v $name ]] || environment+=("$name=${!name}")
done

scratch=$(mktemp -d "$cache/roots/trial.XXXXXX")
system=$scratch/system
leave() {
  if (($? != 0)); then
    say "The trial failed. What it made is in $scratch, for you to look at and remove."
  elif grep -qF " $scratch/" /proc/mounts; then
    say "Something is mounted in $scratch, so it is left."
  else
    rm -rf --one-file-system "$scratch"
  fi
}
trap leave EXIT

# new_root 12|13: makes $system a minimal Debian that reaches the network as this machine does.
new_root() {
  local -A suites=([12]=bookworm [13]=trixie)
  [[ -v suites[$1] ]] || die "There are roots for Debian 12 and 13, not for '$1'."
  local bare=$cache/roots/debian-$1
  if [[ ! -d $bare ]]; then
    say "Making a bare Debian $1, in $bare"
    unshare --mount debootstrap --variant=minbase "${suites[$1]}" "$scratch/bare" >/dev/null
    # Security updates, from beside the mirror that debootstrap chose.
    sed -i -E 'p; s/^deb (\S+) (\S+)/deb \1-security \2-security/' "$scratch/bare/etc/apt/sources.list"
    rm -f "$scratch"/bare/var/cache/apt/archives/*.deb "$scratch"/bare/var/lib/apt/lists/*_*
    mv -T "$scratch/bare" "$bare"
  fi
  cp -a "$bare" "$system"
  # ccache keys on the locale, so a root that can share this machine's objects gets that too.
  if grep -qx "VERSION_ID=\"$1\"" /etc/os-release; then environment+=(${LANG:+"LANG=$LANG"}); fi
  cp -L /etc/resolv.conf /etc/hosts "$system/etc"
  if [[ -d /usr/local/share/ca-certificates ]]; then
    cp -rL /usr/local/share/ca-certificates "$system/usr/local/share"
  fi
}

# in_root [--offline] SCRIPT: runs it in $system. Its mounts, and what it leaves running, end with it.
in_root() {
  local network=()
  if [[ $1 == --offline ]]; then
    network=(--net)
    shift
  fi
  mkdir -p "$system"/root/.cache/{ccache,go-build}
  # shellcheck disable=SC2016  # The inner shell expands them.
  offline=${#network[@]} system=$system ccache=$ccache_folder go_cache=$go_cache_folder \
    unshare --mount --pid --fork --kill-child "${network[@]}" bash -ec '
      ((offline == 0)) || ip link set lo up
      mount --bind "$system" "$system"
      mount -t proc proc "$system/proc"
      mount -t sysfs -o ro sysfs "$system/sys"
      mount -t tmpfs tmpfs "$system/dev/shm"
      mount -t devpts -o newinstance,ptmxmode=666 devpts "$system/dev/pts"
      mount --bind "$ccache" "$system/root/.cache/ccache"
      mount --bind "$go_cache" "$system/root/.cache/go-build"
      # Not exec: as the first process, this shell reaps orphans.
      chroot "$system" env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin "$@" || exit' \
    in_root "${environment[@]}" bash -euo pipefail -c "$1"
}

# clone_to FOLDER: the last commit, as a user would get it.
clone_to() {
  git clone --quiet "file://$root" "$1"
  say "Trying commit $(git -C "$1" log -1 --format='%h: %s')"
}
