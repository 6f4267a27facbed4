#include "tools/cli/host.h"

#include <fmt/core.h>

#include <thread>

#include "base/file.h"
#include "gateway/app/start_up.h"
#include "smgate/v1/maintenance.pb.h"
#include "tools/cli/access.h"
#include "tools/io/output.h"
#include "tools/io/progress.h"

namespace smgate::tools {

Result<Host> Host::open(const HostArguments& arguments) {
  gateway::log::set_level(gateway::log::Level::kWarning);
  SMGATE_ASSIGN(gateway::Config config, gateway::configure(arguments.gateway));
  SMGATE_ASSIGN(auto engine, engine::Engine::create());
  std::string source =
      arguments.master_key.empty() ? gateway::master_key_source(config) : arguments.master_key;
  return Host{std::move(config), std::move(engine), std::move(source)};
}

Status Host::require_embedded() const {
  if (is_embedded()) return {};
  return gateway::kBackupFailed(
      "This command is for the embedded store. docs/cluster.md says what to do for Kvrocks.");
}

Status Host::require_store() const {
  SMGATE_TRY(require_embedded());
  SMGATE_ASSIGN(const bool exists, gateway::has_embedded_store(config));
  if (exists) return {};
  return gateway::no_store_in(config);
}

Result<gateway::FolderLock> Host::lock_data() const {
  // A gateway takes it for an instant, to see whether a snapshot is still wanted.
  for (int attempt = 1;; ++attempt) {
    auto lock = gateway::FolderLock::take(data(), gateway::FolderLock::kExclusive);
    if (lock || !lock.error().is(gateway::kFolderBusy) || attempt == 10) return lock;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

Result<sdk::Operator> Host::running_gateway() const {
  AdminArguments arguments;
  arguments.data = data();
  return as_operator(arguments);
}

Status with_still_store(const Host& host,
                        const std::function<Status(const gateway::RocksOptions&)>& use) {
  SMGATE_TRY(host.require_store());
  SMGATE_ASSIGN(const auto alone, host.lock_data());
  const auto stopped = gateway::FolderLock::keep_gateway_out(host.store_folder());
  if (stopped) return use({.folder = host.store_folder(), .read_only = true});
  if (!stopped.error().is(gateway::kFolderBusy)) return stopped.error();

  SMGATE_ASSIGN(const sdk::Operator admin, host.running_gateway());
  SMGATE_TRY(admin.call<v1::TakeSnapshotResponse>(v1::TakeSnapshotRequest(), kStorePatience));
  const std::filesystem::path snapshot = host.data() / gateway::kSnapshotFolder;
  Status used = use({.folder = snapshot / gateway::kStoreFolder, .read_only = true});
  static_cast<void>(gateway::remove_tree(snapshot));  // Or else the gateway will.
  return used;
}

gateway::OnProgress show_mebibytes(const std::string& label, uint64_t total_bytes) {
  const auto progress = std::make_shared<Progress>(label + ", MiB", total_bytes / gateway::kMiB);
  return [progress](uint64_t bytes) { progress->update(bytes / gateway::kMiB); };
}

uint64_t bytes_in(const std::filesystem::path& folder) {
  uint64_t bytes = 0;
  std::error_code error;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, error)) {
    const uint64_t size = entry.file_size(error);
    if (!error) bytes += size;
  }
  return bytes;
}

std::string size_text(uint64_t bytes) {
  const auto in = [&](uint64_t unit, const char* name) {
    return fmt::format("{:.1f} {}", static_cast<double>(bytes) / static_cast<double>(unit), name);
  };
  if (bytes >= gateway::kGiB) return in(gateway::kGiB, "GiB");
  return bytes >= gateway::kMiB ? in(gateway::kMiB, "MiB") : in(gateway::kKiB, "KiB");
}

Status print_report(const HostArguments& arguments, const nlohmann::ordered_json& json,
                    const std::string& text) {
  if (!arguments.json) return print(text);
  // A path need not be UTF-8.
  return print(json.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + "\n");
}

}  // namespace smgate::tools
