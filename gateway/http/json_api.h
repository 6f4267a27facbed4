#pragma once

#include "gateway/admin/admin_api.h"
#include "gateway/http/message.h"

namespace smgate::gateway::http {

inline constexpr std::string_view kApiPath = "/api/";

/// The JSON face of the method table, for a request whose path starts with `kApiPath`.
void serve_json(AdminApi& api, Request request, Reply reply);

}  // namespace smgate::gateway::http
