#include "gateway/store/rocks/bundle.h"

#include "gateway/store/rocks/keys.h"

namespace smgate::gateway::rocks {

Bytes Bundle::Progress::encode() const {
  std::vector<uint8_t> bits((done.size() + 7) / 8);
  for (size_t i = 0; i < done.size(); ++i) bits[i / 8] |= static_cast<uint8_t>(done[i] << (i % 8));
  return ByteWriter(8 + bits.size()).u64(disk_bytes).raw(bits).take();
}

bool Bundle::Progress::decode(ByteView bytes) {
  ByteReader reader(bytes);
  disk_bytes = reader.u64();
  const ByteView bits = reader.raw((done.size() + 7) / 8);
  if (!reader.finished()) return false;
  for (size_t i = 0; i < done.size(); ++i) done[i] = (bits[i / 8] >> (i % 8) & 1) != 0;
  return true;
}

void Bundle::add(Entry entry, std::span<const Slot> copies) {
  for (const Slot& copy : copies) {
    slots.push_back({copy.mailbox, static_cast<uint32_t>(entries.size()), copy.archive});
  }
  entry.live_slots = static_cast<uint32_t>(copies.size());
  entries.push_back(entry);
  progress.disk_bytes += entry.bytes;
  progress.done.resize(slots.size());
}

Bytes Bundle::encode_manifest() const {
  ByteWriter writer(8 + 21 * entries.size() + 9 * slots.size());
  writer.u64(encode_time(written_at));
  for (auto slot = slots.begin(); slot != slots.end();) {
    const auto end = std::find_if(slot, slots.end(),
                                  [&](const Slot& other) { return other.entry != slot->entry; });
    const Entry& entry = entries[slot->entry];
    writer.u64(encode_time(entry.expires_at)).u32(entry.bytes).u32(entry.delivery_bytes);
    writer.u8(entry.notice ? 1 : 0).u32(static_cast<uint32_t>(end - slot));
    for (; slot != end; ++slot) writer.u64(number_of(slot->mailbox)).u8(slot->archive ? 1 : 0);
  }
  return writer.take();
}

std::optional<Bundle> Bundle::decode_manifest(ByteView bytes) {
  ByteReader reader(bytes);
  Bundle bundle{decode_time(reader.u64())};
  std::vector<Slot> copies;
  while (!reader.empty()) {
    const Entry entry{.expires_at = decode_time(reader.u64()),
                      .bytes = reader.u32(),
                      .delivery_bytes = reader.u32(),
                      .notice = reader.u8() != 0};
    copies.clear();
    for (uint32_t left = reader.u32(); left > 0 && reader.ok(); --left) {
      copies.push_back({.mailbox = MailboxId{reader.u64()}, .archive = reader.u8() != 0});
    }
    bundle.add(entry, copies);
  }
  if (!reader.finished()) return std::nullopt;
  return bundle;
}

void append_letter(ByteWriter& letters, const Letter& letter,
                   std::span<const Placement> placements) {
  letters.raw(letter.id).u64(encode_time(letter.accepted_at)).u64(encode_time(letter.expires_at));
  letters.field(letter.cover).field(letter.body).u32(static_cast<uint32_t>(placements.size()));
  for (const Placement& placement : placements) {
    const Copy& copy = letter.copies[placement.copy];
    letters.u32(placement.slot).u64(number_of(copy.mailbox)).u8(copy.archive ? 1 : 0);
    letters.field(copy.part);
  }
}

std::optional<std::vector<PickedLetter>> pick_letters(ByteView letters,
                                                      std::span<const uint32_t> slots) {
  std::vector<PickedLetter> picked;
  ByteReader reader(letters);
  while (!reader.empty()) {
    const auto id = reader.fixed<LetterId>();
    const Time accepted_at = decode_time(reader.u64());
    const Time expires_at = decode_time(reader.u64());
    const ByteView cover = reader.field();
    const ByteView body = reader.field();

    std::vector<Copy> copies;
    std::vector<Placement> placements;
    for (uint32_t left = reader.u32(); left > 0 && reader.ok(); --left) {
      const uint32_t slot = reader.u32();
      const MailboxId mailbox{reader.u64()};
      const bool archive = reader.u8() != 0;
      const ByteView part = reader.field();
      if (!std::ranges::binary_search(slots, slot)) continue;
      placements.push_back({slot, static_cast<uint32_t>(copies.size())});
      copies.push_back({mailbox, part.copy(), archive});
    }
    if (copies.empty()) continue;
    Letter letter{id, accepted_at, expires_at, cover.copy(), body.copy(), std::move(copies)};
    picked.push_back({std::make_shared<Letter>(std::move(letter)), std::move(placements)});
  }
  if (!reader.finished()) return std::nullopt;
  return picked;
}

}  // namespace smgate::gateway::rocks
