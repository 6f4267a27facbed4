#pragma once

#include "gateway/admin/admin_api.h"
#include "gateway/config/config.h"
#include "gateway/http/message.h"
#include "gateway/telemetry/monitor.h"

namespace smgate::gateway::http {

/// The console's files, the JSON API, /metrics, /healthz and /readyz. Fails if the settings name a
/// folder or a token that is not there.
Result<Handler> routes(const Config::Console& settings, AdminApi& api, const Monitor& monitor);

}  // namespace smgate::gateway::http
