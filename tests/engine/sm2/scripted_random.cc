#include "tests/engine/sm2/scripted_random.h"

#include <sys/types.h>

namespace smgate::test {
namespace {

std::function<void(MutableByteView)> current_edit;

}  // namespace

ScriptedRandom::ScriptedRandom(std::function<void(MutableByteView)> edit) {
  current_edit = std::move(edit);
}

ScriptedRandom::~ScriptedRandom() { current_edit = nullptr; }

ssize_t real_getrandom(uint8_t* out, size_t size, unsigned flags) asm("__real_getrandom");
ssize_t wrapped_getrandom(uint8_t* out, size_t size, unsigned flags) asm("__wrap_getrandom");

ssize_t wrapped_getrandom(uint8_t* out, size_t size, unsigned flags) {
  const ssize_t got = real_getrandom(out, size, flags);
  if (got > 0 && current_edit) current_edit({out, static_cast<size_t>(got)});
  return got;
}

}  // namespace smgate::test
