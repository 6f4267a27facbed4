#pragma once

#include "gateway/context.h"
#include "gateway/store/vault.h"

namespace smgate::news {
class Card;
class News;
}  // namespace smgate::news

namespace smgate::gateway {

/// Adds the vault's version, and sends it under the vault's key. The store must be shared.
void tell_peers(const Context& context, const Vault& vault, news::News& message);

/// Has the other gateways told of each write to the vault, if there can be any.
void tell_peers_of_writes(const Context& context, Vault& vault);

/// False if the message is this gateway's own, or is not news under the vault's key.
bool open_news(const Context& context, const Vault& vault, ByteView sealed, news::News& message);

}  // namespace smgate::gateway
