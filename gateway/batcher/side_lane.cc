#include "gateway/batcher/side_lane.h"

#include "gateway/batcher/scheduling.h"

namespace smgate::gateway {

void SideLane::Ration::take(int64_t now, int64_t cost) {
  const int64_t most = most_saved_ * one_in_;
  const int64_t due = std::max(paid_for_at_, now - most) + cost * one_in_;
  // Debts are bounded too, or a tenant that was long alone would never be quiet again.
  paid_for_at_ = std::min(due, now + 4 * most);
}

SideLane::SideLane(WorkerPool& workers) : workers_(workers) { thread_.post(ask_for_short_slices); }

bool SideLane::Pass::spend(size_t cost) {
  lane_.workers_.count_work(cost);
  const auto work = static_cast<int64_t>(cost);
  const std::scoped_lock lock(lane_.mutex_);
  ration_.take(lane_.now(), work);
  if (!is_quiet()) return false;
  lane_.ration_.take(lane_.now(), work);
  return true;
}

void SideLane::Pass::post(Task task) {
  SideLane& lane = lane_;  // The pass may be gone as soon as its task has been posted.
  std::unique_lock lock(lane.mutex_);
  const bool quiet = is_quiet();
  lock.unlock();
  if (!quiet || !lane.thread_.try_post(task, kMostWaiting)) lane.workers_.post(std::move(task));
}

bool SideLane::Pass::is_quiet() const {
  return ration_.has_some(lane_.now()) && lane_.ration_.has_some(lane_.now());
}

}  // namespace smgate::gateway
