#include "gateway/store/kvrocks/settings.h"

#include <charconv>
#include <set>

namespace smgate::gateway::kvrocks {
namespace {

struct Requirement {
  std::string_view setting;
  std::string_view value;
  std::string_view otherwise;
};

constexpr std::array<Requirement, 9> kRequirements{{
    {"rocksdb.write_options.sync", "yes", "a power cut loses accepted mail"},
    {"rocksdb.write_options.disable_wal", "no", "writes are neither kept nor replicated"},
    {"rocksdb.write_options.write_batch_max_bytes", "0", "a large commit may be cut short"},
    {"use-rsid-psync", "yes", "a former primary may rejoin with another history"},
    {"slave-read-only", "yes", "a former primary goes on taking writes"},
    {"slave-empty-db-before-fullsync", "no", "a replica may be promoted while it is empty"},
    {"lua-strict-key-accessing", "no", "the gateway's script cannot run"},
    {"cluster-enabled", "no", "the gateway's keys are refused"},
    {"timeout", "0", "the gateway's idle connections are cut"},
}};

/// Sentinel's last report of a replica may be a second old, and it may count a second's silence
/// from before the primary failed.
constexpr uint64_t kLeastDownAfter = 2000;
constexpr size_t kFewestSentinels = 3;

/// Whether it is at least the release whose WAIT was checked.
bool is_recent(std::string_view version) {
  std::pair<int, int> release;
  const char* const start = version.data();
  const char* const end = start + version.size();
  const char* const dot = std::from_chars(start, end, release.first).ptr;
  if (dot != end) std::from_chars(dot + 1, end, release.second);
  return release >= std::pair(2, 14);
}

class Inspection {
 public:
  explicit Inspection(const GroupOptions& options) : options_(options) {}

  Status server(const Endpoint& address) {
    SMGATE_ASSIGN(const auto connection, open_probe(address, options_.password));
    const std::string who = "Kvrocks at " + address.to_string();
    SMGATE_ASSIGN(const Reply info, connection->ask({"INFO", "server"}));
    if (!is_recent(Facts::of_text(info.text, '\n', ':').text("kvrocks_version"))) {
      wrong(address.to_string() + " is not Kvrocks 2.14 or later.");
      return {};
    }
    const Result<Reply> listed = connection->ask({"CONFIG", "GET", "*"});
    if (!listed && connection->is_broken()) return listed.error();
    if (!listed) return kBadConfig("Its settings cannot be read. " + listed.error().message);

    const Facts settings = Facts::of_pairs(*listed);
    for (const auto& [setting, value, otherwise] : kRequirements) {
      if (settings.text(setting) == value) continue;
      wrong(who + " has `" + std::string(setting) + " " + std::string(settings.text(setting)) +
            "`. Set it to " + std::string(value) + ", or " + std::string(otherwise) + ".");
    }
    if (options_.sentinels.empty()) return {};
    if (settings.text("masterauth") != settings.text("requirepass")) {
      wrong(who + " needs a `masterauth` equal to its `requirepass`, to follow a new primary.");
    }
    priorities_.insert(settings.number("slave-priority"));
    priority_list_ +=
        " " + address.to_string() + " has " + std::string(settings.text("slave-priority")) + ".";
    return {};
  }

  Status sentinel(const Endpoint& address, const Endpoint& primary) {
    SMGATE_ASSIGN(const auto connection, open_probe(address, options_.sentinel_password));
    const std::string who = "Sentinel at " + address.to_string();
    const Result<Reply> reply = connection->ask({"SENTINEL", "MASTER", options_.name});
    if (!reply && (connection->is_broken() || reply.error().is(kBadConfig))) return reply.error();
    if (!reply) {
      advice_.push_back(who + " has no `sentinel monitor " + options_.name + "`.");
      return {};
    }
    const Facts group = Facts::of_pairs(*reply);
    if (const uint64_t after = group.number("down-after-milliseconds"); after < kLeastDownAfter) {
      wrong(who + " has `down-after-milliseconds " + std::to_string(after) +
            "`. Set it to at least " + std::to_string(kLeastDownAfter) +
            ", or it may rank replicas by what they had before the primary failed.");
    }
    const uint64_t sentinels =
        std::max<uint64_t>(options_.sentinels.size(), group.number("num-other-sentinels") + 1);
    if (group.number("quorum") > sentinels) {
      advice_.push_back(who + " has a `quorum` of " + std::string(group.text("quorum")) +
                        ", which is more Sentinels than are known, so it cannot fail over.");
    }
    if (group.text("flags").find("s_down") != std::string_view::npos &&
        group.address("ip", "port").to_string() == primary.to_string()) {
      advice_.push_back(who + " takes the primary for dead. Check its `auth-pass`.");
    }
    return {};
  }

  /// Another server's silence is no reason to stop: the group is meant to survive it.
  void note(const Status& status) {
    if (status) return;
    if (status.error().is(kBadConfig)) return wrong(status.error().message);
    advice_.push_back("Its settings are not checked until it answers: " + status.error().message);
  }

  Result<std::vector<std::string>> conclude() {
    if (priorities_.size() > 1 || priorities_.contains(0)) {
      wrong(
          "Every server needs the same `slave-priority`, and not 0, or Sentinel may prefer a "
          "replica that lacks accepted mail." +
          priority_list_);
    }
    if (!options_.sentinels.empty() && options_.sentinels.size() < kFewestSentinels) {
      advice_.emplace_back("With fewer than three Sentinels, the loss of one prevents a failover.");
    }
    if (wrong_.empty()) return advice_;
    return kBadConfig("Its settings cannot keep accepted mail safe:" + wrong_);
  }

 private:
  void wrong(const std::string& what) { wrong_ += "\n  " + what; }

  const GroupOptions& options_;
  std::string wrong_;
  std::vector<std::string> advice_;
  std::set<uint64_t> priorities_;
  std::string priority_list_;
};

}  // namespace

Result<std::vector<std::string>> check_settings(const GroupOptions& options,
                                                const Endpoint& primary,
                                                std::span<const Endpoint> replicas) {
  Inspection inspection(options);
  SMGATE_TRY(inspection.server(primary));
  for (const Endpoint& replica : replicas) inspection.note(inspection.server(replica));
  for (const Endpoint& sentinel : options.sentinels)
    inspection.note(inspection.sentinel(sentinel, primary));
  return inspection.conclude();
}

}  // namespace smgate::gateway::kvrocks
