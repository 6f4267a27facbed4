#pragma once

#include <span>

#include "engine/gpu/slice.h"
#include "engine/integrity.h"

namespace smgate::engine::gpu {

size_t size_of(const Pieces& message);

/// A job, and the number of blocks in its message once that is padded.
struct Entry {
  explicit Entry(IntegrityJob& for_job);

  IntegrityJob* job;
  uint64_t blocks;
};

/// Sorts the longest first, which puts messages of like length in one warp.
void sort_by_length(std::span<Entry> entries);

/// Cuts sorted messages into slices.
///
/// One lane is slow, so a slice must have many whatever the length of the messages. They therefore
/// go in waves, and each slice takes a few blocks from every message of the wave that has any left.
class Slicer {
 public:
  struct Shape {
    uint32_t blocks;      ///< The room in a slice, which is at least `most_lanes` in whole tiles.
    uint32_t wave_lanes;  ///< The fewest in a wave, but for the last.
    uint32_t most_lanes;
  };

  struct Packed {
    Slice slice;
    std::span<const Entry> ending;  ///< The jobs that its verdicts are for.
  };

  Slicer(std::span<const Entry> sorted, const Shape& shape) : shape_(shape), waiting_(sorted) {}

  bool done() const { return wave_.empty() && waiting_.empty(); }
  /// Fills a staging buffer with the next slice.
  Packed pack(uint8_t* staging, uint32_t ticket);

 private:
  void start_wave();

  Shape shape_;
  std::span<const Entry> waiting_;
  std::span<const Entry> wave_;  ///< Those of the wave that have blocks left.
  uint64_t sent_ = 0;            ///< Blocks of each of those.
};

/// Marks the jobs that the verdicts find intact. False if a word is no verdict on its job.
[[nodiscard]] bool apply_verdicts(const Slicer::Packed& packed, const uint32_t* verdicts);

}  // namespace smgate::engine::gpu
