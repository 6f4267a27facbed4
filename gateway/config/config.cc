#include "gateway/config/config.h"

#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <map>
#include <set>

#include "base/file.h"
#include "formats/text.h"
#include "gateway/config/tunables.h"

namespace smgate::gateway {
namespace {

namespace fs = std::filesystem;

/// Stores one setting's value, or says what the value must be.
using Reader = std::function<Status(const toml::node&)>;
using Section = std::map<std::string_view, Reader>;

constexpr uint64_t kDay = kTimeUnits.back().factor;
constexpr uint64_t kHuge = 1024 * kTiB;

/// A whole number, or text that is a whole number and one of the units.
std::optional<uint64_t> quantity_of(const toml::node& node, Units units) {
  if (const auto number = node.value_exact<int64_t>()) {
    return *number < 0 ? std::nullopt : std::optional<uint64_t>(*number);
  }
  const std::string_view text = node.value_or(std::string_view());
  if (text.find_first_not_of("0123456789") == text.npos) return std::nullopt;
  const Result<uint64_t> value = parse_quantity(text, units);
  return value ? std::optional(*value) : std::nullopt;
}

template <class T>
Reader quantity(T& target, uint64_t low, uint64_t high, Units units, std::string_view kind) {
  return [=, &target](const toml::node& node) -> Status {
    const std::optional<uint64_t> value = quantity_of(node, units);
    if (!value || *value < low || *value > high) {
      return kBadConfig("must be " + std::string(kind) + " from " + spell_as_toml(low, units) +
                        " to " + spell_as_toml(high, units) + ".");
    }
    target = T(*value);
    return {};
  };
}

Reader count(uint64_t& target, uint64_t low, uint64_t high) {
  return quantity(target, low, high, kNoUnits, "a whole number");
}

Reader size(uint64_t& target, uint64_t low, uint64_t high) {
  const Units named = Units(kByteUnits).subspan(1);
  return quantity(target, low, high, named, "a size in B, KiB, MiB, GiB or TiB,");
}

Reader duration(std::chrono::seconds& target, uint64_t low, uint64_t high) {
  return quantity(target, low, high, kTimeUnits, "a time in s, m, h or d,");
}

Reader tunable(Config& config, knob::Index index) {
  const Tunable& setting = kTunables[index];
  uint64_t& target = setting.in(config);
  const Reader read =
      (setting.unit == Tunable::Unit::kBytes ? size : count)(target, setting.low, setting.high);
  return [read, &setting, &target](const toml::node& node) -> Status {
    SMGATE_TRY(read(node));
    if (setting.allows(target)) return {};
    return kBadConfig("must be a multiple of " + std::to_string(setting.step) + ".");
  };
}

template <class T>
using Parser = std::function<Result<T>(std::string_view)>;

template <class T>
Reader text(T& target, const Parser<T>& parse) {
  return [=, &target](const toml::node& node) -> Status {
    if (!node.is_string()) return kBadConfig("must be text in quotes.");
    SMGATE_ASSIGN(target, parse(node.value_or(std::string_view())));
    return {};
  };
}

template <class T>
Reader list(std::vector<T>& target, const Parser<T>& parse) {
  return [=, &target](const toml::node& node) -> Status {
    if (!node.is_array()) return kBadConfig("must be a list in [brackets].");
    for (const toml::node& element : *node.as_array()) {
      SMGATE_TRY(text(target.emplace_back(), parse)(element));
    }
    return {};
  };
}

Result<Endpoint> parse_endpoint(std::string_view value) {
  Result<Endpoint> endpoint = Endpoint::parse(value);
  if (!endpoint) return kBadConfig("is wrong: " + endpoint.error().message);
  return endpoint;
}

Result<Endpoint> parse_public_address(std::string_view value) {
  SMGATE_ASSIGN(Endpoint endpoint, parse_endpoint(value));
  if (endpoint.port == 0 || endpoint.is_wildcard()) {
    return kBadConfig("must be hosts and ports that a client can connect to.");
  }
  return endpoint;
}

Result<log::Level> parse_level(std::string_view value) {
  if (value == "debug") return log::Level::kDebug;
  if (value == "info") return log::Level::kInfo;
  if (value == "warning") return log::Level::kWarning;
  if (value == "error") return log::Level::kError;
  return kBadConfig(R"(must be "debug", "info", "warning" or "error".)");
}

using engine::GpuUse;

Result<GpuUse> parse_gpu_use(std::string_view value) {
  if (value == "auto") return GpuUse::kAuto;
  if (value == "off") return GpuUse::kOff;
  if (value == "required") return GpuUse::kRequired;
  return kBadConfig(R"(must be "auto", "off" or "required".)");
}

Result<StoreEngine> parse_store_engine(std::string_view value) {
  if (value == "rocksdb") return StoreEngine::kRocksDb;
  if (value == "kvrocks") return StoreEngine::kKvrocks;
  return kBadConfig(R"(must be "rocksdb" or "kvrocks".)");
}

Result<std::string> parse_group_name(std::string_view value) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_';
  };
  if (!value.empty() && std::ranges::all_of(value, allowed)) return std::string(value);
  return kBadConfig(R"(must be names of letters, digits, ".", "-" and "_".)");
}

/// What is wrong with the [kvrocks] section as a whole, if anything.
std::string_view problem_with(const Config::Kvrocks& kvrocks) {
  const auto& groups = kvrocks.groups;
  if (groups.empty()) return "kvrocks.groups must name at least one group.";
  if (std::set(groups.begin(), groups.end()).size() != groups.size()) {
    return "kvrocks.groups names a group twice.";
  }
  if (kvrocks.sentinels.empty() == kvrocks.primaries.empty()) {
    return "give either kvrocks.sentinels or, to do without failover, kvrocks.primaries.";
  }
  if (kvrocks.sentinels.empty() && kvrocks.primaries.size() != groups.size()) {
    return "kvrocks.primaries must have one address for each of kvrocks.groups.";
  }
  if (!kvrocks.sentinels.empty() && kvrocks.replicas == 0) {
    return "with Sentinels kvrocks.replicas must be at least 1, or a failover would lose mail.";
  }
  return {};
}

std::map<std::string_view, Section> settings_of(Config& config, const fs::path& folder) {
  const Parser<fs::path> path = [=](std::string_view value) -> Result<fs::path> {
    if (value.empty()) return kBadConfig("must name a path, or be left out.");
    return folder / value;
  };
  const Parser<std::string> key_source = [=](std::string_view value) -> Result<std::string> {
    if (value.starts_with("credential:") || value.starts_with("pkcs11:")) return std::string(value);
    SMGATE_ASSIGN(const fs::path file, path(value));
    return file.string();
  };
  auto& [server, tls, console, engine, store, kvrocks, limits, logging, keys_in_file] = config;
  return {
      {"server",
       {{"listen", text<Endpoint>(server.listen, parse_endpoint)},
        {"admin_listen", text<Endpoint>(server.admin_listen, parse_endpoint)},
        {"public_addresses", list<Endpoint>(server.public_addresses, parse_public_address)},
        {"data", text(server.data, path)},
        {"master_key", text(server.master_key, key_source)},
        {"drain_timeout", duration(server.drain_timeout, 1, 3600)},
        {"session_lifetime", duration(server.session_lifetime, 1, kDay)}}},
      {"tls",
       {{"certificate", text(tls.certificate, path)},
        {"key", text(tls.key, path)},
        {"root", text(tls.root, path)},
        {"proxy_certificates", list(tls.proxy_certificates, path)}}},
      {"console",
       {{"certificate", text(console.certificate, path)},
        {"key", text(console.key, path)},
        {"files", text(console.files, path)},
        {"metrics_token_file", text(console.metrics_token_file, path)},
        {"session_lifetime", duration(console.session_lifetime, 60, 30 * kDay)},
        {"session_idle_timeout", duration(console.session_idle_timeout, 60, 30 * kDay)},
        {"connection_timeout", duration(console.connection_timeout, 1, 3600)},
        {"max_connections", count(console.max_connections, 8, 65'536)},
        {"max_request_bytes", size(console.max_request_bytes, 4 * kKiB, 64 * kMiB)}}},
      {"engine",
       {{"workers", tunable(config, knob::kWorkers)},
        {"batch_items", tunable(config, knob::kBatchItems)},
        {"batch_bytes", tunable(config, knob::kBatchBytes)},
        {"key_table_bytes", tunable(config, knob::kKeyTableBytes)},
        {"gpu", text<GpuUse>(engine.gpu, parse_gpu_use)},
        {"gpu_plugins", text(engine.gpu_plugins, path)},
        {"gpu_min_batch_bytes", tunable(config, knob::kGpuMinBatchBytes)},
        {"gpu_streams", tunable(config, knob::kGpuStreams)},
        {"gpu_block_threads", tunable(config, knob::kGpuBlockThreads)},
        {"gpu_blocks_per_multiprocessor", tunable(config, knob::kGpuBlocks)},
        {"gpu_timeout", duration(engine.gpu_timeout, 1, 60)}}},
      {"store",
       {{"engine", text<StoreEngine>(store.engine, parse_store_engine)},
        {"cache_bytes", size(store.cache_bytes, 8 * kMiB, 1024 * kGiB)},
        {"commit_window_us", tunable(config, knob::kCommitWindow)},
        {"reserve_bytes", size(store.reserve_bytes, 0, kHuge)},
        {"scrub_bytes_per_second", size(store.scrub_bytes_per_second, 0, 64 * kGiB)}}},
      {"kvrocks",
       {{"sentinels", list<Endpoint>(kvrocks.sentinels, parse_public_address)},
        {"groups", list<std::string>(kvrocks.groups, parse_group_name)},
        {"primaries", list<Endpoint>(kvrocks.primaries, parse_public_address)},
        {"replicas", count(kvrocks.replicas, 0, 16)},
        {"password_file", text(kvrocks.password_file, path)},
        {"sentinel_password_file", text(kvrocks.sentinel_password_file, path)},
        {"stale_after", duration(kvrocks.stale_after, 3, 3600)},
        {"timeout", duration(kvrocks.timeout, 1, 300)}}},
      {"limits",
       {{"max_body_bytes", size(limits.max_body_bytes, 1, 64 * kMiB)},
        {"max_batch_items", count(limits.max_batch_items, 1, 16'384)},
        {"max_batch_bytes", size(limits.max_batch_bytes, kMiB, 256 * kMiB)},
        {"max_devices_per_envelope", count(limits.max_devices_per_envelope, 1, 8192)},
        {"max_devices_per_user", count(limits.max_devices_per_user, 1, 1024)},
        {"max_users", count(limits.max_users, 1, 1'000'000'000)},
        {"max_groups", count(limits.max_groups, 0, 1'000'000'000)},
        {"max_name_bytes", count(limits.max_name_bytes, 1, 128)},
        {"max_mailbox_depth", count(limits.max_mailbox_depth, 1, 1'000'000'000)},
        {"max_stored_bytes", size(limits.max_stored_bytes, kKiB, kHuge)},
        {"retention", duration(limits.retention, 1, 3650 * kDay)},
        {"messages_per_second", count(limits.messages_per_second, 0, 1'000'000'000)},
        {"bytes_per_second", size(limits.bytes_per_second, 0, 1024 * kGiB)},
        {"max_attachment_bytes", size(limits.max_attachment_bytes, 0, 2 * kGiB)},
        {"max_window", count(limits.max_window, 1, 65'536)},
        {"max_streams_per_caller", count(limits.max_streams_per_caller, 2, 1'000'000)},
        {"stream_buffer_bytes", size(limits.stream_buffer_bytes, 64 * kKiB, kGiB)},
        {"tenant_buffer_bytes", size(limits.tenant_buffer_bytes, 64 * kKiB, 1024 * kGiB)},
        {"network_buffer_bytes", size(limits.network_buffer_bytes, 64 * kMiB, 1024 * kGiB)},
        {"max_connections", count(limits.max_connections, 1, 10'000'000)},
        {"stranger_buffer_bytes", size(limits.stranger_buffer_bytes, kMiB, 1024 * kGiB)},
        {"stranger_timeout", duration(limits.stranger_timeout, 1, 3600)},
        {"logins_per_second", count(limits.logins_per_second, 0, 1'000'000)}}},
      {"log", {{"level", text<log::Level>(logging.level, parse_level)}}},
  };
}

template <class Map>
std::string names_of(const Map& map) {
  std::string names;
  for (const auto& entry : map) names += (names.empty() ? "" : ", ") + std::string(entry.first);
  return names;
}

Error error_at(const fs::path& file, const toml::source_region& where, const std::string& problem) {
  return kBadConfig(file.string() + ", line " + std::to_string(where.begin.line) + ": " + problem);
}

Result<toml::table> parse_toml(const fs::path& file) {
  SMGATE_ASSIGN(const Bytes content, read_file(file));
  const Result<formats::Text> decoded = formats::decode_text(content);
  if (!decoded) return kBadConfig(file.string() + ", " + decoded.error().message);
  try {
    return toml::parse(decoded->utf8);
  } catch (const toml::parse_error& error) {
    return error_at(file, error.source(), std::string(error.description()) + ".");
  }
}

}  // namespace

Result<Config> load_config(const fs::path& file) {
  SMGATE_ASSIGN(const toml::table root, parse_toml(file));
  Config config;
  const auto sections = settings_of(config, file.parent_path());
  for (const auto& [section_name, table] : root) {
    const std::string heading(section_name.str());
    const auto section = sections.find(heading);
    if (section == sections.end() || !table.is_table()) {
      return error_at(file, section_name.source(),
                      "\"" + heading +
                          "\" is not a [section]. Every setting stands under one of: " +
                          names_of(sections) + ".");
    }
    for (const auto& [key, value] : *table.as_table()) {
      const std::string name = heading + "." + std::string(key.str());
      const auto setting = section->second.find(key.str());
      if (setting == section->second.end()) {
        return error_at(file, key.source(),
                        name + " is not a setting. That section has: " + names_of(section->second));
      }
      if (const Status read = setting->second(value); !read) {
        return error_at(file, value.source(), name + " " + read.error().message);
      }
      config.keys_in_file.push_back(name);
    }
  }

  if (const std::string_view problem = problem_with(config.kvrocks);
      config.store.engine == StoreEngine::kKvrocks && !problem.empty()) {
    const toml::node* section = root.get(root.contains("kvrocks") ? "kvrocks" : "store");
    return error_at(file, section->source(), std::string(problem));
  }
  if (config.store.engine != StoreEngine::kKvrocks && !config.kvrocks.groups.empty() &&
      !root["store"]["engine"]) {
    return error_at(file, root.get("kvrocks")->source(),
                    R"([kvrocks] has no effect without engine = "kvrocks" under [store].)");
  }

  const Config::Tls& tls = config.tls;
  if (tls.certificate.empty() != tls.key.empty() ||
      (tls.root.empty() && (!tls.certificate.empty() || !tls.proxy_certificates.empty()))) {
    return error_at(file, root["tls"].node()->source(),
                    "tls.certificate needs tls.key, and any certificate needs tls.root.");
  }
  if (config.console.certificate.empty() != config.console.key.empty()) {
    return error_at(file, root["console"].node()->source(),
                    "console.certificate and console.key go together.");
  }
  return config;
}

}  // namespace smgate::gateway
