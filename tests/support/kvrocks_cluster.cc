#include "tests/support/kvrocks_cluster.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iomanip>
#include <sstream>
#include <utility>

#include "base/file.h"
#include "tests/support/eventually.h"
#include "tests/support/results.h"
#include "tests/support/vectors.h"

namespace smgate::test {
namespace {

namespace fs = std::filesystem;
using gateway::kvrocks::Facts;
using gateway::kvrocks::Reply;

constexpr std::string_view kNotInstalled =
    "Kvrocks or Sentinel is not installed; run tools/setup.sh cluster.";

std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  return value == nullptr ? "" : value;
}

/// Where tools/setup.sh puts it, or else on the PATH. Empty if it is in neither.
fs::path find_program(const std::string& name) {
  std::string cache = environment("SMGATE_CACHE");
  if (cache.empty()) {
    const std::string xdg = environment("XDG_CACHE_HOME");
    cache = (xdg.empty() ? environment("HOME") + "/.cache" : xdg) + "/smgate";
  }
  std::istringstream folders(cache + "/cluster/bin:" + environment("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access((fs::path(folder) / name).c_str(), X_OK) == 0) return fs::absolute(folder) / name;
  }
  return {};
}

void insist(bool condition, const std::string& otherwise) {
  if (!condition) throw std::runtime_error(otherwise);
}

std::string replace_all(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string example(const std::string& name) {
  return must(read_file(source_dir() / "configs/cluster" / name));
}

std::string group_name(size_t group) { return "g" + std::to_string(group); }

}  // namespace

KvrocksCluster::Server::Server(fs::path folder, fs::path program, std::string password)
    : folder_(std::move(folder)),
      program_(std::move(program)),
      password_(std::move(password)),
      port_(must(tools::ReservedPort::take())) {
  fs::create_directories(folder_);
}

void KvrocksCluster::Server::start() {
  tools::Command command{
      {program_, folder_ / "conf"}, "/dev/null", folder_ / "log", folder_ / "log", folder_};
  if (program_.filename() == "kvrocks")
    command.arguments.insert(command.arguments.begin() + 1, "-c");
  process_ = must(tools::ChildProcess::start(command));
  const bool settled = eventually([&] { return ask({"PING"}) || process_->wait({}); });
  insist(settled && !process_->wait({}),
         program_.string() + " did not start:\n" + must(read_file(folder_ / "log")));
}

void KvrocksCluster::Server::pause() const { process_->pause(); }

void KvrocksCluster::Server::resume() const { process_->resume(); }

void KvrocksCluster::Server::take_data_of(const Server& other) const {
  fs::remove_all(folder_ / "db");
  fs::rename(other.folder_ / "db", folder_ / "db");
}

Result<Reply> KvrocksCluster::Server::ask(const gateway::kvrocks::Command& command) const {
  SMGATE_ASSIGN(const auto connection,
                gateway::kvrocks::Connection::open(address_, std::chrono::seconds(10)));
  SMGATE_TRY(connection->log_in(password_));
  return connection->ask(command);
}

std::string KvrocksCluster::missing() {
  const bool found = !find_program("kvrocks").empty() && !find_program("redis-sentinel").empty();
  return std::string(found || !environment("SMGATE_REQUIRE_KVROCKS").empty() ? "" : kNotInstalled);
}

KvrocksCluster::KvrocksCluster(Shape shape) : shape_(std::move(shape)) {
  insist(!find_program("kvrocks").empty() && !find_program("redis-sentinel").empty(),
         std::string(kNotInstalled));
  std::signal(SIGPIPE, SIG_IGN);
  must(write_private_file(scratch_.path() / "password", shape_.password + "\n", IfExists::kFail));
  for (size_t group = 0; group < shape_.groups; ++group) {
    for (size_t index = 0; index < size(); ++index) start_server(index, group);
    await_replicas(shape_.replicas, group);
  }
  for (size_t i = 0; i < shape_.sentinels; ++i) start_sentinel();
  for (size_t group = 0; group < shape_.groups; ++group) await_replicas(shape_.replicas, group);
}

void KvrocksCluster::start_server(size_t index, size_t group) {
  Server& added =
      servers_.emplace_back(scratch_.path() / ("kvrocks" + std::to_string(servers_.size())),
                            find_program("kvrocks"), shape_.password);
  std::ostringstream text;
  text << example("kvrocks.conf") << "port " << added.address().port << "\ndir "
       << added.folder_.string() << "\nlog-dir stdout\nworkers 2\nrocksdb.write_buffer_size 16\n";
  if (index > 0) text << "slaveof 127.0.0.1 " << server(0, group).address().port << "\n";
  if (!shape_.password.empty()) {
    text << "requirepass " << shape_.password << "\nmasterauth " << shape_.password << "\n";
  }
  text << shape_.kvrocks_settings << "\n";
  must(write_private_file(added.folder_ / "conf", text.str(), IfExists::kFail));
  added.start();
}

void KvrocksCluster::start_sentinel() {
  Server& added =
      sentinels_.emplace_back(scratch_.path() / ("sentinel" + std::to_string(sentinels_.size())),
                              find_program("redis-sentinel"), shape_.password);
  std::ostringstream text;
  for (size_t group = 0; group < shape_.groups; ++group) {
    const std::string watched = std::to_string(server(0, group).address().port) + " " +
                                std::to_string(shape_.sentinels / 2 + 1);
    text << replace_all(replace_all(example("sentinel.conf"), "6666 2", watched), " smgate ",
                        " " + group_name(group) + " ");
    if (shape_.password.empty()) continue;
    text << "requirepass " << shape_.password << "\nsentinel auth-pass " << group_name(group) << " "
         << shape_.password << "\n";
  }
  text << "port " << added.address().port << "\n" << shape_.sentinel_settings << "\n";
  must(write_private_file(added.folder_ / "conf", text.str(), IfExists::kFail));
  added.start();
}

gateway::Config::Kvrocks KvrocksCluster::config() const {
  // So long that a slow machine never runs into it. A test of timeouts sets its own.
  gateway::Config::Kvrocks made{.replicas = std::min<size_t>(shape_.replicas, 1),
                                .timeout = std::chrono::seconds(30)};
  for (const Server& watcher : sentinels_) made.sentinels.push_back(watcher.address());
  for (size_t group = 0; group < shape_.groups; ++group) {
    made.groups.push_back(group_name(group));
    if (sentinels_.empty()) made.primaries.push_back(servers_[group * size()].address());
  }
  if (!shape_.password.empty()) {
    made.password_file = made.sentinel_password_file = scratch_.path() / "password";
  }
  return made;
}

std::string KvrocksCluster::toml() const {
  const gateway::Config::Kvrocks made = config();
  std::ostringstream text;
  text << "[store]\nengine = \"kvrocks\"\n[kvrocks]\nreplicas = " << made.replicas
       << "\ngroups = [";
  for (const std::string& group : made.groups) text << std::quoted(group) << ",";
  text << (sentinels_.empty() ? "]\nprimaries = [" : "]\nsentinels = [");
  for (const gateway::Endpoint& address : sentinels_.empty() ? made.primaries : made.sentinels) {
    text << std::quoted(address.to_string()) << ",";
  }
  text << "]\n";
  if (!shape_.password.empty()) {
    text << "password_file = " << made.password_file
         << "\nsentinel_password_file = " << made.password_file << "\n";
  }
  return text.str();
}

KvrocksCluster::Server& KvrocksCluster::primary(size_t group) {
  for (const Server& watcher : sentinels_) {
    const Result<Reply> named =
        watcher.ask({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", group_name(group)});
    for (Server& candidate : servers_) {
      if (named && (*named)[1].text == std::to_string(candidate.address().port)) return candidate;
    }
  }
  return server(0, group);
}

void KvrocksCluster::await_replicas(size_t count, size_t group) {
  const auto confirmed = [&] {
    const Server& leader = primary(group);
    // Replicas are asked to confirm only along with a write.
    const Result<Reply> nudged = leader.ask({"SET", "smgate:nudge", ""});
    const Result<Reply> waited = leader.ask({"WAIT", std::to_string(count), "100"});
    return nudged && waited && waited->number >= static_cast<int64_t>(count);
  };
  insist(eventually([&] { return sentinels_know(count, group) && (count == 0 || confirmed()); }),
         "The replicas of " + group_name(group) + " did not catch up.");
}

bool KvrocksCluster::sentinels_know(size_t replicas, size_t group) {
  const std::string port = std::to_string(primary(group).address().port);
  return std::ranges::all_of(sentinels_, [&](const Server& watcher) {
    if (!watcher.process_) return true;
    const Result<Reply> master = watcher.ask({"SENTINEL", "MASTER", group_name(group)});
    const Result<Reply> listed = watcher.ask({"SENTINEL", "SLAVES", group_name(group)});
    if (!master || !listed) return false;
    const Facts facts = Facts::of_pairs(*master);
    const auto follows = [&](const Reply& entry) {
      const Facts replica = Facts::of_pairs(entry);
      return replica.text("flags") == "slave" && replica.text("master-link-status") == "ok" &&
             replica.text("master-port") == port;
    };
    return facts.text("port") == port && facts.text("flags") == "master" &&
           facts.number("num-other-sentinels") + 1 == sentinels_.size() &&
           std::cmp_greater_equal(std::ranges::count_if(listed->items, follows), replicas);
  });
}

}  // namespace smgate::test
