#include "engine/gpu/pipeline.h"

#include <algorithm>
#include <thread>
#include <tuple>

namespace smgate::engine::gpu {
namespace {

/// False if time ran out. The runtimes' own waits have no time-out, so this polls: at first
/// eagerly, since a sleep would outlast a small batch.
template <class Ready>
bool poll_until(std::chrono::milliseconds timeout, Ready ready) {
  constexpr std::chrono::microseconds kEagerly{100};
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    // The clock comes first, so that a thread that was off the CPU does not blame the device.
    const auto waited = std::chrono::steady_clock::now() - start;
    if (ready()) return true;
    if (waited > timeout) return false;
    if (waited < kEagerly) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(waited / 16);
    }
  }
}

}  // namespace

Status status_of(Fault fault) { return fault != nullptr ? Status(kDeviceFailed(fault)) : Status(); }

Result<std::unique_ptr<Channel>> Target::open(const Capacity& capacity) const {
  Channel* channel = nullptr;
  SMGATE_TRY(status_of(backend->open(index, capacity, channel)));
  return std::unique_ptr<Channel>(channel);
}

Status collect(Channel& channel, uint32_t slot, const Slicer::Packed& packed,
               std::chrono::milliseconds timeout) {
  const uint32_t* verdicts = nullptr;
  Fault fault = nullptr;
  const bool answered = poll_until(timeout, [&] {
    fault = channel.poll(slot, verdicts);
    return fault != nullptr || verdicts != nullptr;
  });
  if (!answered) return kDeviceTimedOut("no answer in " + std::to_string(timeout.count()) + " ms");
  SMGATE_TRY(status_of(fault));
  if (!apply_verdicts(packed, verdicts)) return kDeviceWrong("a verdict made no sense");
  return {};
}

Result<std::unique_ptr<Pipeline>> Pipeline::open(const Target& target, const Capacity& capacity,
                                                 std::chrono::milliseconds timeout) {
  SMGATE_ASSIGN(auto channel, target.open(capacity));
  return std::unique_ptr<Pipeline>(
      new Pipeline(std::move(channel), capacity, target.properties, timeout));
}

Pipeline::Pipeline(std::unique_ptr<Channel> channel, const Capacity& capacity,
                   const Properties& device, std::chrono::milliseconds timeout)
    : channel_(std::move(channel)),
      capacity_(capacity),
      device_(device),
      timeout_(timeout),
      in_slot_(capacity.slots) {
  entries_.reserve(capacity.lanes);
}

Pipeline::~Pipeline() {
  if (!poll_until(timeout_, [&] { return !busy(); })) std::ignore = channel_.release();
}

std::span<const Entry> Pipeline::sort(std::span<IntegrityJob> jobs) {
  entries_.clear();
  for (IntegrityJob& job : jobs) entries_.emplace_back(job);
  sort_by_length(entries_);
  return entries_;
}

/// A batch that would fit one slot is still cut in four, so that its stages overlap, unless the
/// slices would be too small to be worth their launches.
Slicer::Shape Pipeline::shape_for(std::span<const Entry> sorted, const LaunchShape& launch) const {
  uint64_t total = 0;
  for (const Entry& entry : sorted) total += entry.blocks;
  const uint64_t least = std::max(capacity_.blocks / 8, kTileLanes);
  const auto blocks =
      static_cast<uint32_t>(std::clamp<uint64_t>(total / 4, least, capacity_.blocks));
  return {blocks, wave_lanes(device_, launch),
          std::min(capacity_.lanes, blocks / kTileLanes * kTileLanes)};
}

Status Pipeline::run(std::span<const Entry> sorted, const LaunchShape& launch) {
  Slicer slicer(sorted, shape_for(sorted, launch));
  for (uint64_t submitted = 0, collected = 0; !slicer.done() || collected < submitted;) {
    if (!slicer.done() && submitted - collected < capacity_.slots) {
      const auto slot = static_cast<uint32_t>(submitted++ % capacity_.slots);
      in_slot_[slot] = slicer.pack(channel_->staging(slot), ticket_ += 2);
      SMGATE_TRY(status_of(channel_->submit(slot, in_slot_[slot].slice, launch.block_threads)));
    } else {
      const auto slot = static_cast<uint32_t>(collected++ % capacity_.slots);
      SMGATE_TRY(collect(*channel_, slot, in_slot_[slot], timeout_));
    }
  }
  return {};
}

}  // namespace smgate::engine::gpu
