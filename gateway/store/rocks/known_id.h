#pragma once

#include "gateway/store/rocks/keys.h"

namespace smgate::gateway::rocks {

/// What is remembered of an accepted message, so that a retry gets the first result.
struct KnownId {
  Time sent_at{};
  Time accepted_at{};
  Fingerprint fingerprint{};
  std::vector<MailboxId> skipped;

  Bytes encode() const {
    ByteWriter writer(36);
    writer.u64(encode_time(sent_at)).u64(encode_time(accepted_at)).raw(fingerprint);
    writer.u32(static_cast<uint32_t>(skipped.size()));
    for (const MailboxId mailbox : skipped) writer.u64(number_of(mailbox));
    return writer.take();
  }

  static std::optional<KnownId> decode(ByteView bytes) {
    ByteReader reader(bytes);
    KnownId known{decode_time(reader.u64()), decode_time(reader.u64()),
                  reader.fixed<Fingerprint>()};
    for (uint32_t left = reader.u32(); left > 0 && reader.ok(); --left) {
      known.skipped.push_back(MailboxId{reader.u64()});
    }
    if (!reader.finished()) return std::nullopt;
    return known;
  }
};

}  // namespace smgate::gateway::rocks
