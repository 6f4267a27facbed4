#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

namespace smgate::gateway::rocks {

/// A Bloom filter of a fixed size, in which a hash's bits are all in one word, so that marking or
/// asking costs one cache miss. Past its capacity it errs more often, but only ever by saying
/// "maybe". Thread-safe.
class IdSieve {
 public:
  explicit IdSieve(size_t bytes) : words_(std::max<size_t>(bytes / sizeof(uint64_t), 1)) {}

  /// With so many marked, about 1 in 200 of the others is a "maybe".
  size_t capacity() const { return words_.size() * kHashesPerWord; }

  void prefetch(uint64_t hash) const { __builtin_prefetch(&words_[place_of(hash)]); }
  void mark(uint64_t hash) { words_[place_of(hash)] |= bits_of(hash); }
  bool may_have(uint64_t hash) const { return (bits_of(hash) & ~words_[place_of(hash)]) == 0; }

  /// A mark that is made meanwhile may be lost.
  void clear() {
    for (std::atomic<uint64_t>& word : words_) word = 0;
  }

 private:
  static constexpr size_t kHashesPerWord = 4;
  static constexpr int kBitsPerHash = 5;

  /// From the high end of the hash, as the bits are from the low.
  size_t place_of(uint64_t hash) const {
    return static_cast<size_t>(static_cast<unsigned __int128>(hash) * words_.size() >> 64);
  }
  static uint64_t bits_of(uint64_t hash) {
    uint64_t bits = 0;
    for (int i = 0; i < kBitsPerHash; ++i, hash /= 64) bits |= uint64_t{1} << hash % 64;
    return bits;
  }

  std::vector<std::atomic<uint64_t>> words_;
};

}  // namespace smgate::gateway::rocks
