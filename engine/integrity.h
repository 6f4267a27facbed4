#pragma once

// Checking public bytes against the digest that came with them: the only work that a GPU may do.

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

/// How the hash kernel is launched.
struct LaunchShape {
  /// A multiple of 64, up to 1,024. With 0 it is chosen for each batch, to spread that evenly.
  uint32_t block_threads = 0;
  /// Long messages go in waves that give each multiprocessor so many thread blocks.
  uint32_t blocks_per_multiprocessor = 1;

  bool operator==(const LaunchShape&) const = default;
};

/// What `Engine::retune` can change.
struct GpuTuning {
  /// Batches of at least this many bytes go to a device, whole, and smaller ones do not. By default
  /// the engine times the devices and the CPU, once, and decides from that.
  std::optional<size_t> min_batch_bytes{};
  /// How many batches a device may have at once. With 0 it is 2 to 8, by the number of cores.
  size_t streams = 0;
  LaunchShape launch{};

  bool operator==(const GpuTuning&) const = default;
};

struct GpuOptions {
  GpuUse use = GpuUse::kOff;
  /// The folder of the plugins. By default, `../lib/smgate` from the program, or else its own.
  std::string plugins{};
  GpuTuning tuning{};
  /// How long a device may take over one staging buffer.
  std::chrono::milliseconds timeout{2000};
  /// How long a device rests after a fault. It doubles while the faults go on.
  std::chrono::milliseconds rest{1000};
};

/// Why there is no device to use.
enum class GpuAbsence {
  kNone,  ///< There is one.
  kTurnedOff,
  kNoPlugin,
  kNoDevice,     ///< No plugin loaded and found a device with a working driver.
  kFailedTests,  ///< Every device failed to open, or failed its known answers.
};

struct GpuDeviceState {
  std::string name{};
  std::optional<std::string> resting_because{};  ///< Set from a fault until it works again.
  size_t streams = 0;
  uint64_t batches = 0;
  uint64_t messages = 0;
  uint64_t bytes = 0;
  uint64_t faults = 0;
};

/// Where `Engine::check` has done its work. The counts only grow.
struct GpuState {
  GpuAbsence absence = GpuAbsence::kNone;
  std::string problems{};  ///< With plugins or devices that are left out, for people to read.
  std::vector<GpuDeviceState> devices{};
  uint64_t cpu_bytes = 0;
  /// Batches that stayed on the CPU though there are devices, by cause.
  uint64_t batches_too_small = 0;
  uint64_t batches_all_busy = 0;
  uint64_t batches_all_resting = 0;
};

inline constexpr Reason kGpuUnavailable{Code::kFailedPrecondition, "GPU_UNAVAILABLE"};

/// Hears that the CPU had to redo a device's work. `name` is "gpu_failed", "gpu_timed_out" or
/// "gpu_wrong", and `line` is for a log. It is called on the thread that called `Engine::check`.
using GpuFaultHandler = std::function<void(std::string_view name, std::string_view line)>;

}  // namespace smgate::engine
