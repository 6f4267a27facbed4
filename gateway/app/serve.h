#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace smgate::gateway {

/// Where a gateway keeps its data unless told otherwise, relative to the working directory.
inline constexpr std::string_view kDefaultDataDir = "smgate-data";

/// In the data folder: the operator's `smgate.v1.Credential`, as JSON, with the admin address in
/// use. It is rewritten at every start, once both addresses are listening.
inline constexpr std::string_view kOperatorFile = "operator.json";

/// The command line's settings, which override the file's. Port 0 picks a free port.
struct ServeOptions {
  std::optional<std::filesystem::path> config;
  std::optional<std::filesystem::path> data;
  std::optional<std::string> listen;
  std::optional<std::string> admin_listen;
};

/// Runs a gateway until SIGTERM or SIGINT, and then drains it. SIGHUP reloads its certificates.
/// Logs to stderr, and prints one line that starts "smgate is ready" to stdout. Call it before the
/// process has other threads.
Status serve(const ServeOptions& options);

}  // namespace smgate::gateway
