#pragma once

// The settings that can change while the gateway runs. The file and the API hold them to the same
// bounds.

#include <array>

#include "gateway/config/config.h"

namespace smgate::gateway {

struct Tunable {
  enum class Unit { kCount, kBytes, kMicroseconds };

  std::string_view key;  ///< Its section and name in the file.
  uint64_t& (*in)(Config& config);
  Unit unit;
  uint64_t low;
  uint64_t high;
  uint64_t step = 1;
  bool zero_is_automatic = false;

  constexpr Units units() const { return unit == Unit::kBytes ? Units(kByteUnits) : kNoUnits; }
  constexpr bool allows(uint64_t value) const {
    return value >= low && value <= high && value % step == 0;
  }
};

namespace knob {

/// A setting's place in `kTunables`.
enum Index : size_t {
  kWorkers,
  kBatchItems,
  kBatchBytes,
  kKeyTableBytes,
  kGpuMinBatchBytes,
  kGpuStreams,
  kGpuBlockThreads,
  kGpuBlocks,
  kCommitWindow,
  kCount,
};

template <uint64_t Config::Engine::* kField>
uint64_t& of_engine(Config& config) {
  return config.engine.*kField;
}

inline uint64_t& commit_window(Config& config) { return config.store.commit_window_us; }

}  // namespace knob

inline constexpr std::array<Tunable, knob::kCount> kTunables{{
    {"engine.workers", knob::of_engine<&Config::Engine::workers>, Tunable::Unit::kCount, 0, 1024, 1,
     true},
    {"engine.batch_items", knob::of_engine<&Config::Engine::batch_items>, Tunable::Unit::kCount, 1,
     16'384},
    {"engine.batch_bytes", knob::of_engine<&Config::Engine::batch_bytes>, Tunable::Unit::kBytes,
     64 * kKiB, kGiB},
    {"engine.key_table_bytes", knob::of_engine<&Config::Engine::key_table_bytes>,
     Tunable::Unit::kBytes, 0, 64 * kGiB},
    {"engine.gpu_min_batch_bytes", knob::of_engine<&Config::Engine::gpu_min_batch_bytes>,
     Tunable::Unit::kBytes, 0, 64 * kGiB, 1, true},
    {"engine.gpu_streams", knob::of_engine<&Config::Engine::gpu_streams>, Tunable::Unit::kCount, 0,
     16, 1, true},
    {"engine.gpu_block_threads", knob::of_engine<&Config::Engine::gpu_block_threads>,
     Tunable::Unit::kCount, 0, 1024, 64, true},
    {"engine.gpu_blocks_per_multiprocessor",
     knob::of_engine<&Config::Engine::gpu_blocks_per_multiprocessor>, Tunable::Unit::kCount, 1, 8},
    {"store.commit_window_us", knob::commit_window, Tunable::Unit::kMicroseconds, 0, 50'000},
}};

inline engine::GpuTuning gpu_tuning(const Config::Engine& settings) {
  engine::GpuTuning tuning{
      .streams = settings.gpu_streams,
      .launch = {static_cast<uint32_t>(settings.gpu_block_threads),
                 static_cast<uint32_t>(settings.gpu_blocks_per_multiprocessor)}};
  if (settings.gpu_min_batch_bytes != 0) tuning.min_batch_bytes = settings.gpu_min_batch_bytes;
  return tuning;
}

}  // namespace smgate::gateway
