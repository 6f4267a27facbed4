#pragma once

#include "sdk/cpp/connection.h"
#include "sdk/cpp/internal/channel.h"

namespace smgate::sdk::internal {

struct Session {
  std::string token;
  Bytes certificate{};  ///< The one that the gateway vouched for, and so the only one to show the
                        ///< token to.
};

/// One attempt at the exchange of docs/login.md. With a code it enrols.
Result<Session> log_in(const Channel& channel, ByteView gateway_key, const Identity& identity,
                       const Bytes& invitation_code);

}  // namespace smgate::sdk::internal
