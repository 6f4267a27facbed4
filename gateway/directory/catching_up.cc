// How a tenant keeps up with the other gateways on a shared store.

#include <thread>

#include "gateway/cluster/news.h"
#include "gateway/cluster/news.pb.h"
#include "gateway/directory/tenant.h"

namespace smgate::gateway {
namespace {

using namespace std::literals;

constexpr int kMostLosses = 64;

template <class T>
void raise_to(std::atomic<T>& value, T least) {
  for (T seen = value; seen < least && !value.compare_exchange_weak(seen, least);) continue;
}

}  // namespace

Status Tenant::catch_up() {
  // Asked without the turn, so that finding nothing new keeps nobody waiting.
  SMGATE_ASSIGN(const RecordDelta delta, vault_.look_ahead());
  if (delta.version <= vault_.version()) return {};
  Turns::Turn turn = turns_.wait();
  Status absorbed = vault_.absorb(delta);
  turn.reset();
  announce_revocation();  // Even a failure may have taken in some of the changes.
  return absorbed;
}

Result<Mark> Tenant::confirm() {
  const Instant asked = instant_now();
  SMGATE_ASSIGN(const std::vector<Mark> marks, context_.store.peers()->confirm({&id_, 1}));
  SMGATE_TRY(reach(marks.front(), asked));
  return marks.front();
}

Status Tenant::reach(const Mark& mark, Instant asked) {
  if (mark.erased) {
    vault_.close();
    announce_revocation();
    return {};
  }
  if (mark.version > vault_.version()) SMGATE_TRY(catch_up());
  if (mark.version > vault_.version()) {
    return reason::kStoreFailed("The store's primary has just changed; retry.");
  }
  raise_to(confirmed_head_, mark.head);
  raise_to(vouched_at_, asked);
  return {};
}

Sequence Tenant::head() const {
  return is_shared_ ? confirmed_head_.load() : context_.store.mail().head(id_);
}

Status Tenant::check_freshness() const {
  if (!is_shared_ || instant_now() - vouched_at_.load() < context_.config.kvrocks.stale_after) {
    return {};
  }
  return reason::kStoreFailed(
      "This gateway has lost touch with the store, and cannot tell what has been revoked; retry, "
      "or use another.");
}

Status Tenant::recover_from_race(uint64_t tried, int losses) {
  if (losses > 1) {
    news::News message;
    message.set_starving(true);
    tell_peers(context_, vault_, message);
  }
  SMGATE_TRY(catch_up());
  if (vault_.version() != tried && losses < kMostLosses) return {};
  return reason::kDirectoryChanged(
      "Other gateways kept changing the directory, and nothing was stored; retry.");
}

void Tenant::pause_if_asked(Instant began) {
  // To get in, the other gateway must read this write and make its own.
  if (!asked_for_way_.exchange(false)) return;
  std::this_thread::sleep_for(
      std::clamp<std::chrono::nanoseconds>(4 * (instant_now() - began), 20ms, 1s));
}

}  // namespace smgate::gateway
