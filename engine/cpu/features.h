#pragma once

#include <cstdint>

namespace smgate::engine::cpu {

/// A set of instruction-set extensions. Each one stands for all that its kernels are compiled with.
using Features = uint32_t;

inline constexpr Features kSse = 1U << 0;   ///< SSSE3 and SSE4.1.
inline constexpr Features kAes = 1U << 1;   ///< AES-NI and PCLMULQDQ, or ARM's AES and PMULL.
inline constexpr Features kAvx2 = 1U << 2;  ///< With BMI1 and BMI2.
inline constexpr Features kVaes = 1U << 3;  ///< With VPCLMULQDQ.
inline constexpr Features kGfni = 1U << 4;
inline constexpr Features kAvx512 = 1U << 5;  ///< F, BW, DQ and VL.
inline constexpr Features kIfma = 1U << 6;
inline constexpr Features kNeon = 1U << 7;
/// No instructions, but the absence of a sign that AVX2 runs in two halves, as on Zen 1.
inline constexpr Features kWholeVectors = 1U << 8;

constexpr bool has_all(Features present, Features wanted) { return (present & wanted) == wanted; }

/// What the CPU has and the operating system saves on a context switch.
Features usable_features();

/// While it lives, engines created on this thread see a CPU without `hidden`. It lets tests and
/// benchmarks run the kernels of older CPUs. They also see `feigned`, which must need no
/// instructions.
class HiddenFeatures {
 public:
  explicit HiddenFeatures(Features hidden, Features feigned = 0);
  HiddenFeatures(const HiddenFeatures&) = delete;
  HiddenFeatures& operator=(const HiddenFeatures&) = delete;
  ~HiddenFeatures();

 private:
  Features hidden_before_;
  Features feigned_before_;
};

}  // namespace smgate::engine::cpu
