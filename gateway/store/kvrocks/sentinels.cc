#include "gateway/store/kvrocks/sentinels.h"

#include "base/reasons.h"

namespace smgate::gateway::kvrocks {

Result<Opinion> Sentinels::ask() {
  std::string failures;
  bool all_misconfigured = true;
  size_t behind = 0;
  for (size_t tried = 0; tried < options_.sentinels.size(); ++tried, doubt()) {
    uint64_t epoch = 0;
    Result<Opinion> opinion = ask_current(epoch);
    if (opinion && epoch >= epoch_) {
      epoch_ = epoch;
      return opinion;
    }
    if (opinion) ++behind;
    all_misconfigured &= !opinion && opinion.error().is(kBadConfig);
    if (!opinion) failures += " " + opinion.error().message;
  }
  // Sentinels that have been set up anew count from the start again.
  if (behind > options_.sentinels.size() / 2) epoch_ = 0;
  return (all_misconfigured ? kBadConfig : reason::kStoreFailed)(
      "No Sentinel can say which server is the primary." + failures);
}

void Sentinels::doubt() {
  if (options_.sentinels.size() < 2) return;
  current_ = (current_ + 1) % options_.sentinels.size();
  connection_.reset();
}

Result<Opinion> Sentinels::ask_current(uint64_t& epoch) {
  const Endpoint& sentinel = options_.sentinels[current_];
  if (!connection_ || connection_->is_broken()) {
    SMGATE_ASSIGN(connection_, open_probe(sentinel, options_.sentinel_password));
  }
  // During a failover only this command names the new primary.
  const Command which{"SENTINEL", "GET-MASTER-ADDR-BY-NAME", options_.name};
  SMGATE_ASSIGN(const Reply known, connection_->ask(which));
  if (known.is_nil()) {
    return kBadConfig(sentinel.to_string() + " has no `sentinel monitor " + options_.name + "`.");
  }
  const std::array<Command, 3> questions{
      {{"SENTINEL", "MASTER", options_.name}, which, {"SENTINEL", "SLAVES", options_.name}}};
  SMGATE_ASSIGN(const std::vector<Reply> replies, connection_->ask_all(questions));

  epoch = Facts::of_pairs(replies[0]).number("config-epoch");
  Opinion opinion;
  opinion.primary =
      Facts::of_text("host " + replies[1][0].text + "\nport " + replies[1][1].text, '\n', ' ')
          .address("host", "port");
  for (const Reply& entry : replies[2].items) {
    const Facts replica = Facts::of_pairs(entry);
    const bool cut_off =
        replica.text("role-reported") == "slave" && replica.text("master-link-status") != "ok" &&
        replica.address("master-host", "master-port").to_string() == opinion.primary.to_string();
    opinion.replicas.push_back(replica.address("ip", "port"));
    if (cut_off || replica.text("flags").find("s_down") != std::string_view::npos) {
      opinion.absent.insert(opinion.replicas.back().to_string());
    }
  }
  return opinion;
}

}  // namespace smgate::gateway::kvrocks
