#pragma once

#include <grpcpp/security/server_credentials.h>

#include "gateway/tls_source.h"

namespace smgate::gateway {

/// For one port. Each new connection gets the certificate that `source` gives at that moment. They
/// must outlive the server, which does not keep them.
std::shared_ptr<grpc::ServerCredentials> reloading_credentials(TlsSource source);

}  // namespace smgate::gateway
