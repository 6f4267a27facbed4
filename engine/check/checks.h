#pragma once

#include <filesystem>

#include "engine/engine.h"

namespace smgate::engine::check {

inline constexpr Reason kCheckFailed{Code::kInternal, "CHECK_FAILED"};

/// Runs the rows in `folder` that are in the engine's own encodings, and says how many that was.
Result<size_t> check_vectors(const Engine& engine, const std::filesystem::path& folder);

/// Runs every operation on both engines, over seeded batches of mixed sizes.
Status compare(const Engine& engine, const Engine& reference);

}  // namespace smgate::engine::check
