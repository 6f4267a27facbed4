#pragma once

#include <stop_token>

#include "gateway/store/rocks/database.h"

namespace smgate::gateway::rocks {

/// Takes a damaged table out of the database, and keeps all that can still be read. Reads and
/// writes go on meanwhile, and a crash at any point loses nothing more. Does nothing if the table
/// has gone or is sound. Fails with DAMAGED if the store cannot do without what is lost. Blocks.
///
/// What a damaged block held is unknown, and older tables may have earlier values of its keys. Mail
/// falls back on those, at worst to be delivered again. A record never does, since the change that
/// was lost may have been a revocation: it is dropped.
Status salvage(const Database& database, const std::string& table,
               const std::stop_token& stop = {});

}  // namespace smgate::gateway::rocks
