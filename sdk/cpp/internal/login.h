#pragma once

#include "sdk/cpp/connection.h"
#include "sdk/cpp/internal/channel.h"

namespace smgate::sdk::internal {

/// One attempt at the exchange of docs/login.md, which gives a token. With a code it enrols.
Result<std::string> log_in(const Channel& channel, ByteView gateway_key, const Identity& identity,
                           const Bytes& invitation_code);

}  // namespace smgate::sdk::internal
