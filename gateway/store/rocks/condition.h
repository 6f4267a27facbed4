#pragma once

#include <rocksdb/listener.h>

#include <mutex>
#include <optional>
#include <set>

#include "gateway/store/store.h"

namespace smgate::gateway::rocks {

/// What is wrong with the database, from its own threads and from its users. Thread-safe.
class Condition final : public rocksdb::EventListener {
 public:
  /// What has been met since the mender last asked.
  struct Trouble {
    bool compaction_failed = false;
    std::set<std::string> damaged_tables;  ///< By their files' names.
  };

  /// DISK_FULL or STORE_FAILED from `fail` until `recover`.
  Status health() const;
  void fail(const rocksdb::Status& cause);
  void recover();

  /// Notes the table that a failed read blames, if it does.
  void suspect(const rocksdb::Status& read);
  Trouble take_trouble();

  void report(std::string_view fault, std::string line);
  std::vector<Incident> take_incidents();

 private:
  void OnBackgroundError(rocksdb::BackgroundErrorReason reason, rocksdb::Status* error) override;
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason reason, rocksdb::Status error,
                            bool* automatic) override;

  mutable std::mutex mutex_;  ///< Guards the three below.
  Status health_;
  Trouble trouble_;
  std::vector<Incident> incidents_;
};

/// The name of the table's file, if `status` is a corruption in one.
std::optional<std::string> damaged_table_in(const rocksdb::Status& status);

}  // namespace smgate::gateway::rocks
