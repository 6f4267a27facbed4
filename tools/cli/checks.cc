// `smgate serve --check` and `smgate selftest`.

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/file.h"
#include "gateway/app/certificates.h"
#include "gateway/app/start_up.h"
#include "gateway/http/routes.h"
#include "gateway/store/rocks/inspection.h"
#include "tools/cli/host.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

namespace fs = std::filesystem;
using nlohmann::ordered_json;

/// Each check's outcome, so that one failure does not hide the next.
class Checklist {
 public:
  void add(const std::string& name, const Result<std::string>& outcome) {
    const std::string& detail = outcome ? *outcome : outcome.error().message;
    json["checks"].push_back({{"name", name}, {"ok", outcome.ok()}, {"detail", detail}});
    text_ += fmt::format("{:<7}{:<15}{}\n", outcome ? "ok" : "FAILED", name, detail);
    if (!outcome && first_failure_) first_failure_ = outcome.error();
  }

  Status print(const HostArguments& arguments) {
    json["ok"] = first_failure_.ok();
    SMGATE_TRY(print_report(arguments, json, text_));
    return first_failure_;
  }

  ordered_json json;

 private:
  std::string text_;
  Status first_failure_;
};

/// The folder itself, or the one in which it would be made.
fs::path nearest_folder(const fs::path& wanted) {
  fs::path folder = fs::absolute(wanted);
  while (!gateway::may_exist(folder)) folder = folder.parent_path();
  return folder;
}

Status check_writable(const fs::path& wanted) {
  const fs::path folder = nearest_folder(wanted);
  if (faccessat(AT_FDCWD, (folder / ".").c_str(), W_OK | X_OK, AT_EACCESS) == 0) return {};
  return kFileError("Cannot write in " + folder.string() + ": " +
                    std::generic_category().message(errno) + ".");
}

Result<std::string> check_first_start(const Host& host) {
  if (gateway::is_missing_key_file(host.key_source)) {
    const fs::path folder = fs::absolute(host.key_source).parent_path();
    SMGATE_TRY(check_writable(folder));
    if (!gateway::may_exist(folder) && folder != fs::absolute(host.data() / "key").parent_path()) {
      return kFileError("There is no folder " + folder.string() + " for the master key.");
    }
    return "None yet. First start will make it, and the master key " + host.key_source + ".";
  }
  SMGATE_ASSIGN(const auto master, gateway::MasterKey::open(host.engine, host.key_source));
  return "None yet. First start will make it, under the master key " + master->name() + ".";
}

/// A gateway deletes files as it compacts, which can fail an attempt.
Result<std::string> check_store_in_use(const Host& host) {
  Result<Bytes> stored = gateway::wrapped_key_in({host.store_folder()});
  for (int attempt = 1; !stored && attempt < 10; ++attempt) {
    stored = gateway::wrapped_key_in({host.store_folder()});
  }
  SMGATE_TRY(stored);
  SMGATE_ASSIGN(const auto wrapped, gateway::WrappedKey::parse(*stored));
  SMGATE_TRY(gateway::unwrap_with(host.engine, host.key_source, wrapped));
  return "A gateway is using it. Its format is known, and the master key " +
         wrapped.master_key_name() + " opens it.";
}

/// Loads what a start would.
Result<std::string> check_by_loading(const Host& host) {
  SMGATE_ASSIGN(const auto store, gateway::open_store(host.config, gateway::Opening::kReadOnly));
  SMGATE_ASSIGN(const bool is_new, gateway::awaits_first_key(host.config, store->records()));
  if (is_new) return check_first_start(host);
  SMGATE_ASSIGN(const auto wrapped, gateway::WrappedKey::load(store->records()));
  SMGATE_ASSIGN(const auto key, gateway::unwrap_with(host.engine, host.key_source, wrapped));
  const gateway::Vault deployment(host.engine, store->records(), gateway::kDeployment, key);
  SMGATE_TRY(deployment.load(gateway::RecordKind::kIdentity,
                             [](uint64_t /*id*/, ByteView /*value*/) { return Status(); }));
  return "It loads, and the master key " + wrapped.master_key_name() + " opens it.";
}

Result<std::string> check_store_and_key(const Host& host) {
  SMGATE_TRY(check_writable(host.data()));
  if (!host.is_embedded()) return check_by_loading(host);
  SMGATE_ASSIGN(const bool exists, gateway::has_embedded_store(host.config));
  if (!exists) return check_first_start(host);
  SMGATE_TRY(check_writable(host.store_folder()));
  // The lock is let go at once: a check must not keep a gateway from starting.
  const bool in_use = !gateway::FolderLock::keep_gateway_out(host.store_folder());
  return in_use ? check_store_in_use(host) : check_by_loading(host);
}

Result<std::string> check_certificates(const Host& host) {
  SMGATE_ASSIGN(const Time expiry, gateway::Certificates::check(host.engine, host.config));
  return "The first certificate to expire does so on " + to_text(expiry) + ".";
}

Result<std::string> check_engine(const Host& host) {
  SMGATE_ASSIGN(const auto engine, gateway::start_engine(host.config.engine));
  return engine.description();
}

Result<std::string> check_known_answers(ordered_json& paths) {
  std::string passed;
  for (const engine::Isa isa : engine::supported_isas()) {
    SMGATE_TRY(engine::Engine::create({.isa = isa}));
    paths.push_back(engine::name_of(isa));
    passed += (passed.empty() ? "" : ", ") + std::string(engine::name_of(isa));
  }
  return "SM2, SM3 and SM4-GCM pass on " + passed + ".";
}

Result<std::string> check_gpus(const Host& host, ordered_json& names) {
  SMGATE_ASSIGN(const auto engine, gateway::start_engine(host.config.engine));
  const engine::GpuState state = engine.gpu_state();
  for (const engine::GpuDeviceState& device : state.devices) names.push_back(device.name);
  if (state.absence != engine::GpuAbsence::kFailedTests) return engine.gpu_description();
  return engine::kGpuUnavailable(engine.gpu_description());
}

/// Appends and syncs as the store's log does, in a file that has no name.
Result<std::string> check_disk(const Host& host, ordered_json& times) {
  constexpr size_t kMostSyncs = 200;
  constexpr std::chrono::seconds kLongest{2};
  using Clock = std::chrono::steady_clock;

  const fs::path folder = nearest_folder(host.data());
  const fs::path file = folder / (".selftest-" + to_hex(random_bytes(8)));
  const int fd = open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  bool ok = fd >= 0 && unlink(file.c_str()) == 0;
  const Bytes block = random_bytes(4096);
  std::vector<double> ms;
  for (const auto end = Clock::now() + kLongest; ok && ms.size() < kMostSyncs;) {
    const auto start = Clock::now();
    ok = write(fd, block.data(), block.size()) == std::ssize(block) && fdatasync(fd) == 0;
    ms.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    if (Clock::now() >= end) break;
  }
  const std::string cause = std::generic_category().message(errno);
  if (fd >= 0) close(fd);
  if (!ok) return kFileError("Cannot write and sync in " + folder.string() + ": " + cause + ".");

  std::ranges::sort(ms);
  times = {{"syncs", ms.size()}, {"median_ms", ms[ms.size() / 2]}, {"slowest_ms", ms.back()}};
  return fmt::format("{:.2f} ms is the median of {} in {}; the slowest took {:.2f} ms.",
                     ms[ms.size() / 2], ms.size(), folder.string(), ms.back());
}

}  // namespace

Status check_start(const HostArguments& arguments) {
  Checklist list;
  const Result<Host> host = Host::open(arguments);
  if (host) {
    list.add("configuration", arguments.gateway.config.value_or("The defaults.").string());
    if (const Status console = gateway::http::check_settings(host->config.console); !console) {
      list.add("console", console.error());
    }
    list.add("engine", check_engine(*host));
    list.add("TLS", check_certificates(*host));
    list.add("store", check_store_and_key(*host));
  }
  // As a start does, this says nothing on stdout about a file that it cannot read.
  if (!host && !arguments.json) return host.error();
  if (!host) list.add("configuration", host.error());
  return list.print(arguments);
}

Status self_test(const HostArguments& arguments) {
  SMGATE_ASSIGN(const Host host, Host::open(arguments));
  ordered_json paths = ordered_json::array();
  ordered_json gpus = ordered_json::array();
  ordered_json sync;
  Checklist list;
  list.add("CPU path", host.engine.description());
  list.add("known answers", check_known_answers(paths));
  list.add("GPUs", check_gpus(host, gpus));
  list.add("disk sync", check_disk(host, sync));
  list.json.update({{"engine", engine::name_of(host.engine.isa())},
                    {"paths_passed", paths},
                    {"gpus", gpus},
                    {"disk_sync", sync}});
  return list.print(arguments);
}

}  // namespace smgate::tools
