#include "engine/cpu/wipe_stack.h"

#include "base/secret.h"

namespace smgate::engine::cpu {
namespace {

/// Zeroes the registers that a call may change, which a signal or the dynamic linker would write to
/// the stack later on. It goes by the real CPU and not by the code path, because `memcpy` does.
[[gnu::noinline, gnu::zero_call_used_regs("all-gpr")]] void wipe_registers() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512vl")) {
    asm volatile(
        ".irp i, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"
        "vpxord %xmm\\i, %xmm\\i, %xmm\\i\n"
        ".endr\n"
        ".irp i, 0, 1, 2, 3, 4, 5, 6, 7\n"
        "kxorw %k\\i, %k\\i, %k\\i\n"
        ".endr");
  }
  if (__builtin_cpu_supports("avx")) asm volatile("vzeroupper");
  asm volatile(
      ".irp i, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
      "pxor %xmm\\i, %xmm\\i\n"
      ".endr");
#elif defined(__aarch64__)
  // The low halves of v8 to v15 belong to the caller.
  asm volatile(
      ".irp i, 0, 1, 2, 3, 4, 5, 6, 7, "
      "16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"
      "movi v\\i\\().2d, #0\n"
      ".endr\n"
      ".irp i, 8, 9, 10, 11, 12, 13, 14, 15\n"
      "fmov d\\i, d\\i\n"
      ".endr");
#endif
}

}  // namespace

[[gnu::noinline]] void wipe_stack(size_t bytes) {
  wipe_registers();
  wipe(__builtin_alloca(bytes), bytes);
}

}  // namespace smgate::engine::cpu
