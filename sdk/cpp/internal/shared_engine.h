#pragma once

#include "engine/engine.h"

namespace smgate::sdk::internal {

/// One engine for the process, so that its self-test runs once and its key tables are shared.
inline Result<engine::Engine> shared_engine() {
  static const Result<engine::Engine> engine = engine::Engine::create();
  return engine;
}

}  // namespace smgate::sdk::internal
