#pragma once

#include <span>
#include <vector>

#include "base/result.h"
#include "engine/engine.h"
#include "envelope/types.h"
#include "smgate/v1/envelope.pb.h"

namespace smgate::envelope {

/// A device to seal for, and its current encryption key.
struct Recipient {
  v1::Address address;
  uint32_t key_version = 0;
  engine::PublicKey key{};
};

struct SealJob {
  /// The caller sets the tenant, sender, signing key version, addressee, message id, times, and
  /// whatever it wants of the suite, class, metadata and receipt. Sealing fills in the rest.
  v1::Header header;
  ByteView message{};
  const engine::KeyPair* signing_key = nullptr;
  const ReceiptKey* receipt_key = nullptr;
  /// In SUITE_SM2_DIRECT exactly one, a device of the addressee.
  std::span<const Recipient> recipients{};
  std::vector<v1::Attachment> attachments{};

  Status status{};
  v1::Envelope envelope;  ///< Empty unless `status` is ok.
};

/// Encrypts and signs every job, each step in one engine batch.
void seal(const engine::Engine& engine, std::span<SealJob> jobs);

/// The receipt with which `recipient` will answer a message sealed under `key`. It does not depend
/// on the content, so an id must never be used for a second message.
ReceiptValue expected_receipt(const engine::Engine& engine, const ReceiptKey& key,
                              const v1::Address& sender, ByteView message_id,
                              const v1::Address& recipient);

/// The id of the message that an application knows by `name`. Numbers are written in decimal.
MessageId derive_message_id(const engine::Engine& engine, std::string_view name);

}  // namespace smgate::envelope
