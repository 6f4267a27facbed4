#pragma once

#include "base/bytes.h"

namespace smgate::gateway::http {

/// The most that `classify` needs to see: one TLS record.
inline constexpr size_t kLongestGreeting = 5 + (size_t{1} << 14);

enum class Greeting { kIncomplete, kPlain, kHttps, kGrpc };

/// Tells from a connection's first bytes what its client speaks. Of the protocols in a TLS
/// ClientHello, gRPC offers h2 and never http/1.1. Browsers and curl offer http/1.1, or none.
Greeting classify(ByteView first_bytes);

}  // namespace smgate::gateway::http
