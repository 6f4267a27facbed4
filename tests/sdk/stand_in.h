#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/bytes.h"
#include "base/result.h"
#include "smgate/v1/common.pb.h"

namespace smgate::test {

/// A gRPC server on loopback, under a TLS certificate of its own making, for what a real gateway
/// cannot be made to do.
class StandIn {
 public:
  /// Gives the serialised response to a request of `Service/Method`. An error ends the call. Calls
  /// to it never overlap.
  using Answer = std::function<Result<Bytes>(const std::string& method, const Bytes& request)>;

  explicit StandIn(Answer answer);
  ~StandIn();

  /// Its address and TLS root, with no gateway key.
  const v1::Contact& contact() const;
  /// Its certificate, as DER.
  const Bytes& certificate() const;

  /// Starts again at the same address, under another certificate that the contact's root trusts.
  void change_certificate();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace smgate::test
