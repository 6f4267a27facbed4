#include "engine/gpu/slicer.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace smgate::engine::gpu {
namespace {

static_assert(std::endian::native == std::endian::little, "as every device is");

constexpr size_t kDigestWords = kDigestBytes / sizeof(uint32_t);

uint32_t word_of(const Digest& digest, size_t i) {
  uint32_t word = 0;
  std::memcpy(&word, digest.data() + i * sizeof word, sizeof word);
  return __builtin_bswap32(word);
}

template <class T>
uint8_t* append(uint8_t* out, T value) {
  std::memcpy(out, &value, sizeof value);
  return out + sizeof value;
}

/// Copies `count` blocks of the padded message (GB/T 32905, 5.2), from block `first`.
void copy_blocks(const Entry& entry, uint64_t first, uint64_t count, uint8_t* out) {
  const size_t begin = first * kBlockBytes;
  const size_t end = begin + count * kBlockBytes;
  size_t size = 0;
  for (const ByteView piece : entry.job->message) {
    const size_t from = std::max(size, begin);
    const size_t to = std::min(size + piece.size(), end);
    if (from < to) std::memcpy(out + (from - begin), piece.data() + (from - size), to - from);
    size += piece.size();
  }
  if (size >= end) return;
  std::fill(out + (std::max(size, begin) - begin), out + (end - begin), 0);
  if (size >= begin) out[size - begin] = 0x80;
  if (first + count == entry.blocks) {
    append(out + (end - begin) - sizeof(uint64_t), __builtin_bswap64(8 * size));
  }
}

}  // namespace

size_t size_of(const Pieces& message) {
  size_t size = 0;
  for (const ByteView piece : message) size += piece.size();
  return size;
}

Entry::Entry(IntegrityJob& for_job)
    : job(&for_job),
      blocks(divide_up<uint64_t>(size_of(for_job.message) + 1 + sizeof(uint64_t), kBlockBytes)) {}

void sort_by_length(std::span<Entry> entries) {
  // Equals keep their order, which is likely to be that of their memory.
  const auto before = [](const Entry& a, const Entry& b) {
    return a.blocks != b.blocks ? a.blocks > b.blocks : a.job < b.job;
  };
  if (!std::ranges::is_sorted(entries, before)) std::ranges::sort(entries, before);
}

void Slicer::start_wave() {
  const uint64_t fit_whole = shape_.blocks / waiting_.front().blocks / kTileLanes * kTileLanes;
  const size_t wanted = std::max<size_t>(fit_whole, shape_.wave_lanes);
  const auto lanes = std::min({wanted, size_t{shape_.most_lanes}, waiting_.size()});
  wave_ = waiting_.first(lanes);
  waiting_ = waiting_.subspan(lanes);
  sent_ = 0;
}

Slicer::Packed Slicer::pack(uint8_t* staging, uint32_t ticket) {
  if (wave_.empty()) start_wave();
  Slice slice{
      .lanes = static_cast<uint32_t>(wave_.size()), .resumes = sent_ != 0, .ticket = ticket};
  slice.depth = static_cast<uint32_t>(std::min<uint64_t>(
      wave_.front().blocks - sent_, shape_.blocks / round_up(slice.lanes, kTileLanes)));
  const auto goes_on = [&](const Entry& entry) { return entry.blocks > sent_ + slice.depth; };
  slice.unfinished =
      static_cast<uint32_t>(std::ranges::partition_point(wave_, goes_on) - wave_.begin());
  const std::span<const Entry> ending = wave_.subspan(slice.unfinished);

  uint8_t* out = staging;
  for (const Entry& entry : ending) {
    for (size_t i = 0; i < kDigestWords; ++i) out = append(out, word_of(entry.job->expected, i));
  }
  uint8_t* const blocks = staging + slice.blocks_offset();
  for (const Entry& entry : wave_) {
    const auto count = static_cast<uint32_t>(std::min<uint64_t>(entry.blocks - sent_, slice.depth));
    out = append(out, slice.blocks);
    copy_blocks(entry, sent_, count, blocks + size_t{slice.blocks} * kBlockBytes);
    slice.blocks += count;
  }
  append(out, slice.blocks);

  wave_ = wave_.first(slice.unfinished);
  sent_ += slice.depth;
  return {slice, ending};
}

bool apply_verdicts(const Slicer::Packed& packed, const uint32_t* verdicts) {
  for (const Entry& entry : packed.ending) {
    const uint32_t verdict = *verdicts++;
    const uint32_t yes = (word_of(entry.job->expected, kDigestWords - 1) ^ packed.slice.ticket) | 1;
    if (verdict != yes && verdict != kMismatch) return false;
    entry.job->intact = verdict == yes;
  }
  return true;
}

}  // namespace smgate::engine::gpu
