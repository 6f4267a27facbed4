#include "engine/cpu/declassify.h"

namespace smgate::engine::cpu {

bool declassify(bool verdict) { return verdict; }

}  // namespace smgate::engine::cpu
