#include "engine/cpu/dispatch.h"

namespace smgate::engine::cpu {

Features features_of(Isa isa) {
  constexpr Features kUpToSse = kSse | kAes;
  constexpr Features kUpToAvx2 = kUpToSse | kAvx2 | kVaes | kGfni;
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

}  // namespace smgate::engine::cpu
