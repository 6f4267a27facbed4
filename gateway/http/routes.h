#pragma once

#include "gateway/admin/admin_api.h"
#include "gateway/config/config.h"
#include "gateway/http/message.h"
#include "gateway/telemetry/monitor.h"

namespace smgate::gateway::http {

/// Fails, as `routes` would, if the settings name a folder or a token that is not there.
Status check_settings(const Config::Console& settings);

/// The console's files, the JSON API, /metrics, /healthz and /readyz.
Result<Handler> routes(const Config::Console& settings, AdminApi& api, const Monitor& monitor);

}  // namespace smgate::gateway::http
