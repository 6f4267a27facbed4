#pragma once

#include "gateway/config/config.h"
#include "tools/process/gateway_child.h"

namespace smgate::tools {

/// An empty gateway with the settings of one that is not running, on the same disk, for an
/// auto-tune to measure. It uses none of that one's keys, stores or addresses, and leaves nothing.
class StandIn {
 public:
  StandIn() = default;
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn();

  /// Gives its operator's credential. With no data folder yet, it uses the working directory.
  Result<v1::Credential> start(const gateway::Config& config);

 private:
  std::filesystem::path folder_;
  std::optional<GatewayChild> child_;
};

}  // namespace smgate::tools
