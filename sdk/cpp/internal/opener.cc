#include "sdk/cpp/internal/opener.h"

#include "envelope/open.h"
#include "envelope/seal.h"
#include "sdk/cpp/internal/convert.h"
#include "sdk/cpp/internal/listing.h"

namespace smgate::sdk::internal {
namespace {

/// An envelope that is ready for the engine.
struct Sealed {
  size_t index = 0;
  v1::Header header;
  engine::PublicKey signer{};
  engine::PrivateKey key{};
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
    // An endorsed key is pinned even if some other change has to wait.
    SMGATE_ASSIGN(const Peer fresh, peers_.get(user));
    if (const auto key = signing_key(*fresh, header)) return *key;
    SMGATE_TRY(refreshed_.at(user));
    return reason::kBadSignature("The directory lists no such signing key for " +
                                 envelope::to_string(header.sender()) + ".");
  }

 private:
  Peers& peers_;
  std::map<std::string, Status> refreshed_;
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

/// Whether mail that failed in this way, before it was decrypted, may yet be read.
bool may_become_readable(const Error& error) {
  return error.is(kPeerChanged) || error.is(kOffline) || error.is(reason::kUnsupportedVersion);
}

/// Whether the fault lies with the mail, and not with the folder or the connection.
bool is_fault_of_mail(const Error& error) {
  return error.is(reason::kUnknownUser) || error.is(reason::kBadSignature);
}

/// One batch of one device's deliveries.
class Opener {
 public:
  Opener(const engine::Engine& engine, Keyring& keyring, bool archive, Peers& peers)
      : engine_(engine),
        keyring_(keyring),
        keys_(keyring.keys()),
        reader_(keys_->identity),
        address_(to_proto(reader_.address)),
        archive_(archive),
        signers_(peers) {}

  Result<std::vector<Mail>> open(Deliveries deliveries) {
    std::vector<Mail> mail(deliveries.size());
    std::vector<Sealed> sealed;
    for (size_t i = 0; i < deliveries.size(); ++i) {
      Sealed item{i};
      SMGATE_ASSIGN(std::optional<Mail> verdict, examine(deliveries[i], item));
      if (verdict) {
        mail[i] = *std::move(verdict);
      } else {
        sealed.push_back(std::move(item));
      }
    }
    std::vector<envelope::OpenJob> jobs;
    jobs.reserve(sealed.size());
    for (const Sealed& item : sealed) {
      jobs.push_back({&deliveries[item.index].envelope(), &item.header, &item.signer,
                      reader_.tenant, &address_, &item.key, archive_});
    }
    envelope::open(engine_, jobs);
    for (size_t i = 0; i < jobs.size(); ++i) {
      mail[sealed[i].index] = to_mail(deliveries[sealed[i].index], jobs[i]);
    }
    return mail;
  }

 private:
  /// Gives what the delivery is, if that shows without decrypting, and otherwise fills in `item`.
  Result<std::optional<Mail>> examine(const v1::Delivery& delivery, Sealed& item) {
    if (delivery.has_receipt()) return check_receipt(engine_, reader_, delivery.receipt());
    if (!delivery.has_envelope()) return unsealed(delivery, reader_.address);
    Result<v1::Header> header = envelope::parse_header(delivery.envelope().header());
    if (!header) return refuse({}, header.error(), may_become_readable(header.error()));
    item.header = *std::move(header);
    if (delivery.role() == v1::ROLE_ARCHIVE && !archive_) {
      return refuse(
          item.header,
          reason::kWrongAddressee(
              "The mail is a copy for an archive, and this device was not told to act as one."),
          true);
    }
    const Status found = find_keys(delivery.envelope(), item);
    if (found) return std::nullopt;
    const bool kept = may_become_readable(found.error());
    if (!kept && !is_fault_of_mail(found.error())) return found.error();
    return refuse(item.header, found.error(), kept);
  }

  Status find_keys(const v1::Envelope& envelope, Sealed& item) {
    SMGATE_ASSIGN(item.signer, signers_.of(item.header));
    // Mail for someone else is refused by `envelope::open`, after the checks that come before that.
    const auto version = envelope::key_version_for(envelope, item.header, address_, archive_);
    if (!version) return {};
    if (keys_->encryption_key(*version) == nullptr && !std::exchange(reloaded_, true)) {
      SMGATE_ASSIGN(keys_, keyring_.reload());
    }
    const engine::PrivateKey* key = keys_->encryption_key(*version);
    // For a version that this device has never had, a random key fails as any wrong key does: after
    // the public checks, and in the same words.
    item.key = key != nullptr ? *key : engine_.generate_key().private_key;
    return {};
  }

  v1::Role role_in(const v1::Delivery& delivery, const v1::Header& header) const {
    const v1::Role role = envelope::role_of(header, address_.user());
    const bool outsider =
        header.has_group() && role == v1::ROLE_RECIPIENT && delivery.role() == v1::ROLE_ARCHIVE;
    return role == v1::ROLE_UNSPECIFIED || outsider ? v1::ROLE_ARCHIVE : role;
  }

  Mail to_mail(const v1::Delivery& delivery, envelope::OpenJob& job) const {
    const v1::Header& header = *job.header;
    if (!job.status) return refuse(header, job.status.error(), false);
    const bool timeless = archive_ && !envelope::is_transient(header);
    if (!timeless && from_unix_ms(header.expires_at_ms()) <= system_time()) {
      // It is kept in case this clock is wrong. The gateway drops what has really expired.
      return refuse(header, reason::kExpired("By this machine's clock the message has expired."),
                    true);
    }
    const v1::Role role = role_in(delivery, header);
    const bool answer = header.receipt_wanted() && role == v1::ROLE_RECIPIENT;
    return {to_message(header, reader_.address, role, std::move(job.message),
                       std::move(job.attachments)),
            answer ? job.receipt.copy() : Bytes()};
  }

  Mail refuse(const v1::Header& header, Error error, bool keep) const {
    return {Unreadable{from_proto(header.sender()), reader_.address, std::move(error),
                       keep && !envelope::is_transient(header)}};
  }

  const engine::Engine& engine_;
  Keyring& keyring_;
  Keyring::Keys keys_;
  bool reloaded_ = false;
  const Identity reader_;
  const v1::Address address_;
  const bool archive_;
  Signers signers_;
};

}  // namespace

Result<std::vector<Mail>> open(const engine::Engine& engine, Keyring& keyring, bool archive,
                               Peers& peers, Deliveries deliveries) {
  return Opener(engine, keyring, archive, peers).open(deliveries);
}

}  // namespace smgate::sdk::internal
