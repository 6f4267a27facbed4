#pragma once

#include <functional>

#include "base/bytes.h"

namespace smgate::test {

/// While it lives, `edit` sees and may change all that `getrandom` gives the engine. The program
/// must be linked with --wrap=getrandom.
class ScriptedRandom {
 public:
  explicit ScriptedRandom(std::function<void(MutableByteView)> edit);
  ScriptedRandom(const ScriptedRandom&) = delete;
  ScriptedRandom& operator=(const ScriptedRandom&) = delete;
  ~ScriptedRandom();
};

}  // namespace smgate::test
