#!/usr/bin/env bash
# Installs what the named groups need and this machine lacks. Silent if nothing is missing.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/common.sh"

# Each entry is a Debian 12 package, then `=` and how to recognise its like on another system: a
# command, a header or a file. An entry with no `=` is one that other systems can do without.
declare -A groups=(
  [build]="
    g++=c++ cmake=cmake ninja-build=ninja pkg-config=pkg-config ccache mold libjemalloc-dev
    protobuf-compiler=protoc protobuf-compiler-grpc=grpc_cpp_plugin
    libprotobuf-dev=google/protobuf/message.h libgrpc++-dev=grpcpp/grpcpp.h
    librocksdb-dev=rocksdb/db.h libspdlog-dev=spdlog/spdlog.h libssl-dev=openssl/ssl.h
    libcli11-dev=CLI/CLI.hpp libtomlplusplus-dev=toml++/toml.h nlohmann-json3-dev=nlohmann/json.hpp
    libboost1.81-dev=boost/beast.hpp libargon2-dev=argon2.h prometheus-cpp-dev=prometheus/registry.h
    libhiredis-dev=hiredis/hiredis.h libp11-kit-dev=p11-kit-1/p11-kit/pkcs11.h
    libisal-dev=isa-l/crc.h
    libbenchmark-dev=benchmark/benchmark.h libgcrypt20-dev=gcrypt.h
    libgtest-dev=gtest/gtest.h libgmock-dev=gmock/gmock.h"
  [test]="valgrind=valgrind python3=python3 openssl=openssl softhsm2=softhsm2-util"
  [lint]="
    git=git clang-format-19=clang-format-19 clang-tidy-22=clang-tidy-22 clang-22=clang++-22
    clang-tools-22=clang-scan-deps-22 shellcheck=shellcheck python3=python3 python3-venv ca-certificates"
  [console]="nodejs=node npm=npm protobuf-compiler=protoc ca-certificates"
  [browser]="chromium=chromium"
  [alerts]="ca-certificates"
  [cluster]="redis-tools ca-certificates"
  [go]="golang-go=go protobuf-compiler=protoc ca-certificates"
  [java]="default-jdk-headless=javac maven=mvn ca-certificates"
  [examples]="jq=jq python3=python3 python3-venv golang-go=go ca-certificates"
  [sanitizers]="clang-22=clang++-22 libclang-rt-22-dev llvm-22"
  [peers]="
    default-jdk-headless=javac libbcprov-java=/usr/share/java/bcprov.jar
    libbcpkix-java=/usr/share/java/bcpkix.jar libbcutil-java=/usr/share/java/bcutil.jar"
  [bench]="python3=python3 python3-venv linux-perf=perf"
  [gpu]="
    hipcc=hipcc libamdhip64-dev rocm-device-libs llvm-15=llvm-objdump-15 python3=python3
    python3-venv ca-certificates"
  [cuda]="python3=python3 python3-venv ca-certificates"
  [hip]="hipcc=hipcc libamdhip64-dev rocm-device-libs"
  [package]="dpkg-dev=dpkg-shlibdeps file=file"
  [package-test]="systemd=systemd-analyze curl=curl"
  [bundle]="apt-utils=apt-ftparchive python3=python3"
  [trials]="debootstrap=debootstrap git=git iproute2=ip"
  [image-trial]="buildah=buildah jq=jq"
  [service-trial]="systemd-container=systemd-nspawn"
  [neon]="g++-aarch64-linux-gnu=aarch64-linux-gnu-g++ qemu-user=qemu-aarch64"
  [bochs]="
    bochs=bochs bochs-term bochsbios=/usr/share/bochs/BIOS-bochs-latest
    vgabios=/usr/share/vgabios/vgabios.bin isolinux=/usr/lib/ISOLINUX/isolinux.bin
    syslinux-common=/usr/lib/syslinux/modules/bios/ldlinux.c32 xorriso=xorriso cpio=cpio"
)
# What Debian 13 has in place of these.
declare -A in_debian_13=(
  [libboost1.81-dev]=libboost1.83-dev [llvm-15]=llvm-17 [rocm-device-libs]=rocm-device-libs-17
)
# The lint group also has these, from PyPI. buf-bin is Buf's own release binary.
pinned_linters=(buf-bin==1.75.0 mypy==2.5.0 ruff==0.17.8)
# The examples group has these.
pinned_grpc=(grpcio==1.85.1 grpcio-tools==1.85.1)
pinned_grpcurl=1.9.3
# The cluster group has this.
pinned_kvrocks=2.14.0
# The gpu and cuda groups have these, which are NVIDIA's own.
pinned_cuda=('cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]==13.0.3.0'
  nvidia-cuda-cuobjdump==13.2.86 nvidia-cuda-nvdisasm==13.2.86)

usage() {
  cat <<END
Usage: tools/setup.sh [GROUP...]     by default, build and test

  build   compiler and libraries       go      the Go toolchain
  test    what the tests run           neon    ARM cross-compiler and QEMU
  lint    formatters and linters       bochs   Bochs, and a kernel at $cache/vmlinuz
  bench   what tools/bench.sh runs     java    a JDK and Maven
  gpu     hipcc, and nvcc in $cache/cuda; hip and cuda are one each
  package, bundle   what builds the Debian packages, and the offline bundle
  package-test, trials, image-trial, service-trial   what tests them
  examples  jq; and grpcurl and a Python with gRPC, in $cache/examples/bin
  console Node.js and npm              browser Chromium, for the console's tests
  cluster Kvrocks and Sentinel, in $cache/cluster/bin
  alerts  promtool, in $cache
  sanitizers  Clang, with libFuzzer    peers   a JDK and Bouncy Castle
END
}

# shellcheck source=/dev/null
debian_release() (
  if [[ -r /etc/os-release ]]; then source /etc/os-release; fi
  if [[ ${ID:-} == debian ]]; then echo "${VERSION_ID:-}"; fi
)

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]; }

is_found() {
  case $1 in
    /*) [[ -e $1 ]] ;;
    *.h | *.hpp)
      printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" |
        "${CXX:-c++}" -E -x c++ - &>/dev/null
      ;;
    c++) command -v "${CXX:-c++}" >/dev/null ;;
    *) command -v "$1" >/dev/null ;;
  esac
}

is_present() {
  local package=${1%%=*}
  # Go, Java and Node.js are often installed by hand, and those on the PATH are the ones that will run.
  if [[ $system == debian && ! $package =~ ^(golang-go|default-jdk-headless|maven|nodejs|npm)$ ]]; then
    is_installed "$package"
  else
    [[ $1 != *=* ]] || is_found "${1#*=}"
  fi
}

apt_get() {
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 "$@"
}

# One unreachable source should not stop an install that the others can serve.
update_lists() { apt_get update || say "Going on with the package lists that there are."; }

install_packages() {
  if [[ $system != debian ]]; then
    say "This is not Debian 12 or 13, so nothing is installed for you. Install your system's"
    say "equivalents of these Debian packages, and run this again:"
    printf '  %s\n' "$@" >&2
    exit 1
  fi
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    say "Packages are missing, and there is no sudo to install them with. As root, run:"
    die "  apt-get update && apt-get install --no-install-recommends $*"
  fi
  say "Installing with apt-get: $*"
  update_lists
  apt_get install -y --no-install-recommends "$@"
}

# install_from_pypi FOLDER REQUIREMENT...
install_from_pypi() {
  local folder=$1
  shift
  [[ $(cat "$folder/pinned" 2>/dev/null) != "$*" ]] ||
    ! "$folder/bin/python" -c '' 2>/dev/null || return 0
  say "Installing with pip, into $folder: $*"
  python3 -m venv --clear "$folder"
  "$folder/bin/pip" install --quiet --disable-pip-version-check "$@"
  echo "$*" >"$folder/pinned"
}

# Compiling it takes minutes, so conda-forge's build comes first where there is a micromamba.
install_grpcurl() {
  local folder=$cache/grpcurl-$pinned_grpcurl
  if [[ ! -x $folder/bin/grpcurl ]]; then
    say "Installing grpcurl $pinned_grpcurl, into $folder"
    if ! command -v micromamba >/dev/null ||
      ! micromamba create --quiet --yes --prefix "$folder" -c conda-forge "grpcurl=$pinned_grpcurl"; then
      use_recent_go
      GOBIN=$folder/bin go install "github.com/fullstorydev/grpcurl/cmd/grpcurl@v$pinned_grpcurl"
    fi
  fi
  ln -sf "$folder/bin/grpcurl" "$cache/examples/bin/"
}

# Debian has no Kvrocks. Its redis-sentinel would start a service, and is only another name for a
# program in redis-tools.
install_cluster() {
  local folder=$cache/kvrocks-$pinned_kvrocks bin=$cache/cluster/bin kvrocks sentinel
  if [[ ! -x $folder/bin/kvrocks ]] && command -v micromamba >/dev/null; then
    say "Installing Kvrocks $pinned_kvrocks, into $folder"
    micromamba create --quiet --yes --prefix "$folder" -c conda-forge "kvrocks=$pinned_kvrocks" ||
      say "That failed. Looking for one on the PATH."
  fi
  kvrocks=$(PATH=$folder/bin:$PATH command -v kvrocks) ||
    die "Put Apache Kvrocks $pinned_kvrocks or later on the PATH, or micromamba to install it with."
  sentinel=$(command -v redis-sentinel || command -v redis-check-rdb) ||
    die "Put redis-sentinel on the PATH."
  mkdir -p "$bin"
  [[ $kvrocks -ef $bin/kvrocks ]] || ln -sf "$kvrocks" "$bin/kvrocks"
  [[ $sentinel -ef $bin/redis-sentinel ]] || ln -sf "$sentinel" "$bin/redis-sentinel"
}

# unpack PACKAGE MEMBER FILE, for a package that would start a service or change how this machine
# boots if it were installed.
unpack() (
  say "Unpacking Debian's $1, to $3"
  mkdir -p "$(dirname "$3")"
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch"
  apt-get -q download "$1"
  dpkg-deb --fsys-tarfile ./*.deb | tar -xO --wildcards "$2" >"$3.part"
  chmod +x "$3.part"
  mv "$3.part" "$3"
)

fetch_kernel() {
  [[ ! -s $cache/vmlinuz ]] || return 0
  [[ $system == debian ]] || die "Put an x86-64 Linux kernel image at $cache/vmlinuz."
  update_lists
  unpack "$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2 }')" \
    './boot/vmlinuz-*' "$cache/vmlinuz"
}

fetch_promtool() {
  if PATH=$PATH:$cache command -v promtool >/dev/null; then return; fi
  [[ $system == debian ]] || die "Install Prometheus' promtool."
  update_lists
  # Debian 13 has it in a package of its own.
  unpack "$([[ $release == 12 ]] && echo prometheus || echo promtool)" ./usr/bin/promtool \
    "$cache/promtool"
}

if [[ ${1:-} == -h || ${1:-} == --help ]]; then
  usage
  exit
fi
(($#)) || set -- build test
# The caller's input and output are not the installers' to use.
exec </dev/null >&2

release=$(debian_release)
system=other
if [[ $release == 1[23] ]]; then system=debian; fi
missing=()
for group; do
  [[ -v groups[$group] ]] || die "There is no group '$group'."$'\n'"$(usage)"
  for entry in ${groups[$group]}; do
    if [[ $release == 13 ]]; then entry=${in_debian_13[${entry%%=*}]:-$entry}; fi
    is_present "$entry" || missing+=("${entry%%=*}")
  done
done
((${#missing[@]} == 0)) || install_packages "${missing[@]}"

for group; do
  case $group in
    lint) install_from_pypi "$linters" "${pinned_linters[@]}" ;;
    examples)
      install_from_pypi "$cache/examples" "${pinned_grpc[@]}"
      install_grpcurl
      ;;
    gpu | cuda) install_from_pypi "$cache/cuda" "${pinned_cuda[@]}" ;;
    cluster) install_cluster ;;
    bochs) fetch_kernel ;;
    alerts) fetch_promtool ;;
  esac
done
