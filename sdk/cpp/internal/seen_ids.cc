#include "sdk/cpp/internal/seen_ids.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/byte_io.h"
#include "base/file.h"
#include "sdk/cpp/errors.h"

namespace smgate::sdk::internal {
namespace {

namespace fs = std::filesystem;

constexpr size_t kRecordSize = 24;
constexpr size_t kFewestRecordsBetweenSweeps = 256;
constexpr std::chrono::days kArchiveMemory{1};

Error failure(const fs::path& path) {
  return kFileError("Cannot use " + path.string() + ": " + std::generic_category().message(errno) +
                    ".");
}

Result<File> open_or_create(const fs::path& path) {
  File file(std::fopen(path.c_str(), "r+e"), std::fclose);
  if (!file && errno == ENOENT) {
    // If this fails because another process has just made the file, opening it succeeds.
    const Status made = write_private_file(path, {}, IfExists::kFail);
    file.reset(std::fopen(path.c_str(), "r+e"));
    if (!file) SMGATE_TRY(made);
  }
  if (!file) return failure(path);
  return file;
}

void write_record(Bytes& out, ByteView key, Time expiry) {
  out += ByteWriter().raw(key).u64(static_cast<uint64_t>(to_unix_ms(expiry))).take();
}

/// Whether that made it later.
bool extend(Time& expiry, Time to) { return std::exchange(expiry, std::max(expiry, to)) < to; }

void erase_expired(std::unordered_map<SeenIds::Key, Time>& expiries) {
  std::erase_if(expiries, [now = system_time()](const auto& seen) { return seen.second < now; });
}

}  // namespace

Result<File> SeenIds::lock() {
  SMGATE_ASSIGN(File lock, open_or_create(lock_path_));
  if (flock(fileno(lock.get()), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return failure(lock_path_);
    return kAlreadyReceiving("Another program is receiving for the device in " +
                             path_.parent_path().string() + "; stop it first.");
  }
  SMGATE_TRY(read_new_records());
  return lock;
}

SeenIds::Key SeenIds::key_of(const Message& message) const {
  ByteWriter fields;
  fields.field(message.from.user).field(message.from.device).field(message.id);
  fields.field(message.to).field(message.group).field(message.metadata);
  fields.u32(static_cast<uint32_t>(message.attachments.size()));
  for (const v1::Attachment& attachment : message.attachments) fields.field(attachment.digest());
  engine::DigestJob job{{fields.view(), message.body}};
  engine_.digest({&job, 1});
  return Key::prefix_of(job.digest);
}

void SeenIds::add(const Key& key, const Message& message) {
  if (message.transient) {
    if (transient_.size() >= transient_at_next_sweep_) {
      erase_expired(transient_);
      transient_at_next_sweep_ = 2 * transient_.size() + kFewestRecordsBetweenSweeps;
    }
    extend(transient_[key], message.expires_at);
    return;
  }
  // An archive reads mail that has expired, so the expiry alone would not cover a repeat.
  const Time expiry =
      archive_ ? std::max(message.expires_at, system_time() + kArchiveMemory) : message.expires_at;
  if (extend(expiries_[key], expiry)) write_record(unsaved_, key, expiry);
}

Status SeenIds::read_new_records() {
  struct stat info{};
  // A sweep replaces the file, which leaves the one that is open here with no name.
  if (!log_ || fstat(fileno(log_.get()), &info) != 0 || info.st_nlink == 0) {
    SMGATE_ASSIGN(log_, open_or_create(path_));
    records_ = 0;
  }
  if (fseeko(log_.get(), static_cast<off_t>(records_ * kRecordSize), SEEK_SET) != 0) {
    return failure(path_);
  }
  // A record that a crash cut short is not counted, and so is written over.
  for (std::array<uint8_t, kRecordSize> record{};
       std::fread(record.data(), kRecordSize, 1, log_.get()) == 1; ++records_) {
    ByteReader reader(record);
    const auto key = reader.fixed<Key>();
    extend(expiries_[key], from_unix_ms(static_cast<int64_t>(reader.u64())));
  }
  if (std::ferror(log_.get()) != 0) return failure(path_);
  return {};
}

Status SeenIds::save() {
  if (unsaved_.empty()) return {};
  std::FILE* log = log_.get();
  if (fseeko(log, static_cast<off_t>(records_ * kRecordSize), SEEK_SET) != 0 ||
      std::fwrite(unsaved_.data(), unsaved_.size(), 1, log) != 1 || std::fflush(log) != 0 ||
      fdatasync(fileno(log)) != 0) {
    return failure(path_);
  }
  records_ += std::exchange(unsaved_, {}).size() / kRecordSize;
  return records_ < records_at_next_sweep_ ? Status() : drop_expired();
}

Status SeenIds::drop_expired() {
  erase_expired(expiries_);
  if (expiries_.size() <= records_ / 2) {
    Bytes live;
    for (const auto& [key, expiry] : expiries_) write_record(live, key, expiry);
    SMGATE_TRY(write_private_file(path_, live, IfExists::kReplace));
    SMGATE_TRY(read_new_records());
  }
  records_at_next_sweep_ = records_ + std::max(records_ / 2, kFewestRecordsBetweenSweeps);
  return {};
}

}  // namespace smgate::sdk::internal
