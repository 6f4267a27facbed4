#include "engine/cpu/sm2/key_tables.h"

#include <algorithm>

#include "base/random.h"

namespace smgate::engine::cpu::sm2 {
namespace {

/// A table's share of the map, the clock and the sketch, rounded up.
constexpr size_t kBookkeepingBytes = 512;

/// However much memory is offered, since the sketch is allocated at once.
constexpr size_t kMaxTables = 1 << 20;

/// A table that is no longer used lasts for the logarithm of this, in turns of the clock.
constexpr int kMaxRecentUses = 63;

size_t tables_in(size_t memory_bytes, size_t entries) {
  return std::min(memory_bytes / (entries * sizeof(TableEntry) + kBookkeepingBytes), kMaxTables);
}

uint64_t mix(uint64_t a, uint64_t b) {
  const U128 product = U128{a} * b;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

}  // namespace

size_t KeyTables::Hash::operator()(const Point& key) const noexcept {
  // One product alone is nearly linear, and would send similar keys to the same bucket.
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  uint64_t hash = key.y[0];  // An x has only two points, so one word of y is enough.
  for (size_t i = 0; i < 4; ++i) hash = mix(hash ^ key.x[i] ^ secret[i], kGoldenRatio);
  return hash;
}

KeyTables::KeyTables(size_t memory_bytes, Cost cost, Fill fill)
    : cost_(cost),
      fill_(std::move(fill)),
      hash_{{random_u64(), random_u64(), random_u64(), random_u64()}},
      capacity_(tables_in(memory_bytes, cost.entries)),
      residents_(0, hash_),
      sketch_(2 * capacity_),
      budget_(capacity_ * kMissesPerBuild) {}

size_t KeyTables::size() {
  const std::scoped_lock lock(mutex_);
  return residents_.size();
}

void KeyTables::resize(size_t memory_bytes) {
  const size_t capacity = tables_in(memory_bytes, cost_.entries);
  if (capacity == capacity_) return;
  std::vector<Bucket> sketch(2 * capacity);
  const std::scoped_lock lock(mutex_);
  if (clock_.size() > capacity) {
    std::ranges::nth_element(clock_, clock_.begin() + static_cast<ptrdiff_t>(capacity),
                             std::greater(),
                             [this](const Point& key) { return residents_.at(key).recent_uses; });
    for (; clock_.size() > capacity; clock_.pop_back()) residents_.erase(clock_.back());
  }
  if (capacity > capacity_) budget_ += (capacity - capacity_) * kMissesPerBuild;
  hand_ = 0;
  sketch_.swap(sketch);
  capacity_ = capacity;
}

/// Returns the key's place in the sketch, if it has one. A key that finds its bucket full costs
/// each key there a use, so only frequent keys climb (Misra and Gries, "Finding repeated elements",
/// Science of Computer Programming, 1982).
KeyTables::Candidate* KeyTables::count_miss(const Point& key) {
  const size_t hash = hash_(key);
  Bucket& bucket = sketch_[static_cast<uint32_t>(hash) * sketch_.size() >> 32];
  const auto fingerprint = static_cast<uint32_t>(hash >> 32);

  auto* place = std::ranges::find(bucket, fingerprint, &Candidate::fingerprint);
  if (place == bucket.end()) place = std::ranges::find(bucket, 0, &Candidate::uses);
  if (place == bucket.end()) {
    for (Candidate& other : bucket) --other.uses;
    return nullptr;
  }
  *place = {fingerprint, std::min(place->uses + 1, kUsesToQualify)};
  return place;
}

/// Gives the key a place on the clock, unless the table at the hand is still in use.
bool KeyTables::take_place_for(const Point& key) {
  if (has_room()) {
    clock_.push_back(key);
    return true;
  }
  Point& place = clock_[hand_];
  hand_ = (hand_ + 1) % capacity_;
  const auto victim = residents_.find(place);
  if (victim->second.recent_uses > 0) {
    victim->second.recent_uses /= 2;
    return false;
  }
  residents_.erase(victim);
  place = key;
  return true;
}

std::vector<KeyTables::Lease> KeyTables::find(std::span<const Multiplication> items) {
  std::vector<Lease> leases(items.size());
  if (capacity_ == 0) return leases;

  std::vector<std::pair<const Point*, std::shared_ptr<Table>>> due;
  {
    const std::scoped_lock lock(mutex_);
    if (sketch_.empty()) return leases;
    for (size_t i = 0; i < items.size(); ++i) {
      const Point& key = items[i].point;
      if (const auto found = residents_.find(key); found != residents_.end()) {
        Resident& resident = found->second;
        resident.recent_uses = std::min(resident.recent_uses + 1, kMaxRecentUses);
        leases[i] = resident.table;
        budget_ += kMissesPerBuild / kHitsPerBuild;
        continue;
      }
      ++budget_;
      Candidate* candidate = count_miss(key);
      if (candidate == nullptr || candidate->uses < uses_needed()) continue;
      if (budget_ < kMissesPerBuild || due.size() == kBuildsPerCall) continue;
      candidate->uses = 0;
      // A table that only filled spare room must not keep a busy key out later.
      const int recent_uses = has_room() ? 0 : kUsesToQualify;
      if (!take_place_for(key)) continue;
      budget_ -= kMissesPerBuild;
      leases[i] = due.emplace_back(&key, std::make_shared<Table>()).second;
      residents_.emplace(key, Resident{due.back().second, recent_uses});
    }
    budget_ = std::min(budget_, capacity_ * kMissesPerBuild);
  }

  std::vector<Blank> blanks;
  for (const auto& [key, table] : due) {
    table->entries.resize(cost_.entries);
    blanks.push_back({*key, table->entries.data()});
  }
  if (!blanks.empty()) fill_(blanks);
  for (const auto& [key, table] : due) table->built.store(true, std::memory_order_release);
  for (Lease& lease : leases) {
    if (lease && !lease->built.load(std::memory_order_acquire)) lease = nullptr;
  }
  return leases;
}

}  // namespace smgate::engine::cpu::sm2
