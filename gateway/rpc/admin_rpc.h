#pragma once

#include <grpcpp/impl/service_type.h>

#include "gateway/admin/admin_api.h"
#include "gateway/rpc/doorman.h"
#include "gateway/services.h"

namespace smgate::gateway {

/// The gRPC face of the method table: a service for each that has a row in it.
std::vector<std::unique_ptr<grpc::Service>> admin_services(const Services& core, AdminApi& api,
                                                           Doorman& doorman);

}  // namespace smgate::gateway
