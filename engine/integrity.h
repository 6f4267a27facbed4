#pragma once

// Checking public bytes against the digest that came with them: the only work that a GPU may do.

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "engine/jobs.h"

namespace smgate::engine {

struct IntegrityJob {
  /// Ciphertext and its metadata, never a key or a plaintext: these bytes may be copied to a
  /// device, and the copies are not wiped.
  Pieces message{};
  Digest expected{};
  bool intact = false;  ///< Whether the message has that digest. Only the CPU ever says no.
};

enum class GpuUse {
  kOff,       ///< No plugin is loaded.
  kAuto,      ///< Use the devices that work, if there are any.
  kRequired,  ///< As `kAuto`, but creating the engine fails unless one works.
};

struct GpuOptions {
  GpuUse use = GpuUse::kOff;
  /// The folder of the plugins. By default, that of the running program.
  std::string plugins{};
  /// Batches of at least this many bytes go to a device, whole, and smaller ones do not. By default
  /// the engine times the devices and the CPU when it is created, and decides from that.
  std::optional<size_t> min_batch_bytes{};
  /// How long a device may take over one staging buffer.
  std::chrono::milliseconds timeout{2000};
  /// How long a device rests after a fault. It doubles while the faults go on.
  std::chrono::milliseconds rest{1000};
};

inline constexpr Reason kGpuUnavailable{Code::kFailedPrecondition, "GPU_UNAVAILABLE"};

/// Hears that the CPU had to redo a device's work. `name` is "gpu_failed", "gpu_timed_out" or
/// "gpu_wrong", and `line` is for a log. It is called on the thread that called `Engine::check`.
using GpuFaultHandler = std::function<void(std::string_view name, std::string_view line)>;

}  // namespace smgate::engine
