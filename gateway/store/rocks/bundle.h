#pragma once

// A bundle is a run of one tenant's letters from one commit, stored under one key. Each copy of a
// letter fills a slot, and slot i is the delivery with sequence first + i. Three values describe
// it: the letters; a manifest, which is all that start-up reads; and its progress, the slots that
// are done.

#include <span>

#include "base/byte_io.h"
#include "gateway/store/mail_store.h"

namespace smgate::gateway::rocks {

/// A bundle as memory keeps it: the manifest and the progress.
struct Bundle {
  struct Entry {
    Time expires_at{};
    uint32_t bytes = 0;
    uint32_t delivery_bytes = 0;  ///< With one copy alone.
    uint32_t live_slots = 0;
    bool notice = false;
  };
  struct Slot {
    MailboxId mailbox{};
    uint32_t entry = 0;
    bool archive = false;
  };
  struct Progress {
    uint64_t disk_bytes = 0;  ///< The size of the letters' value, which shrinks when rewritten.
    std::vector<bool> done;

    Bytes encode() const;
    /// False if `bytes` does not fit a bundle with as many slots as `done` has.
    bool decode(ByteView bytes);
  };

  Time written_at{};
  std::vector<Entry> entries;
  std::vector<Slot> slots;
  Progress progress;
  bool has_stored_progress = false;  ///< Most are acknowledged at one go, and never have.

  /// Sets the `entry` of each of `copies`.
  void add(Entry entry, std::span<const Slot> copies);
  const Entry& entry_at(size_t slot) const { return entries[slots[slot].entry]; }
  bool has_expired(size_t slot, Time now) const {
    return !slots[slot].archive && entry_at(slot).expires_at <= now;
  }

  Bytes encode_manifest() const;
  static std::optional<Bundle> decode_manifest(ByteView bytes);
};

/// Where one copy of a letter is put.
struct Placement {
  uint32_t slot = 0;
  uint32_t copy = 0;
};

void append_letter(ByteWriter& letters, const Letter& letter,
                   std::span<const Placement> placements);

struct PickedLetter {
  std::shared_ptr<Letter> letter;
  std::vector<Placement> placements;
};

/// Copies the letters in `slots`, which are sorted, out of a bundle's value, each with only those
/// copies. It leaves out slots that are not there. Empty if the value is malformed.
std::optional<std::vector<PickedLetter>> pick_letters(ByteView letters,
                                                      std::span<const uint32_t> slots);

}  // namespace smgate::gateway::rocks
