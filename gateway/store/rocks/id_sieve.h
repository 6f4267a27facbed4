#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

namespace smgate::gateway::rocks {

/// A Bloom filter of a fixed size, in which a hash's bits are all in one cache line, so that
/// marking or asking costs one cache miss. Past its capacity it errs more often, but only ever by
/// saying "maybe". Thread-safe.
class IdSieve {
 public:
  explicit IdSieve(size_t bytes) : lines_(std::max<size_t>(bytes / sizeof(Line), 1)) {}

  /// With so many marked, about 1 in 800 of the others is a "maybe".
  size_t capacity() const { return lines_.size() * kHashesPerLine; }

  void prefetch(uint64_t hash) const { __builtin_prefetch(&lines_[place_of(hash)]); }

  void mark(uint64_t hash) {
    Line& line = lines_[place_of(hash)];
    for (const Bit bit : bits_of(hash)) line.words[bit.word] |= bit.mask;
  }

  bool may_have(uint64_t hash) const {
    const Line& line = lines_[place_of(hash)];
    uint64_t missing = 0;
    for (const Bit bit : bits_of(hash)) missing |= bit.mask & ~line.words[bit.word];
    return missing == 0;
  }

  /// A mark that is made meanwhile may be lost.
  void clear() {
    for (Line& line : lines_) std::ranges::fill(line.words, 0);
  }

 private:
  struct alignas(64) Line {
    std::array<std::atomic<uint64_t>, 8> words;
  };
  struct Bit {
    size_t word;
    uint64_t mask;
  };

  static constexpr size_t kHashesPerLine = 32;
  /// More would err a little less up to the capacity, and far more beyond it.
  static constexpr size_t kBitsPerHash = 6;

  size_t place_of(uint64_t hash) const {
    return static_cast<size_t>(static_cast<unsigned __int128>(hash) * lines_.size() >> 64);
  }

  /// The hashes of one line share their high bits, so each step stirs the low ones into those.
  static std::array<Bit, kBitsPerHash> bits_of(uint64_t hash) {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    std::array<Bit, kBitsPerHash> bits{};
    for (Bit& bit : bits) {
      hash *= kGoldenRatio;
      bit = {hash >> 61, uint64_t{1} << (hash >> 55) % 64};
    }
    return bits;
  }

  std::vector<Line> lines_;
};

}  // namespace smgate::gateway::rocks
