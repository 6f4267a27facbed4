#pragma once

#include "engine/check/paths.h"
#include "engine/check/sampler.h"
#include "tests/support/results.h"

namespace smgate::engine {

/// Runs `check(engine)` on every code path, and names the path in any failure.
template <class Check>
void on_every_path(Check check) {
  static const std::vector<Engine> engines = test::must(check::every_path());
  for (const Engine& engine : engines) {
    SCOPED_TRACE(engine.description());
    check(engine);
  }
}

/// Empty, one lane, and either side of each vector width and group size.
inline constexpr size_t kBatchSizes[] = {0, 1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 31, 32, 33, 70};

}  // namespace smgate::engine
