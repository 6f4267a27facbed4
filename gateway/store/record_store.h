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
};

struct RecordChange {
  RecordKind kind{};
  uint64_t id = 0;
  std::optional<Bytes> value;  ///< Absent to erase.
};

/// Small, long-lived values: the directory and the keys. Thread-safe; every call blocks.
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

  /// Visits the records of one kind until the visitor fails.
  virtual Status scan(TenantId tenant, RecordKind kind, const Visitor& visit) const = 0;
};

}  // namespace smgate::gateway
