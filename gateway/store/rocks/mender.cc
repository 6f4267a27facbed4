#include "gateway/store/rocks/mender.h"

#include <pthread.h>
#include <rocksdb/env.h>

#include "base/sleep.h"
#include "gateway/store/rocks/salvage.h"
#include "gateway/telemetry/log.h"

namespace smgate::gateway::rocks {
namespace {

constexpr auto kMendingInterval = std::chrono::milliseconds(200);
/// Reads wait while the database reopens, so after one that fails they get ten times as long.
constexpr int kRestPerReopening = 10;
constexpr auto kCompactionRest = std::chrono::minutes(1);
constexpr auto kSalvageRest = std::chrono::hours(1);
/// Reopening writes the log's contents into tables, and needs this much room besides.
constexpr uint64_t kRoomToReopen = uint64_t{8} << 20;

}  // namespace

Mender::Mender(Database& database)
    : database_(database), thread_([this](const std::stop_token& stop) { run(stop); }) {
  pthread_setname_np(thread_.native_handle(), "mender");
}

void Mender::run(const std::stop_token& stop) {
  while (sleep_for(stop, kMendingInterval)) {
    database_.condition().health() ? tend_tables(stop) : revive();
  }
}

void Mender::revive() {
  const Instant start = instant_now();
  if (start < next_reopening_ || !disk_works()) return;
  if (const Status reopened = database_.reopen(); !reopened) {
    database_.condition().report("store_failed", reopened.error().message);
    next_reopening_ = start + (1 + kRestPerReopening) * (instant_now() - start);
    return;
  }
  log::info("The store takes writes again");
}

bool Mender::disk_works() const {
  const RocksOptions& options = database_.options();
  std::error_code unknown;
  const uint64_t room = std::filesystem::space(options.folder, unknown).available;
  if (room < database_.write_ahead_bytes() + kRoomToReopen) return false;

  rocksdb::Env& env = database_.env();
  const std::string path = options.folder / "probe.log";
  std::unique_ptr<rocksdb::WritableFile> file;
  const bool works = env.NewWritableFile(path, &file, {}).ok() &&
                     file->Append(Bytes(4096, 'p')).ok() && file->Sync().ok() && file->Close().ok();
  file.reset();
  env.DeleteFile(path).PermitUncheckedError();
  return works;
}

void Mender::tend_tables(const std::stop_token& stop) {
  const Result<Database::Hold> hold = database_.hold();
  if (!hold) return;
  const Condition::Trouble trouble = database_.condition().take_trouble();
  // RocksDB would try again every second, and in the end hold up writes for it.
  if (trouble.compaction_failed && !compaction_rests_until_) {
    database_.pause_compaction();
    compaction_rests_until_ = instant_now() + kCompactionRest;
  }
  bool salvaged = false;
  for (const std::string& table : trouble.damaged_tables) {
    const auto given_up = given_up_until_.find(table);
    if (given_up != given_up_until_.end() && instant_now() < given_up->second) continue;
    if (salvage(database_, table, stop)) {
      salvaged = true;
    } else {
      given_up_until_[table] = instant_now() + kSalvageRest;
    }
  }
  if (compaction_rests_until_ && (salvaged || *compaction_rests_until_ <= instant_now())) {
    compaction_rests_until_.reset();
    database_.resume_compaction();
  }
  for (Family* family : database_.families()) {
    database_.dead_tables().empty_out(database_.db(), family, stop);
  }
}

}  // namespace smgate::gateway::rocks
