#include "gateway/telemetry/histogram.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace smgate::gateway {
namespace {

constexpr std::chrono::microseconds kNarrowestBucket{4};
constexpr size_t kSplit = Histogram::kBucketsPerDoubling;

size_t bucket_of(std::chrono::nanoseconds duration) {
  const auto ticks = static_cast<uint64_t>(duration / kNarrowestBucket);
  if (ticks < kSplit) return ticks;
  const auto shift = static_cast<size_t>(std::bit_width(ticks) - std::bit_width(kSplit));
  return std::min<size_t>(shift * kSplit + (ticks >> shift), Histogram::kBuckets - 1);
}

}  // namespace

uint64_t Histogram::Counts::total() const { return std::reduce(buckets.begin(), buckets.end()); }

double Histogram::Counts::quantile(double share) const {
  double rank = share * static_cast<double>(total());
  for (size_t i = 0; i < kBuckets; ++i) {
    const auto count = static_cast<double>(buckets[i]);
    if (count > 0 && rank <= count) {
      return start_of(i) + (start_of(i + 1) - start_of(i)) * rank / count;
    }
    rank -= count;
  }
  return 0;
}

Histogram::Counts Histogram::Counts::operator-(const Counts& earlier) const {
  Counts since{.sum = sum - earlier.sum};
  std::ranges::transform(buckets, earlier.buckets, since.buckets.begin(), std::minus<>());
  return since;
}

double Histogram::start_of(size_t bucket) {
  const uint64_t ticks =
      bucket < kSplit ? bucket : (kSplit + bucket % kSplit) << (bucket / kSplit - 1);
  return std::chrono::duration<double>(ticks * kNarrowestBucket).count();
}

void Histogram::add(std::chrono::nanoseconds duration, uint64_t times) {
  buckets_[bucket_of(duration)].fetch_add(times, std::memory_order_relaxed);
  const auto microseconds = std::chrono::round<std::chrono::microseconds>(duration).count();
  sum_microseconds_.fetch_add(static_cast<uint64_t>(microseconds) * times,
                              std::memory_order_relaxed);
}

Histogram::Counts Histogram::counts() const {
  Counts counts{.sum = std::chrono::microseconds(sum_microseconds_.load())};
  std::ranges::copy(buckets_, counts.buckets.begin());
  return counts;
}

}  // namespace smgate::gateway
