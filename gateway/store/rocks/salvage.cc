// RocksDB can drop whole tables, but cannot compact one that is damaged. So every key that can be
// read around the damage is written again, with the value that it has now, which changes nothing.
// After that no older table matters, and they are dropped.

#include "gateway/store/rocks/salvage.h"

#include <rocksdb/convenience.h>
#include <rocksdb/metadata.h>
#include <rocksdb/sst_file_reader.h>

#include <algorithm>
#include <ranges>

#include "base/reasons.h"
#include "gateway/store/rocks/keys.h"
#include "gateway/store/rocks/table_walk.h"

namespace smgate::gateway::rocks {
namespace {

/// Commits wait while so much is copied.
constexpr size_t kCopyBytes = size_t{1} << 20;

using Table = rocksdb::LiveFileMetaData;

Status salvage_step(const rocksdb::Status& status) {
  if (status.ok()) return {};
  return read_error(status);
}

/// Whether the key is of a tenant's directory. The reserved owners of records have even numbers,
/// and sort before every tenant.
bool is_tenants_record(ByteView whole_key) {
  ByteReader reader(whole_key);
  return reader.u8() == key::kRecordPrefix && reader.u64() % 2 == 1 && reader.ok();
}

/// While it lives no compaction runs, so what is written stays above the tables that there are.
class StillTables {
 public:
  explicit StillTables(const Database& database) : database_(database) {
    database_.pause_compaction();
    database_.db().DisableManualCompaction();
    // This waits for the compactions that had begun.
    database_.db().PauseBackgroundWork().PermitUncheckedError();
    database_.db().ContinueBackgroundWork().PermitUncheckedError();
  }
  StillTables(const StillTables&) = delete;
  StillTables& operator=(const StillTables&) = delete;
  ~StillTables() {
    database_.db().EnableManualCompaction();
    database_.resume_compaction();
  }

 private:
  const Database& database_;
};

class Salvage {
 public:
  Salvage(const Database& database, Family* family, std::stop_token stop)
      : database_(database), db_(database.db()), family_(family), stop_(std::move(stop)) {}

  bool is_sound(const Table& table) const {
    rocksdb::SstFileReader reader(options());
    return reader.Open(path_of(table)).ok() && reader.VerifyChecksum().ok();
  }

  Status run(const Table& damaged) {
    if (family_ != database_.meta()) keep_a_link_to(damaged);
    // RocksDB drops a table of level 0 only when it is the oldest of its whole family.
    if (damaged.level > 0) SMGATE_TRY(replace({damaged.smallestkey, damaged.largestkey}));
    if (is_live(damaged)) SMGATE_TRY(replace(KeySpan::everything()));
    if (is_live(damaged)) return reason::kStoreFailed("RocksDB would not drop the table.");
    return {};
  }

  std::string losses() const {
    if (family_ != database_.meta()) return "all that could be read is kept";
    return "the directory has lost the records in its damaged blocks, at least " +
           std::to_string(std::max<size_t>(records_dropped_, 1)) +
           "; keep the backups from before now";
  }

 private:
  rocksdb::Options options() const {
    rocksdb::Options result;
    result.env = db_.GetEnv();
    return result;
  }

  static std::string path_of(const Table& table) {
    return table.directory + "/" + table.relative_filename;
  }

  /// The family's, from the newest to the oldest.
  std::vector<Table> tables() const {
    std::vector<Table> all;
    db_.GetLiveFilesMetaData(&all);
    std::erase_if(all,
                  [&](const Table& one) { return one.column_family_name != family_->GetName(); });
    return all;
  }

  bool is_live(const Table& table) const {
    const std::vector<Table> live = tables();
    return std::ranges::find(live, table.file_number, &Table::file_number) != live.end();
  }

  /// Records are not kept like this, so that deleting a tenant still leaves none in any file.
  void keep_a_link_to(const Table& table) const {
    const std::filesystem::path folder = std::filesystem::path(table.directory) / "damaged";
    std::error_code ignored;  // The link is only evidence.
    std::filesystem::create_directory(folder, ignored);
    std::filesystem::create_hard_link(path_of(table), folder / table.relative_filename, ignored);
  }

  Status replace(const KeySpan& span) {
    const std::vector<Table> old = tables();
    if (family_ == database_.meta()) {
      for (const Table& table : old) SMGATE_TRY(check_losses(table, span));
    }
    SMGATE_TRY(flush_if_unsorted());
    for (const Table& table : old) {
      SMGATE_TRY(copy_forward(table, span));
      SMGATE_TRY(flush_if_unsorted());
    }
    if (family_ == database_.index()) {
      rocksdb::WriteBatch mark;
      mark.Put(database_.meta(), key::kReindex, encode_number(1));
      SMGATE_TRY(database_.write(mark));
    }

    // The copies are in the log or at level 0, which this leaves alone.
    const rocksdb::Slice first(span.first);
    const rocksdb::Slice last(span.last);
    SMGATE_TRY(salvage_step(rocksdb::DeleteFilesInRange(&db_, family_, &first, &last)));
    if (!span.first.empty()) return {};
    for (const Table& table : old | std::views::reverse) {
      if (table.level == 0) SMGATE_TRY(salvage_step(db_.DeleteFile(table.name)));
    }
    return {};
  }

  /// A commit does not look for an id in the write buffer, and `write_found` would be slow to.
  Status flush_if_unsorted() const {
    return family_ == database_.ids() ? salvage_step(db_.Flush({}, family_)) : Status();
  }

  Status walk(const Table& table, const KeySpan& span, const Database::Visitor& visit,
              const std::function<Status(const Gap&)>& skip) const {
    if (table.largestkey < span.first || table.smallestkey > span.last) return {};
    rocksdb::SstFileReader reader(options());
    SMGATE_TRY(salvage_step(reader.Open(path_of(table))));
    return walk_table(reader, span, visit, skip);
  }

  /// The keys, counters and accounts in `meta` cannot be done without.
  Status check_losses(const Table& table, const KeySpan& span) const {
    const auto pass = [](ByteView /*key*/, ByteView /*value*/) { return Status(); };
    return walk(table, span, pass, [](const Gap& gap) -> Status {
      if (is_tenants_record(gap.after) && is_tenants_record(gap.before)) return {};
      return reason::kDamaged(
          "It may have held the gateway's own keys or counters; restore the "
          "store from a backup.");
    });
  }

  Status copy_forward(const Table& table, const KeySpan& span) {
    const auto take = [&](ByteView whole_key, ByteView value) {
      found_.emplace_back(whole_key.copy(), value.copy());
      found_bytes_ += whole_key.size() + value.size();
      return found_bytes_ < kCopyBytes ? Status() : write_found();
    };
    SMGATE_TRY(walk(table, span, take, [](const Gap& /*gap*/) { return Status(); }));
    return write_found();
  }

  Status write_found() {
    if (stop_.stop_requested()) return reason::kShuttingDown("The store is closing.");
    const std::unique_lock no_other_writes = database_.exclude_writes();
    rocksdb::ReadOptions once;
    once.fill_cache = false;
    rocksdb::WriteBatch batch;
    for (const auto& [whole_key, in_table] : std::exchange(found_, {})) {
      Bytes now;
      const rocksdb::Status read = db_.Get(once, family_, whole_key, &now);
      if (read.ok()) {
        batch.Put(family_, whole_key, now);
      } else if (read.IsCorruption() && family_ != database_.meta()) {
        batch.Put(family_, whole_key, in_table);
      } else if (read.IsCorruption() || read.IsNotFound()) {
        if (read.IsCorruption()) ++records_dropped_;
        batch.Delete(family_, whole_key);
      } else {
        return read_error(read);
      }
    }
    found_bytes_ = 0;
    return batch.Count() == 0 ? Status() : database_.write(batch);
  }

  const Database& database_;
  rocksdb::DB& db_;
  Family* family_;
  std::stop_token stop_;
  std::vector<std::pair<Bytes, Bytes>> found_;
  size_t found_bytes_ = 0;
  size_t records_dropped_ = 0;
};

}  // namespace

Status salvage(const Database& database, const std::string& table, const std::stop_token& stop) {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  SMGATE_ASSIGN(const Database::Hold hold, database.hold_for_writing());
  const StillTables still(database);

  std::vector<Table> tables;
  database.db().GetLiveFilesMetaData(&tables);
  const auto damaged = std::ranges::find(tables, table, &Table::relative_filename);
  if (damaged == tables.end()) return {};
  Family* family =
      *std::ranges::find(database.families(), damaged->column_family_name, &Family::GetName);
  Salvage work(database, family, stop);
  if (work.is_sound(*damaged)) return {};

  const Status done = work.run(*damaged);
  const std::string what = "Table " + table + " of \"" + family->GetName() + "\" is damaged";
  database.condition().report("damaged_table",
                              done ? what + ". It is set aside, and " + work.losses()
                                   : what + ", and stays in use. " + done.error().message);
  return done;
}

}  // namespace smgate::gateway::rocks
