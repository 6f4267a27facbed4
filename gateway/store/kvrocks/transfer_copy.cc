#include "gateway/store/kvrocks/kvrocks_blobs.h"
#include "gateway/store/kvrocks/letters.h"
#include "gateway/store/kvrocks/reading.h"
#include "gateway/store/kvrocks/transfer.h"

namespace smgate::gateway::kvrocks {
namespace {

/// Sends the items of one kind, a step at a time, to `jobs.import` in lua/import.lua.
class Importer {
 public:
  using Describe = std::function<Status(ByteWriter& item, std::vector<Bytes>& arguments)>;

  Importer(const Transfer& transfer, Bytes kind) : transfer_(transfer), kind_(std::move(kind)) {}

  /// `walk` calls `add` for every item.
  Status run(const std::function<Status()>& walk) {
    SMGATE_ASSIGN(Group* const group, transfer_.target.of(transfer_.tenant));
    const Command query{"HGET", key::kMigration, u64(number_of(transfer_.tenant)) + kind_};
    SMGATE_ASSIGN(const Reply progress, Reading(*group).ask(query));
    stored_ = number_in(progress.text);
    SMGATE_TRY(walk());
    return send();
  }

  Status add(const Describe& describe) {
    if (++seen_ <= stored_) return {};
    const size_t before = arguments_.size();
    SMGATE_TRY(describe(items_, arguments_));
    for (const Bytes& added : std::span(arguments_).subspan(before)) bytes_ += added.size();
    const bool is_full =
        seen_ - stored_ == kItemsPerStep || bytes_ + items_.size() >= kBytesPerStep;
    return is_full ? send() : Status();
  }

 private:
  Status send() {
    if (seen_ <= stored_) return {};
    const size_t bytes = std::exchange(bytes_, 0) + items_.size();
    ByteWriter step;
    step.field(kind_).u64(stored_).u32(static_cast<uint32_t>(seen_ - stored_));
    arguments_[0] = step.u64(encode_time(system_time())).raw(items_.take()).take();
    SMGATE_TRY(transfer_.target.run({"import", transfer_.tenant, std::exchange(arguments_, {""})}));
    stored_ = seen_;
    return transfer_.on_step(bytes);
  }

  const Transfer& transfer_;
  Bytes kind_;
  uint64_t stored_ = 0;
  uint64_t seen_ = 0;
  ByteWriter items_;
  std::vector<Bytes> arguments_{""};
  size_t bytes_ = 0;
};

Bytes join_mailboxes(std::span<const MailboxId> mailboxes) {
  ByteWriter writer;
  for (const MailboxId mailbox : mailboxes) writer.u64(number_of(mailbox));
  return writer.take();
}

Status copy_records(const Transfer& transfer) {
  Importer importer(transfer, "records");
  const auto add = [&](const RecordChange& record) {
    return importer.add([&](ByteWriter& item, std::vector<Bytes>&) {
      item.raw(key::record(record.kind, record.id)).field(record.value.value_or(""));
      return Status();
    });
  };
  return importer.run([&] { return transfer.source.records(transfer.tenant, add); });
}

Status copy_ids(const Transfer& transfer) {
  Importer importer(transfer, "ids");
  const auto add = [&](const LetterId& id, const rocks::KnownId& known) {
    return importer.add([&](ByteWriter& item, std::vector<Bytes>&) {
      item.raw(id).u64(encode_time(known.sent_at));
      item.field(known.fingerprint.copy() + u64(encode_time(known.accepted_at)) +
                 join_mailboxes(known.skipped));
      return Status();
    });
  };
  return importer.run([&] { return transfer.source.ids(transfer.tenant, add); });
}

Status copy_content(const Transfer& transfer, const Blob& blob) {
  KvrocksBlobs blobs(transfer.target);
  SMGATE_ASSIGN(const Blob begun, blobs.begin(transfer.tenant, blob, {kNever, UINT32_MAX}, Time()));
  for (uint64_t at = begun.stored; at < blob.stored;) {
    const size_t size = std::min<uint64_t>(kMiB, blob.stored - at);
    SMGATE_ASSIGN(const Bytes bytes, transfer.source.read_blob(transfer.tenant, blob, at, size));
    SMGATE_ASSIGN(at, blobs.append(transfer.tenant, begun, at, bytes, blob.expires_at));
    SMGATE_TRY(transfer.on_step(size));
  }
  return {};
}

Status copy_blobs(const Transfer& transfer) {
  Importer importer(transfer, "blobs");
  const auto add = [&](const rocks::BlobIndex::Entry& entry) {
    return importer.add([&](ByteWriter& item, std::vector<Bytes>&) {
      item.raw(entry.blob.id).u64(encode_time(entry.blob.expires_at)).u8(entry.blob.named ? 1 : 0);
      item.u8(entry.holds.empty() ? 0 : 1).field(join_mailboxes(entry.readers));
      return copy_content(transfer, entry.blob);
    });
  };
  return importer.run([&]() -> Status {
    for (const auto& [id, entry] : transfer.source.blobs(transfer.tenant)) SMGATE_TRY(add(entry));
    return {};
  });
}

Status copy_mail(const Transfer& transfer) {
  // Mail is numbered anew, so the blobs that an archive's copy holds go along with its letter.
  std::unordered_map<Sequence, Bytes> held;
  for (const auto& [id, entry] : transfer.source.blobs(transfer.tenant)) {
    for (const Sequence hold : entry.holds) held[hold] += id.copy();
  }
  Importer importer(transfer, "mail");
  const auto add = [&](const rocks::Export::Waiting& waiting) {
    return importer.add([&](ByteWriter& item, std::vector<Bytes>& arguments) {
      Bytes blobs;
      for (const Sequence sequence : waiting.sequences) {
        if (const auto found = held.find(sequence); found != held.end()) blobs += found->second;
      }
      item.u8(waiting.is_notice ? 1 : 0).field(blobs);
      describe_letter(*waiting.letter, item, arguments);
      return Status();
    });
  };
  return importer.run([&] { return transfer.source.letters(transfer.tenant, add); });
}

}  // namespace

Status copy_tenant(const Transfer& transfer) {
  SMGATE_TRY(copy_records(transfer));
  SMGATE_TRY(copy_ids(transfer));
  SMGATE_TRY(copy_blobs(transfer));
  return copy_mail(transfer);
}

}  // namespace smgate::gateway::kvrocks
