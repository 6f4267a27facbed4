#pragma once

#include <string_view>

namespace smgate::gateway {

/// Sends a line such as "READY=1" to the service manager, if one is listening, as sd_notify(3)
/// does.
void notify_systemd(std::string_view state);

}  // namespace smgate::gateway
