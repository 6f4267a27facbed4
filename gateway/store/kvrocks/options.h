#pragma once

#include "gateway/store/kvrocks/connection.h"

namespace smgate::gateway::kvrocks {

/// How to reach one group.
struct GroupOptions {
  std::string name;
  std::vector<Endpoint> sentinels;
  Endpoint primary;  ///< If there are no Sentinels.
  uint32_t replicas = 0;
  Bytes password;
  Bytes sentinel_password;
  Duration timeout{};
};

/// For questions that are asked again and again, so that one silent server holds up little.
inline constexpr Duration kProbeTimeout{1000};

inline Result<std::shared_ptr<Connection>> open_probe(const Endpoint& address,
                                                      const Bytes& password) {
  SMGATE_ASSIGN(auto connection, Connection::open(address, kProbeTimeout));
  SMGATE_TRY(connection->log_in(password));
  return connection;
}

}  // namespace smgate::gateway::kvrocks
