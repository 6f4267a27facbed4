#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "engine/integrity.h"
#include "gateway/config/units.h"
#include "gateway/telemetry/log.h"

namespace smgate::gateway {

inline constexpr Reason kBadConfig{Code::kInvalidArgument, "BAD_CONFIG"};
inline constexpr Reason kCannotListen{Code::kFailedPrecondition, "CANNOT_LISTEN"};

/// HOST:PORT, with an IPv6 host in brackets.
struct Endpoint {
  std::string host;  ///< Without brackets.
  uint16_t port = 0;

  static Result<Endpoint> parse(std::string_view text);
  std::string to_string() const;
  bool is_wildcard() const { return host == "0.0.0.0" || host == "::"; }
};

enum class StoreEngine : uint64_t { kRocksDb, kKvrocks };

/// The settings, by the names that they have in the file. configs/smgate.toml explains each, and a
/// test holds its values to these defaults.
struct Config {
  struct Server {
    Endpoint listen{"127.0.0.1", 7443};
    Endpoint admin_listen{"127.0.0.1", 7444};
    std::vector<Endpoint> public_addresses;
    std::filesystem::path data = "smgate-data";
    std::string master_key;  ///< A path, credential:NAME or pkcs11:URI.
    std::chrono::seconds drain_timeout{10};
    std::chrono::seconds session_lifetime = std::chrono::hours(1);
  } server;

  struct Tls {
    std::filesystem::path certificate;
    std::filesystem::path key;
    std::filesystem::path root;
    std::vector<std::filesystem::path> proxy_certificates;
  } tls;

  struct Console {
    std::filesystem::path certificate;
    std::filesystem::path key;
    std::filesystem::path files;
    std::filesystem::path metrics_token_file;
    std::chrono::seconds session_lifetime = std::chrono::hours(8);
    std::chrono::seconds session_idle_timeout = std::chrono::minutes(30);
    std::chrono::seconds connection_timeout{20};
    uint64_t max_connections = 256;
    uint64_t max_request_bytes = kMiB;
  } console;

  struct Engine {
    uint64_t workers = 0;
    uint64_t batch_items = 64;
    uint64_t batch_bytes = 8 * kMiB;
    uint64_t key_table_bytes = 64 * kMiB;
    smgate::engine::GpuUse gpu = smgate::engine::GpuUse::kAuto;
    std::filesystem::path gpu_plugins;
    uint64_t gpu_min_batch_bytes = 0;
    uint64_t gpu_streams = 0;
    uint64_t gpu_block_threads = 0;
    uint64_t gpu_blocks_per_multiprocessor = 1;
    std::chrono::seconds gpu_timeout{2};

    bool operator==(const Engine&) const = default;
  } engine;

  struct Store {
    StoreEngine engine = StoreEngine::kRocksDb;
    uint64_t cache_bytes = 192 * kMiB;
    uint64_t reserve_bytes = 512 * kMiB;
    uint64_t scrub_bytes_per_second = 4 * kMiB;
    uint64_t commit_window_us = 0;
  } store;

  struct Kvrocks {
    std::vector<Endpoint> sentinels;
    std::vector<std::string> groups;  ///< The first holds what belongs to no tenant.
    std::vector<Endpoint> primaries;  ///< In place of Sentinels: one for each group.
    uint64_t replicas = 1;
    std::filesystem::path password_file;
    std::filesystem::path sentinel_password_file;
    std::chrono::seconds timeout{5};
    std::chrono::seconds stale_after{15};
  } kvrocks;

  struct Limits {
    uint64_t max_body_bytes = 3 * kMiB;
    uint64_t max_batch_items = 1024;
    uint64_t max_batch_bytes = 8 * kMiB;
    uint64_t max_devices_per_envelope = 5000;
    uint64_t max_devices_per_user = 16;
    uint64_t max_users = 1'000'000;
    uint64_t max_groups = 100'000;
    uint64_t max_name_bytes = 128;
    uint64_t max_mailbox_depth = 100'000;
    uint64_t max_stored_bytes = 8 * kGiB;
    std::chrono::seconds retention = std::chrono::days(30);
    uint64_t messages_per_second = 0;
    uint64_t bytes_per_second = 0;
    uint64_t max_attachment_bytes = 2 * kGiB;
    uint64_t max_window = 4096;
    uint64_t max_streams_per_caller = 64;
    uint64_t stream_buffer_bytes = 4 * kMiB;
    uint64_t tenant_buffer_bytes = 128 * kMiB;
    uint64_t network_buffer_bytes = 4 * kGiB;
    uint64_t max_connections = 30'000;
    uint64_t stranger_buffer_bytes = 128 * kMiB;
    std::chrono::seconds stranger_timeout{20};
    uint64_t logins_per_second = 1000;

    /// `max_batch_bytes`, raised if need be to fit the longest body with its capsules.
    uint64_t request_bytes() const { return std::max(max_batch_bytes, max_body_bytes + 4 * kMiB); }
  } limits;

  struct Log {
    log::Level level = log::Level::kInfo;
  } log;

  /// The settings that the file gave, as "engine.workers".
  std::vector<std::string> keys_in_file;
};

/// Reads a TOML file. Every error names the file and the line. Paths are relative to the file.
Result<Config> load_config(const std::filesystem::path& file);

}  // namespace smgate::gateway
