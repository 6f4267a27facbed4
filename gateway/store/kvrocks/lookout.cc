#include "gateway/store/kvrocks/lookout.h"

#include <pthread.h>

#include "base/sleep.h"
#include "gateway/store/kvrocks/layout.h"
#include "gateway/store/kvrocks/settings.h"

namespace smgate::gateway::kvrocks {
namespace {

constexpr Duration kBetweenLooks{200};
constexpr Duration kBetweenChecks{10'000};
/// A replica that is no more of RocksDB's updates behind than this catches up within a second.
constexpr uint64_t kLagInStep = 50'000;

}  // namespace

Lookout::Lookout(const GroupOptions& options)
    : options_(options),
      sentinels_(options),
      view_{.problem = reason::kStoreFailed("Its servers have not answered yet."),
            .required = options.replicas},
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

Lookout::~Lookout() {
  thread_.request_stop();
  thread_.join();
  if (view_.session) view_.session->close();
}

Lookout::View Lookout::view() const {
  const std::scoped_lock lock(mutex_);
  return view_;
}

void Lookout::publish(const View& view) {
  const std::scoped_lock lock(mutex_);
  view_ = view;
}

void Lookout::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "kv-lookout");
  for (View next = view(); !stop.stop_requested(); sleep_for(stop, kBetweenLooks)) {
    const Status status = look(next);
    // A question that went unanswered ends nothing: the session has timeouts of its own.
    if (next.session && !status && status.error().is(kBadConfig)) next.session->close();
    if (next.session && next.session->is_closed()) next.session.reset();
    next.problem = next.session ? Status() : status;
    if (!next.session && status) next.problem = reason::kStoreFailed("The link to it has ended.");
    publish(next);
  }
}

Status Lookout::look(View& view) {
  SMGATE_TRY(find_primary(view));
  if (view.session && view.session->is_closed()) view.session.reset();
  SMGATE_ASSIGN(std::vector<Endpoint> attached, ask_primary(view));
  if (view.session) publish(view);  // Writes may be waiting for it, and a check can be slow.
  SMGATE_TRY(check(std::move(attached), view));
  if (view.session) return {};
  SMGATE_ASSIGN(view.session, Session::open(opinion_.primary, options_.password, options_.timeout));
  return {};
}

Status Lookout::find_primary(View& view) {
  if (options_.sentinels.empty()) {
    opinion_.primary = options_.primary;
    return {};
  }
  if (troubled_) sentinels_.doubt();
  Result<Opinion> opinion = sentinels_.ask();
  // A primary that works needs no Sentinel.
  if (!opinion) return opinion_.primary.port != 0 ? Status() : Status(opinion.error());

  const std::string primary = opinion->primary.to_string();
  if (opinion_.primary.port != 0 && opinion_.primary.to_string() != primary) {
    log::warning("Kvrocks group " + options_.name + " has a new primary, " + primary + ".");
    if (view.session) view.session->close();
    ++view.failovers;
    probe_.reset();
    in_step_.clear();
  }
  opinion_ = *std::move(opinion);
  return {};
}

Result<std::vector<Endpoint>> Lookout::ask_primary(View& view) {
  if (!probe_ || probe_->is_broken()) {
    SMGATE_ASSIGN(probe_, open_probe(opinion_.primary, options_.password));
  }
  const std::array<Command, 3> questions{
      {{"INFO", "replication"}, {"INFO", "keyspace"}, {"HMGET", key::kGroup, "totals", "floor"}}};
  const Result<std::vector<Reply>> replies = probe_->ask_all(questions);
  if (!replies) {
    // If a setting is why it refuses, say which.
    if (!probe_->is_broken()) SMGATE_TRY(check_settings(options_, opinion_.primary, {}));
    probe_.reset();
    return replies.error();
  }
  const Facts replication = Facts::of_text((*replies)[0].text, '\n', ':');
  if (replication.text("role") != "master") {
    if (view.session) view.session->close();
    return reason::kStoreFailed(opinion_.primary.to_string() + " is a replica, not a primary.");
  }

  const Facts space = Facts::of_text((*replies)[1].text, '\n', ':');
  view.free_bytes = UINT64_MAX;
  const auto limit = [&](uint64_t most, uint64_t used) {
    if (most == 0 || most - std::min(most, used) >= view.free_bytes) return;
    view.capacity_bytes = most;
    view.free_bytes = most - std::min(most, used);
  };
  limit(space.number("disk_capacity"), space.number("used_disk_size"));
  limit(space.number("max_db_size"), space.number("used_db_size"));
  ByteReader totals((*replies)[2][0].text);
  view.waiting = totals.u64();
  view.stored_bytes = totals.u64();
  view.purge_floor = decode_time(number_in((*replies)[2][1].text));
  return count_replicas(replication, view);
}

std::vector<Endpoint> Lookout::count_replicas(const Facts& replication, View& view) {
  std::vector<Endpoint> attached;
  for (uint64_t i = 0; i < replication.number("connected_slaves"); ++i) {
    const Facts replica = Facts::of_text(replication.text("slave" + std::to_string(i)), ',', '=');
    if (replica.text("ip").empty()) continue;
    attached.push_back(replica.address("ip", "port"));
    if (replica.number("lag") <= kLagInStep) in_step_.insert(attached.back().to_string());
  }
  // Only Sentinel's word releases a replica: one that has left the primary may be the next.
  std::erase_if(in_step_, [&](const std::string& replica) {
    const auto is_it = [&](const Endpoint& other) { return other.to_string() == replica; };
    return opinion_.absent.contains(replica) || options_.sentinels.empty() ||
           (std::ranges::none_of(opinion_.replicas, is_it) &&
            std::ranges::none_of(attached, is_it));
  });
  view.replicas = static_cast<uint32_t>(attached.size());
  view.required = std::max(options_.replicas, static_cast<uint32_t>(in_step_.size()));
  return attached;
}

Status Lookout::check(std::vector<Endpoint> attached, const View& view) {
  std::erase_if(attached, [&](const Endpoint& replica) {
    return opinion_.absent.contains(replica.to_string());
  });
  std::set<std::string> names;
  for (const Endpoint& replica : attached) names.insert(replica.to_string());
  const Instant now = std::chrono::steady_clock::now();
  if (view.session && std::ranges::includes(checked_, names) &&
      now < checked_at_ + kBetweenChecks) {
    return {};
  }
  SMGATE_ASSIGN(auto advice, check_settings(options_, opinion_.primary, attached));
  for (const std::string& line : advice) {
    if (std::ranges::find(advice_, line) != advice_.end()) continue;
    log::warning("Kvrocks group " + options_.name + ": " + line);
  }
  advice_ = std::move(advice);
  checked_ = std::move(names);
  checked_at_ = now;
  return {};
}

}  // namespace smgate::gateway::kvrocks
