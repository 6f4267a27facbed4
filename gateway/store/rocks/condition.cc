#include "gateway/store/rocks/condition.h"

#include <utility>

#include "base/reasons.h"

namespace smgate::gateway::rocks {
namespace {

/// Bounds what is kept when nobody takes them.
constexpr size_t kMostIncidents = 1024;

Error refusal_after(const rocksdb::Status& cause) {
  if (cause.IsNoSpace()) {
    return reason::kDiskFull(
        "The gateway's disk is full, so it stores nothing until space is freed.",
        std::chrono::seconds(1));
  }
  return reason::kStoreFailed("The store takes no writes until its disk works again (" +
                                  cause.ToString() + "). Nothing was stored; retry.",
                              std::chrono::seconds(1));
}

}  // namespace

Status Condition::health() const {
  const std::scoped_lock lock(mutex_);
  return health_;
}

void Condition::fail(const rocksdb::Status& cause) {
  {
    const std::scoped_lock lock(mutex_);
    if (!health_) return;
    health_ = refusal_after(cause);
  }
  report("store_failed", "The store takes no writes until its disk does: " + cause.ToString());
}

void Condition::recover() {
  const std::scoped_lock lock(mutex_);
  health_ = {};
}

void Condition::suspect(const rocksdb::Status& read) {
  const std::optional<std::string> table = damaged_table_in(read);
  const std::scoped_lock lock(mutex_);
  if (table) trouble_.damaged_tables.insert(*table);
}

Condition::Trouble Condition::take_trouble() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(trouble_, {});
}

void Condition::report(std::string_view fault, std::string line) {
  const std::scoped_lock lock(mutex_);
  if (incidents_.size() < kMostIncidents) incidents_.push_back({fault, std::move(line)});
}

std::vector<Incident> Condition::take_incidents() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(incidents_, {});
}

void Condition::OnBackgroundError(rocksdb::BackgroundErrorReason reason, rocksdb::Status* error) {
  if (reason != rocksdb::BackgroundErrorReason::kCompaction) return fail(*error);
  // A compaction that fails changes nothing, so there is no need for writes to stop, as they would.
  const rocksdb::Status cause = std::exchange(*error, rocksdb::Status::OK());
  suspect(cause);
  report("compaction_failed", "The store could not be compacted: " + cause.ToString());
  const std::scoped_lock lock(mutex_);
  trouble_.compaction_failed = true;
}

void Condition::OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/,
                                     rocksdb::Status /*error*/, bool* automatic) {
  // RocksDB would recover from a full disk alone, and might go on writing behind a torn record.
  *automatic = false;
}

std::optional<std::string> damaged_table_in(const rocksdb::Status& status) {
  if (!status.IsCorruption()) return std::nullopt;
  constexpr std::string_view kSuffix = ".sst";
  const std::string text = status.ToString();
  const size_t suffix = text.rfind(kSuffix);
  if (suffix == std::string::npos) return std::nullopt;
  const size_t start = text.find_last_of("/ ", suffix) + 1;
  return text.substr(start, suffix + kSuffix.size() - start);
}

}  // namespace smgate::gateway::rocks
