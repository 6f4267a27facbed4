#include "engine/cpu/dispatch.h"

#include <algorithm>

#include "engine/cpu/sm3/sm3.h"

namespace smgate::engine::cpu {
namespace {

struct Sm3Choice {
  Features needs;
  const sm3::Core& core;
  const HashKernels& (*kernels)();
};

template <const sm3::Core& kCore>
constexpr Sm3Choice sm3_choice(Features needs) {
  return {needs, kCore, sm3::kernels_over<kCore>};
}

struct Sm4Choice {
  Features needs;
  const sm4::Core& core;
};

// Fastest first. What each needs matches its file's flags in engine/CMakeLists.txt.

constexpr Sm3Choice kSm3Choices[] = {
#if defined(__x86_64__)
    sm3_choice<sm3::kAvx512Core>(kAvx2 | kAvx512),
    sm3_choice<sm3::kAvx2Core>(kAvx2 | kWholeVectors),
    sm3_choice<sm3::kAvx2HalvesCore>(kAvx2),
    sm3_choice<sm3::kSseCore>(kSse),
#elif defined(__aarch64__)
    sm3_choice<sm3::kNeonCore>(kNeon),
#endif
    sm3_choice<sm3::kPortableCore>(0),
};

constexpr Sm4Choice kSm4Choices[] = {
#if defined(__x86_64__)
    {kAvx2 | kAes | kVaes | kGfni | kAvx512, sm4::kAvx512GfniCore},
    {kAvx2 | kAes | kVaes | kGfni, sm4::kAvx2GfniCore},
    {kAvx2 | kAes | kVaes, sm4::kAvx2VaesCore},
    {kAvx2 | kAes, sm4::kAvx2AesCore},
    {kSse | kAes, sm4::kSseAesCore},
#elif defined(__aarch64__)
    {kNeon | kAes, sm4::kNeonAesCore},
#endif
    {0, sm4::kPortableCore},
};

template <class Choice, size_t kCount>
const Choice& first_usable(const Choice (&choices)[kCount], Features features) {
  return *std::ranges::find_if(choices, [&](auto& each) { return has_all(features, each.needs); });
}

}  // namespace

Features features_of(Isa isa) {
  constexpr Features kUpToSse = kSse | kAes;
  constexpr Features kUpToAvx2 = kUpToSse | kAvx2 | kWholeVectors | kVaes | kGfni;
  switch (isa) {
    case Isa::kSse:
      return usable_features() & kUpToSse;
    case Isa::kAvx2:
      return usable_features() & kUpToAvx2;
    case Isa::kAvx512:
      return usable_features() & (kUpToAvx2 | kAvx512 | kIfma);
    case Isa::kNeon:
      return usable_features() & (kNeon | kAes);
    case Isa::kPortable:
      break;
  }
  return 0;
}

const HashKernels& hash_kernels_for(Features features) {
  return first_usable(kSm3Choices, features).kernels();
}

const sm3::Core& sm3_core_for(Features features) {
  return first_usable(kSm3Choices, features).core;
}
const sm4::Core& sm4_core_for(Features features) {
  return first_usable(kSm4Choices, features).core;
}

}  // namespace smgate::engine::cpu
