#include "gateway/relay/feed.h"

namespace smgate::gateway {

void Feed::join(Worker& worker) {
  members_.push_back({&worker});
  share_out();
}

void Feed::leave(const Worker& worker) {
  std::erase_if(members_, [&](const Member& member) { return member.worker == &worker; });
  share_out();
}

void Feed::share_out() {
  for (size_t i = 0; i < members_.size(); ++i) {
    Shards& due = members_[i].due.reset();
    for (size_t shard = i; shard < due.size(); shard += members_.size()) due.set(shard);
  }
  is_settled_ = false;
  hand_over();
}

void Feed::hand_over() {
  if (is_settled_) return;
  Shards taken;
  for (auto& [worker, due, held] : members_) {
    if ((held & ~due).any()) held &= due | worker->busy_shards();
    taken |= held;
  }
  is_settled_ = true;
  for (auto& [worker, due, held] : members_) {
    held |= due & ~taken;
    is_settled_ = is_settled_ && held == due;
    worker->serve(held & due);
  }
}

}  // namespace smgate::gateway
