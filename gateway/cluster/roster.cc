#include "gateway/cluster/roster.h"

#include "base/release.h"
#include "gateway/cluster/news.pb.h"
#include "smgate/v1/monitor.pb.h"

namespace smgate::gateway {
namespace {

/// It sends its card every second.
constexpr auto kDownAfterSilence = std::chrono::seconds(10);
/// Until then a gateway is expected back, and new devices should know its address.
constexpr auto kForgottenAfterSilence = std::chrono::hours(24);

}  // namespace

bool Roster::describe_self(news::Card& card) const {
  const auto front = identity_.front();
  card.set_name(identity_.gateway_name());
  *card.mutable_addresses() = front->contact.addresses();
  card.set_tls_root_digest(context_.engine.digest(front->contact.tls_root()).copy());
  card.set_version(std::string(kRelease));
  card.set_started_at_ms(to_unix_ms(started_at_));
  return !card.name().empty();
}

bool Roster::note(const news::Card& card) {
  Entry entry{{card.addresses().begin(), card.addresses().end()},
              card.tls_root_digest(),
              card.version(),
              from_unix_ms(card.started_at_ms()),
              system_time()};
  bool is_new = false;
  {
    const std::scoped_lock lock(mutex_);
    Entry& known = others_[card.name()];
    is_new = known.started_at != entry.started_at;
    known = std::move(entry);
  }
  if (is_new) update();
  return is_new;
}

void Roster::update() {
  const Bytes own_root = context_.engine.digest(identity_.front()->contact.tls_root()).copy();
  const Time now = system_time();
  const std::scoped_lock lock(mutex_);
  std::erase_if(others_, [&](const auto& other) {
    return now - other.second.seen_at > kForgottenAfterSilence;
  });
  Identity::Neighbours neighbours;
  for (const auto& [name, other] : others_) {
    // A contact has one root, so a gateway under another could not be reached with it.
    if (other.tls_root_digest != own_root) continue;
    auto& list = now - other.seen_at < kDownAfterSilence ? neighbours.up : neighbours.down;
    list.insert(list.end(), other.addresses.begin(), other.addresses.end());
  }
  identity_.set_neighbours(std::move(neighbours));
}

std::vector<v1::Gateway> Roster::list() const {
  const Time now = system_time();
  news::Card card;
  describe_self(card);
  std::vector<v1::Gateway> gateways(1);
  v1::Gateway& self = gateways.front();
  self.set_name(card.name());
  *self.mutable_addresses() = card.addresses();
  self.set_version(card.version());
  self.set_started_at_ms(card.started_at_ms());
  self.set_seen_at_ms(to_unix_ms(now));
  self.set_is_this(true);
  self.set_up(true);

  const std::scoped_lock lock(mutex_);
  for (const auto& [name, other] : others_) {
    v1::Gateway& gateway = gateways.emplace_back();
    gateway.set_name(name);
    gateway.mutable_addresses()->Add(other.addresses.begin(), other.addresses.end());
    gateway.set_version(other.version);
    gateway.set_started_at_ms(to_unix_ms(other.started_at));
    gateway.set_seen_at_ms(to_unix_ms(other.seen_at));
    gateway.set_up(now - other.seen_at < kDownAfterSilence);
  }
  return gateways;
}

}  // namespace smgate::gateway
