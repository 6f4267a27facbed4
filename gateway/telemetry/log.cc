#include "gateway/telemetry/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <array>

namespace smgate::gateway::log {
namespace {

spdlog::logger& logger() {
  // Never destroyed: libraries' threads may still log while the process exits.
  static spdlog::logger* const instance = [] {
    auto* made =
        new spdlog::logger("smgate", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
    made->set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %^%l%$ %v");
    return made;
  }();
  return *instance;
}

spdlog::level::level_enum to_spdlog(Level level) {
  using enum spdlog::level::level_enum;
  return std::array{debug, info, warn, err}.at(static_cast<size_t>(level));
}

}  // namespace

void set_level(Level level) { logger().set_level(to_spdlog(level)); }

bool enabled(Level level) { return logger().should_log(to_spdlog(level)); }

void write(Level level, std::string_view line) {
  logger().log(to_spdlog(level), spdlog::string_view_t(line.data(), line.size()));
}

}  // namespace smgate::gateway::log
