#pragma once

// RFC 4180, for spreadsheets: UTF-8 with a byte order mark, and no cell that one would evaluate.

#include "smgate/v1/access.pb.h"

namespace smgate::gateway {

std::string audit_csv_heading();
std::string audit_csv_row(const v1::AuditEntry& entry);

}  // namespace smgate::gateway
