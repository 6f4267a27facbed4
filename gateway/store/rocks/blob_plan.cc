#include "gateway/store/rocks/blob_plan.h"

#include <set>

#include "gateway/store/rocks/keys.h"

namespace smgate::gateway::rocks {
namespace {

using key::BlobFacet;

Bytes encode_blob(const Blob& blob) {
  ByteWriter writer;
  writer.u64(number_of(blob.uploader)).u64(blob.size).u64(encode_time(blob.expires_at));
  return writer.field(blob.cover).u64(blob.serial).u64(blob.stored).u8(blob.named ? 1 : 0).take();
}

Blob decode_blob(const BlobId& id, ByteReader& reader) {
  return {.id = id,
          .uploader = MailboxId{reader.u64()},
          .size = reader.u64(),
          .expires_at = decode_time(reader.u64()),
          .cover = reader.field().copy(),
          .serial = reader.u64(),
          .stored = reader.u64(),
          .named = reader.u8() != 0};
}

/// The sequences of the archives' copies of a letter that has been stored.
std::vector<Sequence> archived_at(const Letter& letter, const Verdict& verdict) {
  std::vector<Sequence> sequences;
  Sequence sequence = verdict.first_sequence;
  auto skipped = verdict.skipped.begin();
  for (const Copy& copy : letter.copies) {
    if (skipped != verdict.skipped.end() && *skipped == copy.mailbox) {
      ++skipped;
      continue;
    }
    if (copy.archive) sequences.push_back(sequence);
    ++sequence;
  }
  return sequences;
}

}  // namespace

BlobIndex::Change& BlobPlan::change(const Blob& blob) {
  return changes_.try_emplace(blob.id, BlobIndex::Change{blob}).first->second;
}

std::optional<Verdict::Kind> BlobPlan::objection(const Enclosures& attachments, Time now) const {
  for (const BlobId& id : attachments.ids) {
    const BlobIndex::Entry* entry = index().find_for(id, attachments.sender, now);
    if (entry == nullptr) return Verdict::kUnknownBlob;
    if (!entry->blob.whole()) return Verdict::kUnfinishedBlob;
  }
  return std::nullopt;
}

void BlobPlan::name(const Submission& submission, const Verdict& verdict) {
  if (submission.attachments.ids.empty()) return;
  const Letter& letter = *submission.letter;
  const std::vector<Sequence> holds = archived_at(letter, verdict);
  for (const BlobId& id : submission.attachments.ids) {
    const BlobIndex::Entry& entry = *index().find(id);
    BlobIndex::Change& next = change(entry.blob);
    Blob& blob = next.blob;
    blob.expires_at = blob.named ? std::max(blob.expires_at, letter.expires_at) : letter.expires_at;
    blob.named = true;
    for (const Copy& copy : letter.copies) {
      if (!entry.is_for(copy.mailbox)) next.new_readers.push_back(copy.mailbox);
    }
    next.new_holds.insert(next.new_holds.end(), holds.begin(), holds.end());
  }
}

void BlobPlan::write_to(const Database& database, rocksdb::WriteBatch& batch) {
  Family* family = database.blobs();
  for (auto& [id, next] : changes_) {
    const Bytes facts = key::blob(tenant_, id, BlobFacet::kFacts);
    if (next.dropped) {
      batch.DeleteRange(family, facts, key::blob(tenant_, id, BlobFacet::kEnd));
      continue;
    }
    batch.Put(family, facts, encode_blob(next.blob));

    const std::set<MailboxId> readers(next.new_readers.begin(), next.new_readers.end());
    next.new_readers.assign(readers.begin(), readers.end());
    if (!readers.empty()) {
      ByteWriter list(8 * readers.size());
      for (const MailboxId reader : readers) list.u64(number_of(reader));
      batch.Put(family, key::blob(tenant_, id, BlobFacet::kReaders, number_of(*readers.begin())),
                list.take());
    }
    for (const Sequence hold : next.new_holds) {
      batch.Put(family, key::blob(tenant_, id, BlobFacet::kHold, hold), "");
    }
    std::ranges::sort(next.released);
    for (const Sequence hold : next.released) {
      batch.Delete(family, key::blob(tenant_, id, BlobFacet::kHold, hold));
    }
  }
}

void BlobPlan::apply() {
  if (changes_.empty()) return;
  const std::scoped_lock lock(blobs_.mutex);
  for (const auto& entry : changes_) blobs_.index.apply(entry.second);
}

Status load_blobs(const Database& database, BlobCatalogue& catalogue,
                  const std::function<void(TenantId, const Blob&)>& visit) {
  SMGATE_ASSIGN(const Database::Hold hold, database.hold());
  return database.scan(database.blobs(), {}, [&](ByteView whole_key, ByteView bytes) -> Status {
    ByteReader blob_key(whole_key);
    const TenantId tenant{blob_key.u64()};
    const auto id = blob_key.fixed<BlobId>();
    const BlobFacet facet{blob_key.u8()};
    BlobIndex& index = catalogue.of(tenant).index;
    const BlobIndex::Entry* known = index.find(id);

    ByteReader value(bytes);
    BlobIndex::Change change{known != nullptr ? known->blob : decode_blob(id, value)};
    if (facet == BlobFacet::kHold) change.new_holds.push_back(blob_key.u64());
    while (facet == BlobFacet::kReaders && !value.empty()) {
      change.new_readers.push_back(MailboxId{value.u64()});
    }
    if (!value.finished() || (known == nullptr) != (facet == BlobFacet::kFacts)) {
      database.condition().report("damaged_attachment",
                                  "Part of the list of attachments is damaged, and is left out");
      return {};
    }
    index.apply(change);
    if (known == nullptr) visit(tenant, change.blob);
    return {};
  });
}

}  // namespace smgate::gateway::rocks
