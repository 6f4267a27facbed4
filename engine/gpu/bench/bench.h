#pragma once

#include <chrono>

#include "engine/engine.h"
#include "engine/gpu/bench/lab.h"
#include "engine/gpu/pipeline.h"

namespace smgate::engine::gpu::bench {

/// Messages of `least` to `most` bytes, evenly spread in their logarithm.
struct Sizes {
  const char* name;
  size_t least;
  size_t most;
};

inline constexpr std::array<Sizes, 5> kSizes{{{"64 B", 64, 64},
                                              {"1 KiB", 1024, 1024},
                                              {"8 KiB", 8192, 8192},
                                              {"128 KiB", 131'072, 131'072},
                                              {"mixed", 64, 131'072}}};

/// Jobs over random bytes, some with a wrong digest, and what the CPU says of each.
class Workload {
 public:
  /// The messages lie one after another in `pool`, and start again at its end.
  Workload(const Engine& cpu, ByteView pool, const Sizes& sizes, size_t count);

  std::span<IntegrityJob> jobs() { return jobs_; }
  std::span<const Entry> sorted() const { return sorted_; }
  size_t bytes() const { return bytes_; }
  /// Fails unless every job has the right verdict. Then turns each to the wrong one.
  Status audit();

 private:
  std::vector<IntegrityJob> jobs_;
  std::vector<Entry> sorted_;
  size_t bytes_ = 0;
};

struct Bench {
  Target target;
  std::unique_ptr<Lab> lab;
  Engine cpu;
  ByteView pool;
  size_t resident_bytes;  ///< The most that a row may put on the device in one layout.
  size_t streamed_bytes;
  int runs;
};

inline constexpr std::chrono::seconds kPatience{30};

/// The shortest of `bench.runs` times that `run` gives, in milliseconds. Every run is audited.
Result<double> best_time(const Bench& bench, Workload& workload,
                         const std::function<Result<double>()>& run);

inline double gigabytes_per_second(size_t bytes, double milliseconds) {
  return static_cast<double>(bytes) / milliseconds / 1e6;
}

Status report_resident(const Bench& bench);
Status report_transfers(const Bench& bench);

}  // namespace smgate::engine::gpu::bench
