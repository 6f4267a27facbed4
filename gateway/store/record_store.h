#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "gateway/store/ids.h"

namespace smgate::gateway {

/// The numbers are part of the stored format.
enum class RecordKind : uint8_t {
  kIdentity = 1,
  kTenant = 2,
  kUser = 3,
  kToken = 4,
  kGroup = 5,
  kNamedKey = 6,
  kAuditEntry = 17,
  kAuditHead = 18,
  kAccount = 19,
  kWrappedKey = 20,  ///< The deployment's key. A vault stores it as it is.
};

struct RecordChange {
  RecordKind kind{};
  uint64_t id = 0;
  std::optional<Bytes> value;  ///< Absent to erase.
};

/// What brings a tenant's records from one version to another.
struct RecordDelta {
  uint64_t version = 0;
  std::vector<RecordChange> changes;  ///< At most one for each record, in any order.
};

/// Small, long-lived values: the directory and the keys. Thread-safe; every call blocks. A shared
/// store gives out only what is confirmed.
class RecordStore {
 public:
  using Visitor = std::function<Status(uint64_t id, ByteView value)>;

  virtual ~RecordStore() = default;

  /// Counts the tenant's writes, from zero. A mail commit under another version is refused.
  virtual Result<uint64_t> version(TenantId tenant) const = 0;

  /// Applies all the changes or none, adds one to the version, and returns once that is on disk.
  /// Fails with DIRECTORY_CHANGED if the version is not the expected one, or with OUTCOME_UNKNOWN.
  virtual Status write(TenantId tenant, uint64_t expected_version,
                       const std::vector<RecordChange>& changes) = 0;

  /// Visits the records of one kind, in order of id, until the visitor fails. It may see some of
  /// the writes that are made meanwhile.
  Status scan(TenantId tenant, RecordKind kind, const Visitor& visit) const {
    return scan_range(tenant, kind, 0, SIZE_MAX, visit);
  }
  /// The same, of at most `count` records, from `first_id` on.
  virtual Status scan_range(TenantId tenant, RecordKind kind, uint64_t first_id, size_t count,
                            const Visitor& visit) const = 0;

  /// The present version, and as of that version each record that has been written or erased since
  /// `version`. Cheap if there is none. A store that has one writer never has any news for it.
  virtual Result<RecordDelta> changes_since(TenantId /*tenant*/, uint64_t version) const {
    return RecordDelta{version, {}};
  }
};

}  // namespace smgate::gateway
