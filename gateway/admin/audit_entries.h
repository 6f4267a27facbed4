#pragma once

// What the audit log says of an admin call.

#include "gateway/admin/method_table.h"
#include "smgate/v1/access.pb.h"

namespace smgate::gateway {

/// For an account or the operator.
v1::AuditEntry audit_entry_for(const Actor& actor, const std::string& action);

/// Sets the entry's tenant, and its detail: the request without its secrets, cut to `most_bytes`.
void note_request(const Method::Message& request, size_t most_bytes, v1::AuditEntry& entry);

/// OK, unless the response has `results` with errors: then the first one's reason if all failed,
/// and otherwise PARTLY_FAILED.
std::string outcome_of_batch(const Method::Message& response);

}  // namespace smgate::gateway
