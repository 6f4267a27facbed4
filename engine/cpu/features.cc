#include "engine/cpu/features.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace smgate::engine::cpu {
namespace {

thread_local Features hidden_features = 0;
thread_local Features feigned_features = 0;

#if defined(__x86_64__)

struct Cpuid {
  explicit Cpuid(unsigned leaf) { __get_cpuid_count(leaf, 0, &eax, &ebx, &ecx, &edx); }

  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

/// XCR0: the registers that the operating system saves.
unsigned saved_registers() {
  unsigned low = 0;
  asm volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

Features detect() {
  constexpr unsigned kYmmState = 0x06;
  constexpr unsigned kZmmState = 0xe6;
  constexpr unsigned kAmdPerformanceLeaf = 0x8000'001a;  // All zeros on a CPU that lacks it.
  constexpr unsigned kFp128 = 1;
  const Cpuid basic(1);
  const Cpuid extended(7);

  if (!has_all(basic.ecx, bit_SSSE3 | bit_SSE4_1)) return 0;
  Features found = kSse;
  if (has_all(basic.ecx, bit_AES | bit_PCLMUL)) found |= kAes;

  if (!has_all(basic.ecx, bit_OSXSAVE | bit_AVX) || !has_all(saved_registers(), kYmmState) ||
      !has_all(extended.ebx, bit_AVX2 | bit_BMI | bit_BMI2)) {
    return found;
  }
  found |= kAvx2;
  if (!has_all(Cpuid(kAmdPerformanceLeaf).eax, kFp128)) found |= kWholeVectors;
  if (has_all(extended.ecx, bit_VAES | bit_VPCLMULQDQ)) found |= kVaes;
  if (has_all(extended.ecx, bit_GFNI)) found |= kGfni;

  if (!has_all(saved_registers(), kZmmState) ||
      !has_all(extended.ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL)) {
    return found;
  }
  found |= kAvx512;
  if (has_all(extended.ebx, bit_AVX512IFMA)) found |= kIfma;
  return found;
}

#elif defined(__aarch64__)

Features detect() {
  const auto capabilities = static_cast<uint32_t>(getauxval(AT_HWCAP));
  if (!has_all(capabilities, HWCAP_ASIMD)) return 0;
  return has_all(capabilities, HWCAP_AES | HWCAP_PMULL) ? kNeon | kAes : kNeon;
}

#else

Features detect() { return 0; }

#endif

}  // namespace

Features usable_features() {
  static const Features present = detect();
  return (present | feigned_features) & ~hidden_features;
}

HiddenFeatures::HiddenFeatures(Features hidden, Features feigned)
    : hidden_before_(hidden_features), feigned_before_(feigned_features) {
  hidden_features |= hidden;
  feigned_features |= feigned;
}

HiddenFeatures::~HiddenFeatures() {
  hidden_features = hidden_before_;
  feigned_features = feigned_before_;
}

}  // namespace smgate::engine::cpu
