#include "engine/check/paths.h"

#include <set>

#include "engine/cpu/dispatch.h"

namespace smgate::engine::check {

Result<std::vector<Engine>> every_path() {
  using namespace cpu;
  // Each step back takes away what came to x86 CPUs last. Every CPU with AVX2 can run the
  // kernels for both widths of vector unit.
  constexpr Features kRecent = kGfni | kVaes | kIfma;
  constexpr Features kSteps[] = {0, kGfni, kRecent, kRecent | kAes | kWholeVectors};
  std::vector<Engine> engines;
  std::set<std::string> seen;
  for (const Isa isa : supported_isas()) {
    for (const Features step : kSteps) {
      const HiddenFeatures hidden(step, step == 0 ? 0 : kWholeVectors);
      SMGATE_ASSIGN(const Engine engine, Engine::create({.isa = isa}));
      if (seen.insert(engine.description()).second) engines.push_back(engine);
    }
  }
  return engines;
}

}  // namespace smgate::engine::check
