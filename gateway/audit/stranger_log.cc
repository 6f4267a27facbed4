#include "gateway/audit/stranger_log.h"

namespace smgate::gateway {

void StrangerLog::record(const std::string& action, const std::string& account,
                         const std::string& outcome, const std::string& source) {
  const std::scoped_lock lock(mutex_);
  const Time now = now_();
  if (std::chrono::abs(now - day_began_) >= std::chrono::days(1)) {
    enter_all();
    sums_.clear();
    day_began_ = now;
    single_entries_ = 0;
  }

  Sum& sum = sums_[{action, account, outcome}];
  v1::AuditEntry& entry = sum.waiting;
  if (entry.count() == 0) {
    entry.set_time_ms(to_unix_ms(now));
    entry.set_actor_kind(v1::ACTOR_KIND_STRANGER);
    entry.set_actor(account);
    entry.set_source(source);
    entry.set_action(action);
    entry.set_outcome(outcome);
  } else if (entry.source() != source) {
    entry.set_source("several");
  }
  entry.set_count(entry.count() + 1);

  if (single_entries_ < kSingleEntriesPerDay) {
    ++single_entries_;
    enter(sum);
    sum.entered = 0;
  } else if (entry.count() >= sum.entered) {
    enter(sum);
  }
}

void StrangerLog::flush() {
  const std::scoped_lock lock(mutex_);
  enter_all();
}

void StrangerLog::enter(Sum& sum) {
  if (sum.waiting.count() == 0 || !log_.append(sum.waiting)) return;
  sum.entered += sum.waiting.count();
  sum.waiting.Clear();
}

void StrangerLog::enter_all() {
  for (auto& [key, sum] : sums_) enter(sum);
}

}  // namespace smgate::gateway
