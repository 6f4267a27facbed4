#include "tools/cli/stand_in.h"

#include <fmt/format.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/file.h"
#include "gateway/tuning/saved_settings.h"
#include "gateway/tuning/values.h"

namespace smgate::tools {
namespace {

/// The values that it would start with.
gateway::tune::Values starting_values(const gateway::Config& config) {
  gateway::tune::Values values = gateway::tune::values_in(config);
  const auto saved = gateway::tune::read_saved_settings(config.server.data);
  if (!saved) return values;
  for (const auto& [key, value] : saved->values()) {
    const Result<size_t> index = gateway::tune::index_of(key);
    if (index && gateway::kTunables[*index].allows(value)) values[*index] = value;
  }
  return values;
}

std::string stand_in_toml(const gateway::Config& config) {
  std::string gpu = config.engine.gpu == engine::GpuUse::kOff ? "gpu = \"off\"\n" : "";
  if (!config.engine.gpu_plugins.empty()) {
    gpu += fmt::format("gpu_plugins = '''{}'''\n", config.engine.gpu_plugins.string());
  }
  std::string toml = gateway::tune::to_toml(starting_values(config));
  toml.insert(toml.find('\n') + 1, gpu);
  const gateway::Config::Limits& limits = config.limits;
  return toml + fmt::format(
                    "reserve_bytes = {}\n[limits]\nmax_body_bytes = {}\nmax_batch_items = {}\n"
                    "max_window = {}\nstream_buffer_bytes = {}\n",
                    config.store.reserve_bytes, limits.max_body_bytes, limits.max_batch_items,
                    limits.max_window, limits.stream_buffer_bytes);
}

}  // namespace

StandIn::~StandIn() {
  if (child_ && child_->running()) child_->stop(SIGKILL);
  std::error_code ignored;
  if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

Result<v1::Credential> StandIn::start(const gateway::Config& config) {
  std::error_code error;
  const std::filesystem::path& data = config.server.data;
  const std::filesystem::path parent = std::filesystem::is_directory(data, error) ? data : ".";
  std::string folder = parent / "tune-scratch-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    return kFileError("Cannot make a scratch folder in " + parent.string() + ": " +
                      std::generic_category().message(errno) +
                      ". Name a folder on the gateway's disk with --data.");
  }
  folder_ = folder;
  GatewayChild& child = child_.emplace(this_program(), folder_);
  SMGATE_TRY(child.start(stand_in_toml(config)));
  return child.operator_credential();
}

}  // namespace smgate::tools
