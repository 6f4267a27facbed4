#include "engine/cpu/wipe_stack.h"

#include "base/secret.h"

namespace smgate::engine::cpu {

[[gnu::noinline]] void wipe_stack(size_t bytes) { wipe(__builtin_alloca(bytes), bytes); }

}  // namespace smgate::engine::cpu
