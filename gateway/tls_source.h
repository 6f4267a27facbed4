#pragma once

#include <functional>
#include <memory>
#include <string>

namespace smgate::gateway {

/// A TLS key and its certificate chain, as PEM.
struct TlsIdentity {
  std::string key;
  std::string chain;
};

/// What a listener shows now. It is asked for every new connection, from any thread, and gives the
/// same pointer until the certificate is replaced.
using TlsSource = std::function<std::shared_ptr<const TlsIdentity>()>;

}  // namespace smgate::gateway
