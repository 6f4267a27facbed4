#pragma once

#include "gateway/store/rocks/database.h"

namespace smgate::gateway::rocks {

/// Makes `index` whole again from the letters in `log`, all of which it reads. A delivery whose
/// acknowledgement is lost is waiting again. For start-up, before anything else writes.
Status reindex(const Database& database);

}  // namespace smgate::gateway::rocks
