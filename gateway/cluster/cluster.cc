#include "gateway/cluster/cluster.h"

#include "base/sleep.h"
#include "gateway/cluster/news.pb.h"
#include "gateway/relay/bulletin.h"

namespace smgate::gateway {
namespace {

constexpr auto kPulseInterval = std::chrono::seconds(1);
constexpr size_t kNewsListeners = 4;
constexpr size_t kMostWaitingNewsBytes = 64 * kMiB;

}  // namespace

Cluster::Cluster(const Context& context, Vault& deployment, Identity& identity, Tenants& tenants,
                 Relay& relay)
    : context_(context),
      peers_(context.store.peers()),
      deployment_(deployment),
      tenants_(tenants),
      relay_(relay),
      roster_(context, identity) {
  tell_peers_of_writes(context, deployment);
}

void Cluster::start() {
  if (peers_ == nullptr) return;
  listeners_.emplace("listener", kNewsListeners, 1);
  const auto waiting = std::make_shared<std::atomic<size_t>>(0);
  peers_->listen([this, waiting](TenantId id, Bytes sealed) {
    // What there is no room for is lost, as any news may be.
    if (*waiting >= kMostWaitingNewsBytes) return;
    const size_t bytes = sealed.size();
    *waiting += bytes;
    const bool queued = listeners_->try_post(id, [this, waiting, id, sealed = std::move(sealed)] {
      *waiting -= sealed.size();
      if (id == kDeployment) return hear_of_deployment(sealed);
      if (const TenantRef tenant = tenants_.find(id)) hear_of(tenant, sealed);
    });
    if (!queued) *waiting -= bytes;
  });
  for (const std::string& group : context_.config.kvrocks.groups) {
    pulses_.emplace_back([this, &group](const std::stop_token& stop) { beat(stop, group); });
  }
}

void Cluster::stop() {
  if (!listeners_) return;
  peers_->listen(nullptr);
  for (std::jthread& thread : pulses_) thread.request_stop();
  pulses_.clear();
  listeners_->stop();
  listeners_.reset();
}

void Cluster::introduce() const {
  news::News message;
  if (peers_ == nullptr || !roster_.describe_self(*message.mutable_card())) return;
  tell_peers(context_, deployment_, message);
}

void Cluster::beat(const std::stop_token& stop, const std::string& group) {
  while (!stop.stop_requested()) {
    const Instant next = instant_now() + kPulseInterval;
    if (const Status beaten = pulse(group); !beaten) {
      context_.counters.fault("pulse_failed", beaten.error().message);
    }
    sleep_until(stop, next);
  }
}

Status Cluster::pulse(const std::string& group) {
  std::vector<TenantRef> tenants = tenants_.list_after("");
  std::erase_if(tenants, [&](const TenantRef& tenant) { return tenant->store_group() != group; });
  std::vector<TenantId> ids;
  ids.reserve(tenants.size() + 1);
  for (const TenantRef& tenant : tenants) ids.push_back(tenant->id());
  if (group == context_.config.kvrocks.groups.front()) {
    ids.push_back(kDeployment);
    introduce();
    roster_.update();
  }
  if (ids.empty()) return {};

  const Instant asked = instant_now();
  SMGATE_ASSIGN(const std::vector<Mark> marks, peers_->confirm(ids));
  Status status;
  for (size_t i = 0; i < tenants.size(); ++i) {
    if (Status reached = tenants[i]->reach(marks[i], asked); !reached) {
      status = std::move(reached);
    } else {
      relay_.hear(tenants[i]->id(), marks[i]);
    }
  }
  if (ids.back() == kDeployment && marks.back().version > deployment_.version()) {
    SMGATE_TRY(deployment_.catch_up());
  }
  return status;
}

void Cluster::hear_of_deployment(ByteView sealed) {
  news::News message;
  if (!open_news(context_, deployment_, sealed, message)) return;
  if (message.has_card() && roster_.note(message.card())) introduce();
  // If this fails, so will the next pulse, which reports it.
  if (message.version() > deployment_.version()) static_cast<void>(deployment_.catch_up());
}

void Cluster::hear_of(const TenantRef& tenant, ByteView sealed) {
  news::News message;
  if (!open_news(context_, tenant->vault(), sealed, message)) return;
  if (message.starving()) tenant->give_way();
  // Mail cannot be offered under an older directory than it was addressed under.
  if (message.version() > tenant->vault().version()) static_cast<void>(tenant->catch_up());
  if (message.version() > tenant->vault().version()) return;
  if (message.has_commit() || !message.transients().empty()) {
    relay_.hear(tenant->id(), Bulletin::of(context_, *tenant, message));
  }
}

}  // namespace smgate::gateway
