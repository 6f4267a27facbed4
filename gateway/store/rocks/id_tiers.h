#pragma once

#include "gateway/store/rocks/database.h"

namespace smgate::gateway::rocks {

/// Confines the next merge of ids to the tables that have never been merged, while there is room
/// for enough of those. By itself RocksDB goes on into each older run that is no larger than what
/// it has taken so far, so every few merges it rewrites all the ids, and slows the mail for as long
/// as that takes. Its rule for runs of a similar size would not, but with flushes of uneven size it
/// rewrites one run over and over.
///
/// Call it between one merge and the next. If it is late, that merge takes an older run too.
Status confine_next_merge(const Database& database);

}  // namespace smgate::gateway::rocks
