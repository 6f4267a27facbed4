#pragma once

// How a command on a gateway's machine gets at its settings, its store and the gateway itself.

#include <nlohmann/json.hpp>

#include "gateway/app/data_folder.h"
#include "gateway/store/rocks/backup.h"
#include "sdk/cpp/operator.h"
#include "tools/cli/host_commands.h"

namespace smgate::tools {

/// For calls that wait for RocksDB to flush or compact.
inline constexpr std::chrono::minutes kStorePatience{30};

struct Host {
  static Result<Host> open(const HostArguments& arguments);

  const std::filesystem::path& data() const { return config.server.data; }
  std::filesystem::path store_folder() const { return data() / gateway::kStoreFolder; }
  bool is_embedded() const { return config.store.engine == gateway::StoreEngine::kRocksDb; }
  /// Fails with a pointer to the cluster's manual.
  Status require_embedded() const;
  /// Fails unless there is an embedded store.
  Status require_store() const;

  /// Keeps other such commands out of the data folder.
  Result<gateway::FolderLock> lock_data() const;
  Result<sdk::Operator> running_gateway() const;

  gateway::Config config;
  engine::Engine engine;
  std::string key_source;  ///< The command line's, or else the configured one.
};

/// Calls `use` with the store, or, if a gateway has that open, with a snapshot of it. Either way
/// nobody writes what it is given.
Status with_still_store(const Host& host,
                        const std::function<Status(const gateway::RocksOptions&)>& use);

/// Shows the MiB that a step has worked through, on a terminal, for as long as a copy of it lives.
gateway::OnProgress show_mebibytes(const std::string& label, uint64_t total_bytes);

uint64_t bytes_in(const std::filesystem::path& folder);
/// "12.3 MiB".
std::string size_text(uint64_t bytes);

/// Prints one or the other.
Status print_report(const HostArguments& arguments, const nlohmann::ordered_json& json,
                    const std::string& text);

}  // namespace smgate::tools
