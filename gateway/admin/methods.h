#pragma once

#include "gateway/admin/access_desk.h"
#include "gateway/audit/audit_desk.h"
#include "gateway/services.h"

namespace smgate::gateway {

/// The rows of AdminService, DirectoryService, AccessService and AuditService.
void add_admin_methods(MethodTable& table, const Services& core, AccessDesk& access,
                       const AuditDesk& audit);

}  // namespace smgate::gateway
