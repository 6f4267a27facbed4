#include "sdk/cpp/internal/opener.h"

#include "envelope/open.h"
#include "envelope/seal.h"
#include "sdk/cpp/internal/convert.h"

namespace smgate::sdk::internal {
namespace {

/// An envelope that is ready for the engine.
struct Sealed {
  size_t index = 0;
  v1::Header header;
  engine::PublicKey signer{};
};

std::optional<engine::PublicKey> signing_key(const v1::User& user, const v1::Header& header) {
  const v1::Device* device = find_device(user, header.sender().device());
  if (device == nullptr) return std::nullopt;
  for (const v1::VersionedKey& key : device->signing_keys()) {
    if (key.version() == header.signing_key_version()) return engine::PublicKey::from(key.key());
  }
  return std::nullopt;
}

/// Finds senders' keys, asking the directory at most once a batch about each user.
class Signers {
 public:
  explicit Signers(Peers& peers) : peers_(peers) {}

  Result<engine::PublicKey> of(const v1::Header& header) {
    const std::string& user = header.sender().user();
    SMGATE_ASSIGN(const Peer pinned, peers_.get(user));
    if (const auto key = signing_key(*pinned, header)) return *key;
    if (!refreshed_.contains(user)) refreshed_.emplace(user, peers_.refresh(user));
    SMGATE_ASSIGN(const Peer fresh, refreshed_.at(user));
    if (const auto key = signing_key(*fresh, header)) return *key;
    return reason::kBadSignature("The directory lists no such signing key for " +
                                 envelope::to_string(header.sender()) + ".");
  }

 private:
  Peers& peers_;
  std::map<std::string, Result<Peer>> refreshed_;
};

Mail check_receipt(const engine::Engine& engine, const Identity& reader,
                   const v1::Receipt& receipt) {
  const envelope::ReceiptValue expected =
      envelope::expected_receipt(engine, reader.receipt_key, to_proto(reader.address),
                                 receipt.message_id(), receipt.recipient());
  if (equal_in_constant_time(expected, receipt.value()))
    return {to_receipt(receipt, reader.address)};
  return {Unreadable{from_proto(receipt.recipient()), reader.address,
                     reason::kBadReceipt("The receipt is false, so it proves nothing.")}};
}

Mail to_mail(const Identity& reader, envelope::OpenJob& job) {
  const v1::Header& header = *job.header;
  if (job.status && from_unix_ms(header.expires_at_ms()) <= system_time()) {
    // It is kept in case this clock is wrong. The gateway drops what has really expired.
    return {Unreadable{from_proto(header.sender()), reader.address,
                       reason::kExpired("By this machine's clock the message has expired."), true}};
  }
  if (!job.status) {
    return {Unreadable{from_proto(header.sender()), reader.address, job.status.error()}};
  }
  const bool answer = header.receipt_wanted() &&
                      envelope::role_of(header, reader.address.user) == v1::ROLE_RECIPIENT;
  return {to_message(header, reader.address, std::move(job.message)),
          answer ? job.receipt.copy() : Bytes()};
}

}  // namespace

Result<std::vector<Mail>> open(const engine::Engine& engine, const Identity& reader, Peers& peers,
                               Deliveries deliveries) {
  std::vector<Mail> mail(deliveries.size());
  std::vector<Sealed> sealed;
  Signers signers(peers);
  for (size_t i = 0; i < deliveries.size(); ++i) {
    const v1::Delivery& delivery = deliveries[i];
    if (!delivery.has_envelope()) {
      mail[i] = delivery.has_receipt() ? check_receipt(engine, reader, delivery.receipt())
                                       : Mail{unexpected(delivery)};
      continue;
    }
    Result<v1::Header> header = envelope::parse_header(delivery.envelope().header());
    if (!header) {
      const bool too_new = header.error().is(reason::kUnsupportedVersion);
      mail[i] = {Unreadable{{}, reader.address, header.error(), too_new}};
      continue;
    }
    const Result<engine::PublicKey> signer = signers.of(*header);
    if (signer) {
      sealed.push_back({i, *std::move(header), *signer});
      continue;
    }
    const Error& error = signer.error();
    const bool kept = error.is(kPeerChanged) || error.is(kOffline);
    if (!kept && !error.is(reason::kUnknownUser) && !error.is(reason::kBadSignature)) return error;
    mail[i] = {Unreadable{from_proto(header->sender()), reader.address, error, kept}};
  }

  const v1::Address address = to_proto(reader.address);
  std::vector<envelope::OpenJob> jobs;
  jobs.reserve(sealed.size());
  for (const Sealed& item : sealed) {
    jobs.push_back({&deliveries[item.index].envelope(), &item.header, &item.signer, reader.tenant,
                    &address, &reader.encryption.private_key});
  }
  envelope::open(engine, jobs);
  for (size_t i = 0; i < jobs.size(); ++i) mail[sealed[i].index] = to_mail(reader, jobs[i]);
  return mail;
}

}  // namespace smgate::sdk::internal
