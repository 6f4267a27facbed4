#!/usr/bin/env bash
# Checks every x86 code path, AVX-512 with IFMA and GFNI included, on an Ice Lake that Bochs
# emulates. It boots Linux from a CD image that holds the engine's check program.
set -euo pipefail
# shellcheck source=tools/common.sh
source "$(dirname "$(readlink -f "$0")")/../common.sh"

"$root/tools/setup.sh" build bochs
guest=$root/tools/ci/bochs
build=$root/build-bochs

# make_image COMPILER_FLAGS
make_image() {
  cmake -S "$root/engine" -B "$build" -G Ninja --log-level=WARNING -DSMGATE_WERROR=ON \
    -DCMAKE_CXX_FLAGS="$1" -DCMAKE_EXE_LINKER_FLAGS="-static -s"
  cmake --build "$build" --parallel "$(job_count)"

  rm -rf "$build/initrd" "$build/cd"
  mkdir -p "$build/initrd/vectors" "$build/cd"
  cc -O2 -Wall -Werror -static -s "$guest/init.c" -o "$build/initrd/init"
  cp "$build/smgate-engine-check" "$build/initrd"
  cp "$root"/tests/vectors/sm*.jsonl "$build/initrd/vectors"
  (cd "$build/initrd" && find . | cpio --quiet --create --format=newc) >"$build/cd/initrd"
  cp "$cache/vmlinuz" "$guest/isolinux.cfg" /usr/lib/ISOLINUX/isolinux.bin \
    /usr/lib/syslinux/modules/bios/ldlinux.c32 "$build/cd"
  xorriso -report_about SORRY -as mkisofs -quiet -o "$build/guest.iso" -b isolinux.bin \
    -no-emul-boot -boot-load-size 4 -boot-info-table "$build/cd"
}

# Bochs starts in its debugger, and exits with 1 whatever happened: the guest's words decide.
boot() (
  cd "$build"
  : >serial.log
  echo continue >debugger.rc
  TERM=dumb timeout -s KILL 900 bochs -q -f "$guest/bochs.rc" -rc debugger.rc \
    </dev/null &>bochs.log || true
  cat serial.log
)

guest_said() { grep -qF "$1" "$build/serial.log"; }

make_image "-include $guest/complement_gfni.h"
boot
if guest_said 'GFNI is sound'; then
  say "This Bochs has no fault in GFNI to make up for. Running the engine as it is."
  make_image ""
  boot
fi
guest_said 'the check ended with status 0.' || die "The check failed. See also $build/bochs.log."
guest_said 'IFMA, SM3 avx512, SM4-GCM avx512+gfni' || die "The AVX-512 kernels did not run."
