#include "gateway/store/rocks/mail_plan.h"

#include "gateway/store/rocks/keys.h"

namespace smgate::gateway::rocks {
namespace {

/// Large enough that keys cost little for each letter; small enough that reading one letter, which
/// reads its whole bundle, costs little too. A larger letter has a bundle to itself.
constexpr size_t kBundleBytes = size_t{64} << 10;

/// Sequences keep up with the clock. So a data folder that is put back from a copy does not use
/// again those that were used since, and positions do not tell a device how busy its tenant is.
constexpr Sequence kSequencesPerMillisecond = 4096;

size_t size_of(const Letter& letter) {
  size_t bytes = letter.cover.size() + letter.body.size();
  for (const Copy& copy : letter.copies) bytes += copy.part.size();
  return bytes;
}

}  // namespace

bool MailPlan::settle(Sequence sequence) {
  const auto found = index_.find_waiting(sequence);
  if (found == index_.bundles().end()) return false;
  auto done = progress_of(found->first, found->second).done[sequence - found->first];
  if (done) return false;
  done = true;
  return true;
}

Verdict MailPlan::file(const Letter& letter, bool notice, const Quota& quota) {
  if (letter.copies.empty()) return {};
  const size_t bytes = size_of(letter);
  if (!notice && index_.stored_bytes() + added_bytes_ + bytes > quota.stored_bytes) {
    return {Verdict::kOverQuota};
  }

  Verdict verdict{Verdict::kStored, letter.accepted_at};
  placements_.clear();
  slots_.clear();
  for (uint32_t i = 0; i < letter.copies.size(); ++i) {
    const Copy& copy = letter.copies[i];
    const uint32_t depth = index_.depth(copy.mailbox, notice) + added_depth_[copy.mailbox][notice];
    if (depth < quota.mailbox_depth) {
      placements_.push_back({.copy = i});
      slots_.push_back({.mailbox = copy.mailbox, .archive = copy.archive});
    } else if (copy.archive) {
      return {Verdict::kArchiveFull};
    } else {
      verdict.skipped.push_back(copy.mailbox);
    }
  }
  if (!verdict.skipped.empty() && std::ranges::all_of(slots_, &Bundle::Slot::archive)) {
    return {Verdict::kAllFull};
  }
  for (const Bundle::Slot& slot : slots_) ++added_depth_[slot.mailbox][notice];

  if (added_.empty()) head_ = std::max(head_, encode_time(now_) * kSequencesPerMillisecond);
  verdict.first_sequence = head_ + 1;
  NewBundle& target = bundle_with_room(bytes);
  for (Placement& placement : placements_) {
    placement.slot = static_cast<uint32_t>(++head_ - target.first);
  }
  const size_t before = target.letters.size();
  append_letter(target.letters, letter, placements_);
  const auto written = static_cast<uint32_t>(target.letters.size() - before);
  const size_t shared = letter.cover.size() + letter.body.size();
  const auto delivery_bytes = static_cast<uint32_t>(shared + (written - shared) / slots_.size());
  target.bundle.add({letter.expires_at, written, delivery_bytes, 0, notice}, slots_);
  added_bytes_ += written;
  return verdict;
}

void MailPlan::rewrite(Sequence first, Bytes letters) {
  progress_of(first, index_.bundles().at(first)).disk_bytes = letters.size();
  rewritten_[first] = std::move(letters);
}

void MailPlan::write_to(const Database& database, rocksdb::WriteBatch& batch) {
  for (const auto& [first, letters] : rewritten_) {
    batch.Put(database.log(), key::bundle(tenant_, first), letters);
  }
  for (const auto& [first, progress] : advanced_) {
    const Bytes progress_key = key::index(tenant_, first, key::Facet::kProgress);
    if (std::ranges::find(progress.done, false) != progress.done.end()) {
      batch.Put(database.index(), progress_key, progress.encode());
      continue;
    }
    batch.Delete(database.log(), key::bundle(tenant_, first));
    batch.Delete(database.index(), key::index(tenant_, first, key::Facet::kManifest));
    if (index_.bundles().at(first).has_stored_progress)
      batch.Delete(database.index(), progress_key);
  }
  for (NewBundle& added : added_) {
    batch.Put(database.log(), key::bundle(tenant_, added.first), added.letters.take());
    batch.Put(database.index(), key::index(tenant_, added.first, key::Facet::kManifest),
              added.bundle.encode_manifest());
  }
  if (!added_.empty()) batch.Put(database.meta(), key::head(tenant_), encode_number(head_));
}

void MailPlan::apply_to(MailIndex& index) {
  for (auto& [first, progress] : advanced_) index.advance(first, std::move(progress));
  for (NewBundle& added : added_) index.add(added.first, std::move(added.bundle));
}

MailPlan::NewBundle& MailPlan::bundle_with_room(size_t bytes) {
  if (added_.empty() || added_.back().letters.size() + bytes > kBundleBytes) {
    // Only a commit that has filled one bundle is likely to fill another.
    added_.push_back({head_ + 1, Bundle{now_}, ByteWriter(added_.empty() ? 0 : kBundleBytes)});
  }
  return added_.back();
}

Bundle::Progress& MailPlan::progress_of(Sequence first, const Bundle& bundle) {
  return advanced_.try_emplace(first, bundle.progress).first->second;
}

}  // namespace smgate::gateway::rocks
