#pragma once

#include <span>
#include <vector>

#include "sdk/cpp/internal/audience.h"

namespace smgate::sdk::internal {

/// A message whose id is settled, so that sealing it again keeps the id.
struct Numbered {
  const Outgoing* message = nullptr;
  MessageId id{};
};

/// Seals each message for the pinned devices that have to get it, in one engine batch.
std::vector<Result<v1::Envelope>> seal(const engine::Engine& engine, const Identity& sender,
                                       Audience& audience, std::span<const Numbered> messages);

}  // namespace smgate::sdk::internal
