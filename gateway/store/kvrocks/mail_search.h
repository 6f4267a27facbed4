#pragma once

#include "gateway/store/kvrocks/reading.h"

namespace smgate::gateway::kvrocks {

/// MailStore::read. It finds the pages that may answer the query, picks their slots, and fetches
/// those letters: two round trips for recent mail, and four for a mailbox's backlog.
Result<MailPage> search_mail(Reading& reading, TenantId tenant, const MailQuery& query);

/// The messages and the notices in each of the mailboxes, in the same order.
Result<std::vector<std::array<uint32_t, 2>>> read_depths(Reading& reading, TenantId tenant,
                                                         std::span<const MailboxId> mailboxes);

}  // namespace smgate::gateway::kvrocks
