#pragma once

#include <variant>

#include "gateway/directory/tenant.h"
#include "smgate/v1/relay.pb.h"

namespace smgate::gateway {

/// The parts of an envelope that name people, and so are sealed before they are stored.
struct Cover {
  MailboxId sender{};
  Bytes header_bytes;
  engine::Digest digest{};
  engine::Signature signature{};
  v1::Header header;  ///< `header_bytes`, parsed.
};

struct Damaged {};

/// A letter together with what its sealed cover says.
struct Mail {
  std::shared_ptr<const Letter> letter;  ///< May be null if damaged.
  std::variant<Damaged, Cover, v1::Receipt, v1::Notice> content;
  std::optional<Instant> arrived{};  ///< For a message that has been in memory since.
};

/// One delivery, ready to be offered to a subscription.
struct Posted {
  Sequence sequence = 0;  ///< Zero if transient.
  DeviceRef device;
  std::shared_ptr<const Mail> mail;
  size_t copy = 0;

  size_t bytes() const;
  /// Unspecified unless it is an envelope.
  v1::Role role() const;
  /// SM3 of the receipt that this delivery should be acknowledged with, if the sender wants one.
  std::optional<engine::Digest> receipt_hash() const;
  /// Everything but the epoch.
  void describe(v1::Delivery& delivery) const;
  /// For an envelope of a suite that has capsules.
  void add_capsule(v1::Envelope& envelope) const;
};

/// A letter under construction, whose id is set.
struct Unsealed {
  const Tenant* tenant = nullptr;
  const Mail* mail = nullptr;
  Letter* letter = nullptr;
};

/// Sets each letter's cover from its mail's content.
void seal_covers(const engine::Engine& engine, std::span<const Unsealed> letters);

/// Counts and logs a delivery as damaged.
void report_damage(const Context& context, const Tenant& tenant, Sequence sequence);

/// Opens the covers of what the store returned. What does not open is Damaged.
std::vector<Posted> unseal(const Context& context, const Tenant& tenant,
                           std::span<const MailItem> items);

struct Backlog {
  std::vector<Posted> posted;
  Sequence scanned_to = 0;
};

/// Reads a page from the store, and opens it. Blocks.
Result<Backlog> read_mail(const Context& context, const Tenant& tenant, const MailQuery& query);

/// What a letter's copy keeps: the role, and any capsule without the names, which the mailbox
/// implies.
Bytes copy_part(v1::Role role, const v1::Capsule* capsule);

}  // namespace smgate::gateway
