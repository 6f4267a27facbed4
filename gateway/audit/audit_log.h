#pragma once

#include <mutex>

#include "base/clock.h"
#include "gateway/store/store.h"
#include "gateway/store/vault.h"
#include "gateway/telemetry/counters.h"
#include "smgate/v1/access.pb.h"

namespace smgate::gateway {

inline constexpr const char* kOutcomeOk = "OK";

/// The chain of audit entries. Any number of gateways may append to it. Thread-safe; every call
/// blocks.
///
/// Entry N is record N of `kAuditLog`. One more record, the head, names the last entry and holds
/// the actions that have begun but not ended. Each write changes both under one version.
class AuditLog {
 public:
  AuditLog(const engine::Engine& engine, Store& store, const DataKey& key, Counters& counters,
           Clock clock);

  /// Enters the actions that an earlier run began, and a restore if there has been one.
  void recover();

  /// Fills in the entry's sequence and MAC, and its time and count if they are zero.
  Status append(v1::AuditEntry entry);

  /// Runs `action` once the intent is on disk, and then appends it. Unless the action sets an
  /// outcome, that is its own. If its end is not recorded within a minute, it is entered as
  /// STARTED.
  Status record(v1::AuditEntry entry, const std::function<Status(v1::AuditEntry&)>& action);

  /// The last entry.
  Result<v1::AuditAnchor> head();
  /// Always `count` entries. One that is missing or damaged has no MAC, and the outcome DAMAGED.
  Result<std::vector<v1::AuditEntry>> read(uint64_t first, size_t count) const;

  std::string mac_of(std::string_view previous_mac, const v1::AuditEntry& entry) const;

 private:
  struct Draft;

  /// Reads the head, lets `edit` work on it, and writes the result unless it is the same. It does
  /// all that again if another gateway wrote first.
  Status change(const std::function<void(Draft&)>& edit);
  Result<Draft> read_head();
  void link(Draft& draft, v1::AuditEntry entry) const;
  void enter_intents_before(Draft& draft, Time time) const;

  const engine::Engine& engine_;
  Store& store_;
  Counters& counters_;
  const Clock now_;
  const engine::Mac key_;

  std::mutex mutex_;  ///< Held through `change`, and guards `written_`.
  Vault vault_;
  v1::AuditAnchor written_;  ///< The head after this gateway's last write.
};

}  // namespace smgate::gateway
