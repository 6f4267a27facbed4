#include "gateway/batcher/side_lane.h"

#include "gateway/batcher/scheduling.h"

namespace smgate::gateway {
namespace {

int64_t now_ns() { return std::chrono::nanoseconds(instant_now().time_since_epoch()).count(); }

}  // namespace

SideLane::SideLane(WorkerPool& workers) : workers_(workers) { thread_.post(ask_for_short_slices); }

bool SideLane::Pass::spend(size_t cost) {
  lane_.workers_.count_work(cost);
  const auto work = static_cast<int64_t>(cost);
  const std::scoped_lock lock(lane_.mutex_);
  account_->work.take(lane_.all_work(), work);
  if (!lane_.is_quiet(*account_)) return false;
  lane_.work_.take(lane_.all_work(), work);
  return true;
}

void SideLane::Pass::post(Task task) { lane_.post(std::move(task), account_); }

void SideLane::post(Task task, const std::shared_ptr<Account>& account) {
  std::unique_lock lock(mutex_);
  const bool is_moving =
      waiting_ < kMostWaiting && (!task_began_ || instant_now() - *task_began_ < kLongTask);
  if (is_open_ && is_moving && is_quiet(*account)) {
    ++waiting_;
    return thread_.post([this, account, task = std::move(task)] { run(task, *account); });
  }
  lock.unlock();
  workers_.post(std::move(task));
}

void SideLane::run(const Task& task, Account& account) {
  std::unique_lock lock(mutex_);
  --waiting_;
  task_began_ = instant_now();
  lock.unlock();
  const std::chrono::nanoseconds before = thread_cpu_time();
  task();
  const std::chrono::nanoseconds taken = thread_cpu_time() - before;
  lock.lock();
  task_began_.reset();
  account.nanoseconds.take(now_ns(), taken.count());
}

bool SideLane::is_quiet(const Account& account) const {
  return account.work.has_some(all_work()) && work_.has_some(all_work()) &&
         account.nanoseconds.has_some(now_ns());
}

void SideLane::stop() {
  {
    const std::scoped_lock lock(mutex_);
    is_open_ = false;
  }
  thread_.stop();
}

}  // namespace smgate::gateway
