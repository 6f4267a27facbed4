#include "engine/cpu/sm3/sm3.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/cpu/scratch.h"

namespace smgate::engine::cpu::sm3 {
namespace {

/// Cuts a message, padding and all, into runs of whole blocks. Only a block that spans two pieces
/// or holds padding is copied.
class BlockReader {
 public:
  void start(const Pieces& pieces, uint64_t hashed) {
    next_piece_ = pieces.data() + 1;
    end_ = pieces.data() + pieces.size();
    while (end_ != next_piece_ && end_[-1].empty()) --end_;
    data_ = pieces[0].data();
    left_ = pieces[0].size();
    size_ = hashed + left_;
  }

  bool at_end() const { return end_ == nullptr; }

  /// Points `blocks` at the next run, which lasts until the next call, and returns its length.
  size_t next(const uint8_t*& blocks) {
    while (left_ == 0 && next_piece_ != end_) take_piece();
    if (left_ >= kBlockSize) {
      const size_t count = left_ / kBlockSize;
      blocks = data_;
      skip(count * kBlockSize);
      return count;
    }
    blocks = buffer_;
    std::memset(buffer_, 0, kBlockSize);
    for (size_t filled = 0;; take_piece()) {
      const size_t size = std::min(left_, kBlockSize - filled);
      if (size != 0) std::memcpy(buffer_ + filled, data_, size);
      skip(size);
      filled += size;
      if (filled == kBlockSize) return 1;
      if (next_piece_ == end_) return pad(filled);
    }
  }

 private:
  void take_piece() {
    data_ = next_piece_->data();
    left_ = next_piece_->size();
    size_ += left_;
    ++next_piece_;
  }

  void skip(size_t size) {
    data_ += size;
    left_ -= size;
  }

  size_t pad(size_t filled) {
    const uint64_t bits = __builtin_bswap64(8 * size_);
    const size_t count = filled + 1 + sizeof bits <= kBlockSize ? 1 : 2;
    buffer_[filled] = 0x80;
    if (count == 2) std::memset(buffer_ + kBlockSize, 0, kBlockSize);
    std::memcpy(buffer_ + count * kBlockSize - sizeof bits, &bits, sizeof bits);
    end_ = nullptr;
    return count;
  }

  alignas(64) uint8_t buffer_[2 * kBlockSize];
  const ByteView* next_piece_;
  const ByteView* end_;  // Past the last piece that is not empty; null once padded.
  const uint8_t* data_;
  size_t left_;
  uint64_t size_;
};

/// Compresses `count` blocks in the first `used` lanes. The rest of the array is scratch.
void compress(const Core& core, Lane (&lanes)[kMaxLanes], size_t used, size_t count) {
  if (used < core.min_lanes) {
    for (size_t i = 0; i < used; ++i) core.compress_one(lanes[i], count);
    return;
  }
  const bool one_vector = used <= core.lanes;
  std::fill(lanes + used, lanes + (one_vector ? 1 : 2) * core.lanes, lanes[used - 1]);
  (one_vector ? core.compress_vector : core.compress_two_vectors)(lanes, count);
}

[[gnu::noinline]] void finish_one(const Core& core, DigestJob& job, uint64_t hashed) {
  BlockReader reader;
  reader.start(job.message, hashed);
  if (hashed == 0) job.digest = kInitialValue;
  for (Lane lane{.state = job.digest.data()}; !reader.at_end();) {
    const size_t count = reader.next(lane.blocks);
    core.compress_one(lane, count);
  }
}

/// Runs all lanes until one's run ends. A lane whose message has ended takes the next job, or else
/// the last lane's place, so that the busy lanes are always the first.
[[gnu::noinline, gnu::flatten]] void finish_in_lanes(const Core& core, std::span<DigestJob> jobs,
                                                     uint64_t hashed) {
  BlockReader storage[kMaxLanes];
  BlockReader* readers[kMaxLanes];
  Lane lanes[kMaxLanes];
  size_t blocks_left[kMaxLanes];
  auto next_job = jobs.begin();
  const auto start_job = [&](size_t i) {
    DigestJob& job = *next_job++;
    readers[i]->start(job.message, hashed);
    if (hashed == 0) job.digest = kInitialValue;
    lanes[i].state = job.digest.data();
  };

  size_t used = std::min(2 * core.lanes, jobs.size());
  size_t count = SIZE_MAX;
  for (size_t i = 0; i < used; ++i) {
    readers[i] = &storage[i];
    start_job(i);
    blocks_left[i] = readers[i]->next(lanes[i].blocks);
    count = std::min(count, blocks_left[i]);
  }
  while (used != 0) {
    compress(core, lanes, used, count);
    const size_t done = std::exchange(count, SIZE_MAX);
    for (size_t i = 0; i < used;) {
      if (blocks_left[i] != done) {
        blocks_left[i] -= done;
        lanes[i].blocks += done * kBlockSize;
      } else if (!readers[i]->at_end() || next_job != jobs.end()) {
        if (readers[i]->at_end()) start_job(i);
        blocks_left[i] = readers[i]->next(lanes[i].blocks);
      } else {
        --used;
        readers[i] = readers[used];
        lanes[i] = lanes[used];
        blocks_left[i] = blocks_left[used];
        continue;
      }
      count = std::min(count, blocks_left[i++]);
    }
  }
}

}  // namespace

void finish(const Core& core, std::span<DigestJob> jobs, uint64_t hashed) {
  if (jobs.size() >= core.min_lanes) return finish_in_lanes(core, jobs, hashed);
  for (DigestJob& job : jobs) finish_one(core, job, hashed);
}

void compress_each(const Core& core, std::span<const Lane> lanes) {
  in_groups(lanes, 2 * core.lanes, [&](std::span<const Lane> group) {
    Lane filled[kMaxLanes];
    std::ranges::copy(group, filled);
    compress(core, filled, group.size(), 1);
  });
}

}  // namespace smgate::engine::cpu::sm3
