#include "gateway/relay/mail.h"

#include "base/byte_io.h"
#include "base/reasons.h"
#include "envelope/errors.h"
#include "envelope/header.h"

namespace smgate::gateway {
namespace {

using engine::Digest;
using Content = decltype(Mail::content);

/// A cover's first byte. Part of the stored format.
enum CoverKind : uint8_t { kEnvelopeCover = 1, kReceiptCover = 2, kNoticeCover = 3 };

/// About what a delivery adds to its letter's bytes, in names and framing.
constexpr size_t kDeliveryOverhead = 768;

Bytes encode(CoverKind kind, const google::protobuf::MessageLite& answer) {
  Bytes bytes(1, static_cast<char>(kind));
  answer.AppendToString(&bytes);
  return bytes;
}

Bytes encode(const Content& content) {
  if (const auto* receipt = std::get_if<v1::Receipt>(&content)) {
    return encode(kReceiptCover, *receipt);
  }
  if (const auto* notice = std::get_if<v1::Notice>(&content)) return encode(kNoticeCover, *notice);
  const auto& cover = std::get<Cover>(content);
  ByteWriter writer(128 + cover.header_bytes.size());
  writer.u8(kEnvelopeCover).u64(number_of(cover.sender)).raw(cover.digest).raw(cover.signature);
  return writer.raw(cover.header_bytes).take();
}

Content decode(ByteView bytes) {
  ByteReader reader(bytes);
  const uint8_t kind = reader.u8();
  if (kind == kReceiptCover) {
    v1::Receipt receipt;
    if (receipt.ParseFromString(reader.rest().copy())) return receipt;
  } else if (kind == kNoticeCover) {
    v1::Notice notice;
    if (notice.ParseFromString(reader.rest().copy())) return notice;
  } else if (kind == kEnvelopeCover) {
    Cover cover{MailboxId{reader.u64()}};
    cover.digest = reader.fixed<Digest>();
    cover.signature = reader.fixed<engine::Signature>();
    cover.header_bytes = reader.rest().copy();
    if (reader.ok() && cover.header.ParseFromString(cover.header_bytes)) return cover;
  }
  return Damaged{};
}

struct CopyPart {
  uint8_t role = 0;
  uint32_t key_version = 0;
  ByteView ciphertext;
  ByteView receipt_hash;
  ByteView check;

  static CopyPart of(ByteView part) {
    ByteReader reader(part);
    return {reader.u8(), reader.u32(), reader.raw(envelope::kCapsuleSize),
            reader.raw(Digest::kSize), reader.raw(Digest::kSize)};
  }
};

void describe_envelope(const Posted& posted, const Cover& cover, v1::Envelope& envelope) {
  const Letter& letter = *posted.mail->letter;
  envelope.set_header(cover.header_bytes);
  envelope.set_body(letter.body);
  envelope.set_digest(cover.digest.copy());
  envelope.set_signature(cover.signature.copy());
  if (!cover.header.has_direct()) posted.add_capsule(envelope);
}

}  // namespace

Bytes copy_part(v1::Role role, const v1::Capsule* capsule) {
  ByteWriter writer(5 + envelope::kCapsuleSize + 2 * Digest::kSize);
  writer.u8(static_cast<uint8_t>(role));
  if (capsule == nullptr) return writer.take();
  writer.u32(capsule->key_version()).raw(capsule->ciphertext());
  return writer.raw(capsule->receipt_hash()).raw(capsule->check()).take();
}

size_t Posted::bytes() const {
  const auto* cover = std::get_if<Cover>(&mail->content);
  if (cover == nullptr) return kDeliveryOverhead;
  return kDeliveryOverhead + cover->header_bytes.size() + mail->letter->body.size();
}

v1::Role Posted::role() const {
  if (!std::holds_alternative<Cover>(mail->content)) return v1::ROLE_UNSPECIFIED;
  const uint8_t stored = CopyPart::of(mail->letter->copies[copy].part).role;
  return v1::Role_IsValid(stored) ? static_cast<v1::Role>(stored) : v1::ROLE_UNSPECIFIED;
}

std::optional<Digest> Posted::receipt_hash() const {
  const auto* cover = std::get_if<Cover>(&mail->content);
  if (cover == nullptr || !cover->header.receipt_wanted() || role() != v1::ROLE_RECIPIENT) {
    return std::nullopt;
  }
  return Digest::from(cover->header.has_direct()
                          ? ByteView(cover->header.direct().receipt_hash())
                          : CopyPart::of(mail->letter->copies[copy].part).receipt_hash);
}

void Posted::add_capsule(v1::Envelope& envelope) const {
  const CopyPart part = CopyPart::of(mail->letter->copies[copy].part);
  v1::Capsule& capsule = *envelope.add_capsules();
  *capsule.mutable_recipient() = device->address;
  capsule.set_key_version(part.key_version);
  capsule.set_ciphertext(part.ciphertext.copy());
  capsule.set_receipt_hash(part.receipt_hash.copy());
  capsule.set_check(part.check.copy());
}

void Posted::describe(v1::Delivery& delivery) const {
  if (sequence != 0) delivery.mutable_position()->set_sequence(sequence);
  *delivery.mutable_mailbox() = device->address;
  if (mail->letter) delivery.set_accepted_at_ms(to_unix_ms(mail->letter->accepted_at));

  if (const auto* cover = std::get_if<Cover>(&mail->content)) {
    delivery.set_role(role());
    describe_envelope(*this, *cover, *delivery.mutable_envelope());
  } else if (const auto* receipt = std::get_if<v1::Receipt>(&mail->content)) {
    *delivery.mutable_receipt() = *receipt;
  } else if (const auto* notice = std::get_if<v1::Notice>(&mail->content)) {
    *delivery.mutable_notice() = *notice;
  } else {
    *delivery.mutable_error() = envelope::to_proto(
        reason::kDamaged("This item was damaged in the gateway's store; tell its operator."));
  }
}

void seal_covers(const engine::Engine& engine, std::span<const Unsealed> letters) {
  std::vector<Bytes> covers(letters.size());
  std::vector<Sealer::Job> jobs(letters.size());
  for (size_t i = 0; i < letters.size(); ++i) {
    covers[i] = encode(letters[i].mail->content);
    jobs[i] = {&letters[i].tenant->vault().sealer(), letters[i].letter->id, covers[i]};
  }
  Sealer::seal(engine, jobs);
  for (size_t i = 0; i < letters.size(); ++i) letters[i].letter->cover = std::move(jobs[i].output);
}

void report_damage(const Context& context, const Tenant& tenant, Sequence sequence) {
  context.counters.fault("damaged_mail", "Delivery " + std::to_string(sequence) + " of tenant \"" +
                                             tenant.name() + "\" is damaged in the store");
}

std::vector<Posted> unseal(const Context& context, const Tenant& tenant,
                           std::span<const MailItem> items) {
  const auto starts_letter = [&](size_t i) {
    return i == 0 || items[i].letter != items[i - 1].letter;
  };
  std::vector<Sealer::Job> jobs;
  for (size_t i = 0; i < items.size(); ++i) {
    if (const Letter* letter = items[i].letter.get(); letter != nullptr && starts_letter(i)) {
      jobs.push_back({&tenant.vault().sealer(), letter->id, letter->cover});
    }
  }
  Sealer::open(context.engine, jobs);

  std::vector<Posted> posted;
  posted.reserve(items.size());
  auto job = jobs.begin();
  std::shared_ptr<Mail> mail;
  for (size_t i = 0; i < items.size(); ++i) {
    const MailItem& item = items[i];
    if (starts_letter(i)) {
      mail = std::make_shared<Mail>(Mail{item.letter});
      if (item.letter) {
        if (job->ok) mail->content = decode(job->output);
        ++job;
      }
    }
    DeviceRef device = tenant.directory().owner_of(item.mailbox);
    if (!device || std::holds_alternative<Damaged>(mail->content)) {
      report_damage(context, tenant, item.sequence);
    }
    if (device) posted.push_back({item.sequence, std::move(device), mail, item.copy});
  }
  return posted;
}

Result<Backlog> read_mail(const Context& context, const Tenant& tenant, const MailQuery& query) {
  const Result<MailPage> page = context.store.mail().read(tenant.id(), query);
  if (!page) {
    context.counters.fault("read_failed", page.error().message);
    return page.error();
  }
  return Backlog{unseal(context, tenant, page->items), page->scanned_to};
}

}  // namespace smgate::gateway
