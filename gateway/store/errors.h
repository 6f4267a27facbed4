#pragma once

// How every store words its refusals.

#include "base/reasons.h"

namespace smgate::gateway {

inline constexpr std::chrono::seconds kBlobRoomRetry{30};

inline Error directory_changed() {
  return reason::kDirectoryChanged(
      "The directory changed meanwhile, and nothing was stored; retry.");
}

inline Error tenant_deleted() { return reason::kUnknownTenant("The tenant has been deleted."); }

inline Error attachment_id_reused() {
  return reason::kIdReused(
      "This attachment id has been used by another device, or for another size. A new "
      "attachment needs a new id.");
}

inline Error too_many_unfinished_uploads() {
  return reason::kQuotaExceeded(
      "The device has too many unfinished uploads; finish some, or let them expire.",
      kBlobRoomRetry);
}

inline Error too_many_unnamed_bytes() {
  return reason::kQuotaExceeded(
      "Attachments that no message names yet may take only half of the tenant's stored bytes; "
      "send those that are uploaded, or raise the limit.",
      kBlobRoomRetry);
}

inline Error no_room_for_attachment() {
  return reason::kQuotaExceeded(
      "The attachment would take the tenant over its limit of stored bytes.", kBlobRoomRetry);
}

inline Error chunks_leave_a_gap() {
  return reason::kBadChunk("The chunks would leave a gap; BeginUpload says which is next.");
}

inline Error chunk_differs() {
  return reason::kBadChunk(
      "A chunk differs from the one that is stored. Changed content needs a new id and key.");
}

}  // namespace smgate::gateway
