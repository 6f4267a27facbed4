#include "gateway/store/rocks/group_commit.h"

#include <pthread.h>

#include "base/reasons.h"
#include "gateway/store/errors.h"

namespace smgate::gateway::rocks {

GroupCommit::GroupCommit(Database& database) : database_(database), thread_([this] { run(); }) {
  pthread_setname_np(thread_.native_handle(), "commit");
}

GroupCommit::~GroupCommit() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void GroupCommit::append(Change change) {
  {
    const std::scoped_lock lock(mutex_);
    if (waiting_.empty()) waiting_since_ = std::chrono::steady_clock::now();
    waiting_.push_back(std::move(change));
  }
  wake_.notify_one();
}

void GroupCommit::set_window(std::chrono::microseconds window) {
  {
    const std::scoped_lock lock(mutex_);
    window_ = window;
  }
  wake_.notify_one();
}

void GroupCommit::run() {
  for (auto group = take_group(); !group.empty(); group = take_group()) {
    write(group);
    group.clear();  // Frees the bodies now, not after the next wait.
  }
}

std::vector<GroupCommit::Change> GroupCommit::take_group() {
  std::unique_lock lock(mutex_);
  wake_.wait(lock, [this] { return stopping_ || !waiting_.empty(); });
  while (!stopping_ && std::chrono::steady_clock::now() < waiting_since_ + window_) {
    wake_.wait_until(lock, waiting_since_ + window_);
  }
  std::vector<Change> group;
  std::deque<Change> later;
  std::unordered_set<TenantId> tenants;
  for (Change& change : waiting_) {
    if (tenants.insert(change.tenant).second) {
      group.push_back(std::move(change));
    } else {
      later.push_back(std::move(change));
    }
  }
  waiting_ = std::move(later);
  hold_back_large(group);
  return group;
}

void GroupCommit::hold_back_large(std::vector<Change>& group) {
  bool has_small = false;
  size_t other_bytes = 0;
  for (const Change& change : group) {
    if (ExpressLane::takes(change.bytes)) {
      has_small = true;
    } else {
      other_bytes += change.bytes;
    }
  }
  if (!express_lane_.opens(has_small, other_bytes)) return;
  const auto large = std::ranges::stable_partition(group, ExpressLane::takes, &Change::bytes);
  waiting_.insert(waiting_.begin(), std::make_move_iterator(large.begin()),
                  std::make_move_iterator(large.end()));
  group.erase(large.begin(), large.end());
}

void GroupCommit::write(std::vector<Change>& group) {
  const Result<Database::Hold> hold = database_.hold_for_writing();
  if (!hold) {
    for (Change& change : group) change.finish(hold.error());
    return;
  }
  const auto start = std::chrono::steady_clock::now();
  batch_.Clear();
  size_t bytes = 0;
  std::vector<Status> staged;
  staged.reserve(group.size());
  for (Change& change : group) {
    staged.push_back(retired_.contains(change.tenant) ? tenant_deleted() : change.stage(batch_));
    bytes += change.bytes;
  }

  Status written;
  if (batch_.Count() > 0) {
    written = database_.write(batch_);
    if (written) express_lane_.learn(bytes, std::chrono::steady_clock::now() - start);
  }
  for (size_t i = 0; i < group.size(); ++i) group[i].finish(staged[i] ? written : staged[i]);
}

}  // namespace smgate::gateway::rocks
