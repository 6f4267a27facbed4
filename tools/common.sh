# shellcheck shell=bash
# What the scripts share. Source it.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd -P)
# Outside the checkout, so that every clone shares it.
cache=${SMGATE_CACHE:-${XDG_CACHE_HOME:-${HOME:-$(getent passwd "$UID" | cut -d: -f6)}/.cache}/smgate}
# shellcheck disable=SC2034  # For the scripts that source this one.
linters=$cache/linters

# Standard output belongs to the program that a script runs.
say() { printf '%s\n' "$*" >&2; }

die() {
  say "$*"
  exit 1
}

# One job a core, but no more than memory allows: a gRPC source takes up to 1.5 GiB to compile.
job_count() {
  if [[ -n ${SMGATE_JOBS:-} ]]; then
    echo "$SMGATE_JOBS"
    return
  fi
  local bytes limit file jobs
  bytes=$(($(awk '/^MemAvailable:/ { print $2 }' /proc/meminfo) * 1024))
  # A container's limit, which /proc/meminfo does not show.
  for file in /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do
    limit=$(cat "$file" 2>/dev/null) || continue
    if [[ $limit != max ]] && ((limit < bytes)); then bytes=$limit; fi
  done
  jobs=$((bytes / (1536 << 20)))
  if ((jobs > $(nproc))); then jobs=$(nproc); fi
  echo $((jobs > 1 ? jobs : 1))
}

# gmsm needs a newer Go than Debian 12's, which can fetch one as the module that Go publishes.
use_recent_go() {
  local release=go1.25.0 module
  printf '%s\n' "$release" "$(go env GOVERSION)" | sort --version-sort --check=quiet && return
  if [[ ! -x $cache/$release/bin/go ]]; then
    say "Installing $release, into $cache"
    module=golang.org/toolchain@v0.0.1-$release.linux-$(go env GOARCH)
    mkdir -p "$cache"
    (cd "$cache" && go mod download "$module")
    cp -rT --no-preserve=mode "$(go env GOMODCACHE)/$module" "$cache/$release"
    chmod -R +x "$cache/$release"/{pkg/tool,bin}
  fi
  export GOROOT=$cache/$release PATH=$cache/$release/bin:$PATH
}

# Where `tools/setup.sh cuda` puts NVIDIA's toolkit.
pinned_cuda_folder() { echo "$cache"/cuda/lib/python*/site-packages/nvidia/cu13; }

# configure PRESET [CMAKE ARGUMENT...]
configure() {
  cmake -S "$root" --preset "$@" --log-level=WARNING \
    ${SMGATE_WERROR:+"-DSMGATE_WERROR=$SMGATE_WERROR"} >&2
}

# build_preset PRESET
build_preset() (
  cd "$root" && configure "$1" && cmake --build --preset "$1" --parallel "$(job_count)"
)

# test_preset PRESET [CTEST ARGUMENT...]
test_preset() (cd "$root" && ctest --parallel "$(job_count)" --preset "$@")

# build_and_test PRESET [CTEST ARGUMENT...]
build_and_test() { build_preset "$1" && test_preset "$@"; }
