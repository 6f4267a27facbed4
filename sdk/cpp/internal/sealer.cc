#include "sdk/cpp/internal/sealer.h"

#include "envelope/seal.h"
#include "sdk/cpp/internal/convert.h"

namespace smgate::sdk::internal {
namespace {

using Recipients = std::vector<envelope::Recipient>;

constexpr std::chrono::days kDefaultLifetime{30};
constexpr uint32_t kFirstKeyVersion = 1;

/// Adds the user's devices that are in use and that `wanted` picks.
Status add_devices(Recipients& recipients, const v1::User& user,
                   const std::function<bool(const std::string&)>& wanted) {
  for (const v1::Device& device : user.devices()) {
    if (device.revoked() || !wanted(device.name())) continue;
    const v1::Address address = envelope::make_address(user.id(), device.name());
    const auto& keys = device.encryption_keys();
    const auto key = keys.empty() ? std::nullopt : engine::PublicKey::from(keys.rbegin()->key());
    if (!key) return reason::kBadKey(envelope::to_string(address) + " has no encryption key.");
    recipients.push_back({address, keys.rbegin()->version(), *key});
  }
  return {};
}

Result<Recipients> recipients_of(const Address& sender, Peers& peers, const Outgoing& message) {
  SMGATE_TRY(envelope::check_name("addressee", message.to));
  const std::string& only = message.direct_to_device;
  const auto wanted = [&](const std::string& name) { return only.empty() || name == only; };
  Recipients recipients;
  SMGATE_ASSIGN(Peer addressee, peers.get(message.to));
  SMGATE_TRY(add_devices(recipients, *addressee, wanted));
  if (recipients.empty()) {
    SMGATE_ASSIGN(addressee, peers.refresh(message.to));
    SMGATE_TRY(add_devices(recipients, *addressee, wanted));
  }
  if (recipients.empty()) {
    return only.empty()
               ? reason::kNoDevices(message.to + " has no device; one has to enrol first.")
               : reason::kUnknownDevice(message.to + " has no device " + only + " in use.");
  }
  if (only.empty() && message.to != sender.user) {
    SMGATE_ASSIGN(const Peer self, peers.get(sender.user));
    SMGATE_TRY(add_devices(recipients, *self,
                           [&](const std::string& name) { return name != sender.device; }));
  }
  return recipients;
}

v1::Header make_header(const Identity& sender, const Outgoing& message, const MessageId& id) {
  v1::Header header;
  if (!message.direct_to_device.empty()) header.set_suite(v1::SUITE_SM2_DIRECT);
  header.set_tenant(sender.tenant);
  *header.mutable_sender() = to_proto(sender.address);
  header.set_signing_key_version(kFirstKeyVersion);
  header.set_user(message.to);
  header.set_message_id(id.copy());
  const Time now = system_time();
  header.set_sent_at_ms(to_unix_ms(now));
  header.set_expires_at_ms(to_unix_ms(now + message.lifetime.value_or(kDefaultLifetime)));
  header.set_receipt_wanted(message.want_receipt);
  header.set_metadata(message.metadata);
  return header;
}

}  // namespace

std::vector<Result<v1::Envelope>> seal(const engine::Engine& engine, const Identity& sender,
                                       Peers& peers, std::span<const Numbered> messages) {
  std::map<Address, Result<Recipients>> audiences;
  std::vector<Result<v1::Envelope>> results(messages.size(), v1::Envelope());
  std::vector<envelope::SealJob> jobs;
  for (size_t i = 0; i < messages.size(); ++i) {
    const Outgoing& message = *messages[i].message;
    const Address target{message.to, message.direct_to_device};
    if (!audiences.contains(target)) {
      audiences.emplace(target, recipients_of(sender.address, peers, message));
    }
    if (const Result<Recipients>& recipients = audiences.at(target); recipients) {
      jobs.push_back({make_header(sender, message, messages[i].id), message.body, &sender.signing,
                      &sender.receipt_key, *recipients});
    } else {
      results[i] = recipients.error();
    }
  }
  envelope::seal(engine, jobs);
  auto job = jobs.begin();
  for (Result<v1::Envelope>& result : results) {
    if (!result) continue;
    result = job->status ? Result<v1::Envelope>(std::move(job->envelope)) : job->status.error();
    ++job;
  }
  return results;
}

}  // namespace smgate::sdk::internal
