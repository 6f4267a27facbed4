#pragma once

// Which part of a batch is quicker on a device than on the CPU.

#include <functional>

#include "engine/gpu/slicer.h"

namespace smgate::engine::gpu {

/// What the time for a batch depends on.
struct Load {
  uint64_t jobs = 0;
  uint64_t blocks = 0;
  uint64_t longest = 0;  ///< In blocks, which cannot be hashed side by side.
};

/// The seconds that a batch takes its caller, as a linear function of its load.
struct Cost {
  double per_call = 0;
  double per_job = 0;
  double per_block = 0;
  double per_serial_block = 0;

  double of(const Load& load) const;

  /// Solves for the four terms from the times of four batches of like messages.
  using Timer = std::function<Result<double>(uint64_t jobs, uint64_t blocks_each)>;
  static Result<Cost> fit(const Timer& time);

  /// Times `check`, which is given ordinary jobs, and fits that.
  using Check = std::function<Status(std::span<IntegrityJob>)>;
  static Result<Cost> measure(const Check& check);
};

struct Crossover {
  Cost cpu;
  Cost device;

  /// False if no part of such a batch can gain, which saves sorting it.
  bool may_gain(const Load& load) const;
  /// The CPU keeps the longest messages, and so this is a tail of `sorted`. It may be empty.
  std::span<const Entry> device_share(std::span<const Entry> sorted) const;
  /// The fewest messages of that length that the device is quicker for, up to `most`.
  std::optional<uint64_t> break_even(uint64_t blocks_each, uint64_t most) const;
};

}  // namespace smgate::engine::gpu
