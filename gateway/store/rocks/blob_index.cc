#include "gateway/store/rocks/blob_index.h"

namespace smgate::gateway::rocks {
namespace {

uint64_t charge_for(const BlobIndex::Entry& entry) {
  return entry.blob.size + BlobStore::kBytesPerBlob +
         BlobStore::kBytesPerReader * entry.readers.size();
}

}  // namespace

bool BlobIndex::Entry::is_for(MailboxId reader) const {
  return reader == blob.uploader || std::ranges::binary_search(readers, reader);
}

const BlobIndex::Entry* BlobIndex::find(const BlobId& id) const {
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : &found->second;
}

const BlobIndex::Entry* BlobIndex::find_for(const BlobId& id, MailboxId reader, Time now) const {
  const Entry* entry = find(id);
  return entry != nullptr && entry->is_for(reader) && !entry->expired(now) ? entry : nullptr;
}

uint32_t BlobIndex::unfinished(MailboxId uploader) const {
  const auto found = unfinished_.find(uploader);
  return found == unfinished_.end() ? 0 : found->second;
}

void BlobIndex::apply(const Change& change) {
  const auto [at, is_new] = entries_.try_emplace(change.blob.id);
  auto& [blob, readers, holds] = at->second;
  if (!is_new) discount(at->second);
  if (change.dropped) {
    entries_.erase(at);
    return;
  }
  blob = change.blob;
  const auto added =
      readers.insert(readers.end(), change.new_readers.begin(), change.new_readers.end());
  std::ranges::inplace_merge(readers, added);
  holds.insert(holds.end(), change.new_holds.begin(), change.new_holds.end());
  if (!change.released.empty()) {
    std::erase_if(holds,
                  [&](Sequence hold) { return std::ranges::binary_search(change.released, hold); });
  }
  count(at->second);
}

void BlobIndex::count(const Entry& entry) {
  reserved_bytes_ += charge_for(entry);
  if (!entry.blob.named) unnamed_bytes_ += charge_for(entry);
  if (!entry.blob.whole()) ++unfinished_[entry.blob.uploader];
}

void BlobIndex::discount(const Entry& entry) {
  reserved_bytes_ -= charge_for(entry);
  if (!entry.blob.named) unnamed_bytes_ -= charge_for(entry);
  if (!entry.blob.whole() && --unfinished_[entry.blob.uploader] == 0) {
    unfinished_.erase(entry.blob.uploader);
  }
}

}  // namespace smgate::gateway::rocks
