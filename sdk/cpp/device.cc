#include "sdk/cpp/device.h"

#include "sdk/cpp/credential.h"
#include "sdk/cpp/internal/convert.h"
#include "sdk/cpp/internal/device_file.h"
#include "sdk/cpp/internal/opener.h"
#include "sdk/cpp/internal/sealer.h"
#include "sdk/cpp/internal/shared_engine.h"
#include "sdk/cpp/outbox.h"

namespace smgate::sdk {
namespace {

namespace fs = std::filesystem;
using internal::DeviceFile;
using internal::Numbered;

// Enough to fill the engine's lanes, and little enough to seal while the last lot is on its way.
constexpr size_t kSealItems = 128;
constexpr size_t kSealBytes = size_t{4} << 20;

/// A message is sealed again when its addressee's devices change, but not for ever.
constexpr int kMostSealings = 3;

Result<std::vector<Numbered>> number(std::span<const Outgoing> messages) {
  std::vector<Numbered> numbered;
  numbered.reserve(messages.size());
  for (const Outgoing& message : messages) {
    SMGATE_ASSIGN(const MessageId id, make_message_id(message.id));
    numbered.push_back({&message, id});
  }
  return numbered;
}

std::span<const Numbered> first_lot(std::span<const Numbered> messages) {
  size_t count = 0;
  for (size_t bytes = 0; count < std::min(messages.size(), kSealItems) && bytes < kSealBytes;) {
    bytes += messages[count++].message->body.size();
  }
  return messages.first(count);
}

}  // namespace

struct Device::State {
  State(engine::Engine shared, const fs::path& folder, const DeviceFile& file,
        const DeviceOptions& options)
      : engine(std::move(shared)),
        identity(file.identity),
        connection(file.contact, identity, options.connection, file.invitation_code),
        peers(engine, folder, Directory(connection), options.trust_directory),
        seen(engine, folder),
        outbox(connection) {}

  internal::Inbox inbox(const Handlers& handlers) {
    const auto open = [this](internal::Deliveries deliveries) {
      return internal::open(engine, identity, peers, deliveries);
    };
    return {open, handlers, &seen};
  }

  /// Each message's result goes to `result_of` it.
  void submit(std::span<const Numbered> messages,
              const std::function<Result<Sent>&(const Numbered&)>& result_of) {
    while (!messages.empty()) {
      const std::span<const Numbered> lot = first_lot(messages);
      messages = messages.subspan(lot.size());
      std::vector<Result<v1::Envelope>> envelopes = internal::seal(engine, identity, peers, lot);
      for (size_t i = 0; i < lot.size(); ++i) {
        Result<Sent>& result = result_of(lot[i]);
        if (!envelopes[i]) {
          result = envelopes[i].error();
          continue;
        }
        v1::Submission submission;
        *submission.mutable_envelope() = *std::move(envelopes[i]);
        outbox.add(submission, [&result, id = lot[i].id](const Result<v1::Acceptance>& answer) {
          result = internal::to_sent(id, answer);
        });
      }
    }
    outbox.flush();
  }

  /// Brings the pins of both ends of a message up to date, if that is allowed.
  Status refresh_both_ends(const std::string& addressee) {
    SMGATE_TRY(peers.refresh(addressee));
    SMGATE_TRY(peers.refresh(identity.address.user));
    return {};
  }

  const engine::Engine engine;
  const Identity identity;
  const Connection connection;
  internal::Peers peers;
  internal::SeenIds seen;

  std::mutex sending;  ///< Guards `outbox`.
  Outbox outbox;
};

Device::Device(std::unique_ptr<State> state) : state_(std::move(state)) {}
Device::Device(Device&&) noexcept = default;
Device& Device::operator=(Device&&) noexcept = default;
Device::~Device() = default;

Result<Device> Device::enrol(const fs::path& folder, std::string_view invitation,
                             const DeviceOptions& options) {
  SMGATE_ASSIGN(const v1::Invitation invited, parse_invitation(invitation));
  const Address address = internal::from_proto(invited.device());
  const bool resuming = DeviceFile::exists(folder);
  DeviceFile file;
  if (resuming) {
    SMGATE_ASSIGN(file, DeviceFile::read(folder));
    if (file.identity.tenant != invited.tenant() || file.identity.address != address ||
        file.contact.gateway_key() != invited.contact().gateway_key()) {
      return kBadDeviceFolder(folder.string() + " holds another device, " +
                              to_string(file.identity.address) + " of " + file.identity.tenant +
                              "; choose a new folder.");
    }
  } else {
    SMGATE_ASSIGN(file.identity, Identity::generate(invited.tenant(), address));
  }
  file.contact = invited.contact();
  file.invitation_code = invited.code();
  SMGATE_TRY(file.write(folder, resuming ? IfExists::kReplace : IfExists::kFail));

  Result<Device> device = load(folder, options);
  // The gateway takes enrolled keys again, so keys that it refuses were never enrolled.
  if (!device && !resuming && device.error().is(reason::kLoginFailed)) DeviceFile::remove(folder);
  return device;
}

Result<Device> Device::create(const fs::path& folder, const Identity& identity,
                              const v1::Contact& contact, const DeviceOptions& options) {
  if (DeviceFile::exists(folder)) {
    return kBadDeviceFolder(folder.string() + " holds a device already; choose a new folder.");
  }
  SMGATE_TRY(DeviceFile(identity, contact).write(folder, IfExists::kFail));
  return load(folder, options);
}

Result<Device> Device::load(const fs::path& folder, const DeviceOptions& options) {
  SMGATE_ASSIGN(engine::Engine engine, internal::shared_engine());
  SMGATE_ASSIGN(DeviceFile file, DeviceFile::read(folder));
  Device device(std::make_unique<State>(std::move(engine), folder, file, options));
  if (!file.invitation_code.empty()) {
    SMGATE_TRY(device.connection().token());
    file.invitation_code.clear();
    SMGATE_TRY(file.write(folder, IfExists::kReplace));
  }
  return device;
}

const Identity& Device::identity() const { return state_->identity; }

const Connection& Device::connection() const { return state_->connection; }

std::vector<Result<Sent>> Device::send(std::span<const Outgoing> messages) {
  Result<std::vector<Numbered>> pending = number(messages);
  if (!pending) return {messages.size(), pending.error()};
  std::vector<Result<Sent>> results(messages.size(), Sent{});
  const auto result_of = [&](const Numbered& item) -> Result<Sent>& {
    return results[static_cast<size_t>(item.message - messages.data())];
  };

  const std::scoped_lock lock(state_->sending);
  for (int sealing = 0; sealing < kMostSealings && !pending->empty(); ++sealing) {
    state_->submit(*pending, result_of);
    std::map<std::string, Status> refreshed;
    std::vector<Numbered> again;
    for (const Numbered& item : *pending) {
      Result<Sent>& result = result_of(item);
      if (result || !result.error().is(reason::kWrongDevices)) continue;
      const auto [entry, is_new] = refreshed.try_emplace(item.message->to);
      if (is_new) entry->second = state_->refresh_both_ends(item.message->to);
      if (entry->second) {
        again.push_back(item);
      } else {
        result = entry->second.error();
      }
    }
    *pending = std::move(again);
  }
  return results;
}

Result<Sent> Device::send(const Outgoing& message) {
  return std::move(send(std::span(&message, 1)).front());
}

Status Device::receive(const Handlers& handlers, const Until& until) {
  SMGATE_ASSIGN(const internal::File lock, state_->seen.lock());
  Feed feed(state_->connection, {}, until.stop);
  return state_->inbox(handlers).receive(feed, until);
}

Result<std::optional<v1::User>> Device::pinned(const std::string& user) {
  SMGATE_ASSIGN(const internal::Peer peer, state_->peers.load(user));
  return peer ? std::optional(*peer) : std::nullopt;
}

Status Device::pin(const v1::User& user) {
  SMGATE_TRY(envelope::check_name("user", user.id()));
  return state_->peers.pin(user);
}

std::vector<Result<v1::Envelope>> Device::seal(std::span<const Outgoing> messages) {
  const Result<std::vector<Numbered>> numbered = number(messages);
  if (!numbered) return {messages.size(), numbered.error()};
  return internal::seal(state_->engine, state_->identity, state_->peers, *numbered);
}

Result<std::vector<v1::Ack>> Device::open(std::span<const v1::Delivery> deliveries,
                                          const Handlers& handlers) {
  SMGATE_ASSIGN(const internal::File lock, state_->seen.lock());
  internal::Inbox::Outcome outcome = state_->inbox(handlers).hand_over(deliveries);
  SMGATE_TRY(outcome.status);
  return std::move(outcome.acks);
}

}  // namespace smgate::sdk
