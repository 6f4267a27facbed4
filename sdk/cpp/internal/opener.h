#pragma once

#include "sdk/cpp/internal/inbox.h"
#include "sdk/cpp/internal/keyring.h"
#include "sdk/cpp/internal/peers.h"

namespace smgate::sdk::internal {

/// Opens a device's deliveries in one engine batch, trusting only pinned keys and signed fields.
/// Bad mail becomes Unreadable. It fails only when it cannot judge, as when the directory is away.
/// An `archive` opens other people's mail too, however old.
Result<std::vector<Mail>> open(const engine::Engine& engine, Keyring& keyring, bool archive,
                               Peers& peers, Deliveries deliveries);

}  // namespace smgate::sdk::internal
