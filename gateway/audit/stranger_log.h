#pragma once

#include <map>
#include <tuple>

#include "gateway/audit/audit_log.h"

namespace smgate::gateway {

/// Enters the failures of callers who have not shown who they are, so that none goes uncounted and
/// yet a flood cannot fill the disk. Thread-safe; every call blocks.
///
/// The first few hundred of a day get an entry each. The rest are added up by action, account and
/// outcome, and a sum is entered whenever it has doubled.
class StrangerLog {
 public:
  static constexpr size_t kSingleEntriesPerDay = 500;

  StrangerLog(AuditLog& log, Clock clock) : log_(log), now_(std::move(clock)) {}

  /// Each of the first three must come from a bounded set.
  void record(const std::string& action, const std::string& account, const std::string& outcome,
              const std::string& source);
  /// Enters what has been counted so far.
  void flush();

 private:
  struct Sum {
    v1::AuditEntry waiting;
    uint64_t entered = 0;
  };

  /// These need `mutex_`.
  void enter(Sum& sum);
  void enter_all();

  AuditLog& log_;
  const Clock now_;

  std::mutex mutex_;  ///< Guards the three below.
  Time day_began_{};
  size_t single_entries_ = 0;
  std::map<std::tuple<std::string, std::string, std::string>, Sum> sums_;
};

}  // namespace smgate::gateway
