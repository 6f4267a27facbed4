#pragma once

#include <stop_token>

#include "gateway/audit/stranger_log.h"

namespace smgate::gateway {

/// Reads the audit log for its administrator, a block at a time. Thread-safe; every call blocks.
class AuditDesk {
 public:
  AuditDesk(AuditLog& log, StrangerLog& strangers) : log_(log), strangers_(strangers) {}

  Result<v1::ListAuditResponse> list(const v1::ListAuditRequest& request) const;
  Result<v1::ExportAuditResponse> export_csv(const v1::ExportAuditRequest& request) const;
  Result<v1::VerifyAuditResponse> verify(const v1::VerifyAuditRequest& request,
                                         const std::stop_token& stop) const;

 private:
  Result<v1::AuditAnchor> head() const;

  AuditLog& log_;
  StrangerLog& strangers_;
};

}  // namespace smgate::gateway
