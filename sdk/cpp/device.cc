#include "sdk/cpp/device.h"

#include "sdk/cpp/credential.h"
#include "sdk/cpp/internal/convert.h"
#include "sdk/cpp/internal/link.h"
#include "sdk/cpp/internal/listing.h"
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

/// A message is sealed again when its readers or its sender's keys change, but not for ever.
constexpr int kMostSealings = 4;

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

Connection connect(const std::shared_ptr<internal::Keyring>& keyring,
                   const ConnectionOptions& options) {
  using internal::Link;
  Link::LogIn log_in = [keyring](const internal::Channel& channel) {
    return keyring->log_in(channel);
  };
  return Link::share(std::make_shared<Link>(keyring->keys()->contact, std::move(log_in), options));
}

Status begin_enrolment(const fs::path& folder, const v1::Invitation& invited) {
  SMGATE_ASSIGN(const Identity identity,
                Identity::generate(invited.tenant(), internal::from_proto(invited.device())));
  return DeviceFile{identity, invited.contact(), invited.code()}.write(folder, IfExists::kFail);
}

Status resume_enrolment(const fs::path& folder, const v1::Invitation& invited) {
  SMGATE_ASSIGN(const internal::OpenFile lock, DeviceFile::lock(folder));
  SMGATE_ASSIGN(DeviceFile file, DeviceFile::read(folder));
  if (file.identity.tenant != invited.tenant() ||
      file.identity.address != internal::from_proto(invited.device()) ||
      file.contact.gateway_key() != invited.contact().gateway_key()) {
    return kBadDeviceFolder(folder.string() + " holds another device, " +
                            to_string(file.identity.address) + " of " + file.identity.tenant +
                            "; choose a new folder.");
  }
  file.contact = invited.contact();
  file.invitation_code = invited.code();
  return file.write(folder, IfExists::kReplace);
}

}  // namespace

struct Device::State {
  State(engine::Engine shared, const fs::path& folder, const DeviceFile& file,
        const DeviceOptions& options)
      : engine(std::move(shared)),
        address(file.identity.address),
        is_archive(options.archive),
        keyring(std::make_shared<internal::Keyring>(engine, folder, file)),
        connection(connect(keyring, options.connection)),
        pinning{engine, folder, file.identity.tenant, Directory(connection),
                options.trust_directory},
        peers(pinning),
        archives(pinning, peers),
        audience(address, pinning.directory, peers, archives),
        seen(engine, folder, is_archive),
        outbox(connection) {}

  internal::Inbox inbox(const Handlers& handlers) {
    const auto open = [this](internal::Deliveries deliveries) {
      return internal::open(engine, *keyring, is_archive, peers, deliveries);
    };
    return {open, handlers, &seen};
  }

  /// Each message's result goes to `result_of` it.
  void submit(const Identity& identity, std::span<const Numbered> messages,
              const std::function<Result<Sent>&(const Numbered&)>& result_of) {
    while (!messages.empty()) {
      const std::span<const Numbered> lot = first_lot(messages);
      messages = messages.subspan(lot.size());
      std::vector<Result<v1::Envelope>> envelopes = internal::seal(engine, identity, audience, lot);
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

  Status finish_rotation(const v1::User& user) const {
    const v1::Device* self = internal::find_device(user, address.device);
    if (user.id() != address.user || self == nullptr || self->signing_keys().empty()) {
      return reason::kUnknownDevice("The listing has no keys of " + to_string(address) + ".");
    }
    return keyring->finish_rotation(self->signing_keys().rbegin()->key());
  }

  /// Catches up with a rotation that another process has made, or whose answer was lost. Gives the
  /// `refusal` back unless that leaves newer keys than those `used`.
  Status renew_keys(const Identity& used, const Error& refusal) const {
    SMGATE_ASSIGN(const internal::Keyring::Keys stored, keyring->reload());
    if (stored->next) {
      SMGATE_ASSIGN(const v1::User listed, pinning.directory.look_up(address.user));
      SMGATE_TRY(finish_rotation(listed));
    }
    return keyring->keys()->identity.key_version > used.key_version ? Status() : refusal;
  }

  const engine::Engine engine;
  const Address address;
  const bool is_archive;
  const std::shared_ptr<internal::Keyring>
      keyring;  ///< Shared with the connection, for its logins.
  const Connection connection;
  const internal::Pinning pinning;
  internal::Peers peers;
  internal::Archives archives;
  internal::Audience audience;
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
  const bool resuming = DeviceFile::exists(folder);
  SMGATE_TRY(resuming ? resume_enrolment(folder, invited) : begin_enrolment(folder, invited));

  Result<Device> device = load(folder, options);
  // The gateway takes enrolled keys again, so keys that it refuses were never enrolled.
  if (!device && !resuming && device.error().is(reason::kLoginFailed)) {
    static_cast<void>(DeviceFile::remove_unenrolled(folder, invited.code()));
  }
  return device;
}

Result<Device> Device::create(const fs::path& folder, const Identity& identity,
                              const v1::Contact& contact, const DeviceOptions& options) {
  if (identity.key_version != 1) {
    return reason::kBadRequest(
        "A device that has rotated its keys needs the old ones too; copy its folder.");
  }
  if (DeviceFile::exists(folder)) {
    return kBadDeviceFolder(folder.string() + " holds a device already; choose a new folder.");
  }
  SMGATE_TRY(DeviceFile(identity, contact).write(folder, IfExists::kFail));
  return load(folder, options);
}

Result<Device> Device::load(const fs::path& folder, const DeviceOptions& options) {
  SMGATE_ASSIGN(const engine::Engine engine, internal::shared_engine());
  SMGATE_ASSIGN(const DeviceFile file, DeviceFile::read(folder));
  Device device(std::make_unique<State>(engine, folder, file, options));
  if (!file.invitation_code.empty()) SMGATE_TRY(device.connection().token());
  return device;
}

Identity Device::identity() const { return state_->keyring->keys()->identity; }

Result<std::string> Device::fingerprint() const {
  SMGATE_ASSIGN(const internal::Keyring::Keys keys, state_->keyring->reload());
  return internal::fingerprint_of_history(keys->public_key_history());
}

Attachments Device::attachments() const { return {state_->connection, state_->address}; }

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
    const Identity used = identity();
    state_->submit(used, *pending, result_of);
    std::map<internal::Target, Status> refreshed;
    std::optional<Status> renewed;
    const auto cure = [&](const Outgoing& message, const Error& error) -> Status {
      if (error.is(reason::kSenderRetired)) {
        if (!renewed) renewed = state_->renew_keys(used, error);
        return *renewed;
      }
      if (!error.is(reason::kWrongDevices)) return error;
      const auto [entry, is_new] = refreshed.try_emplace(internal::Target(message));
      if (is_new) entry->second = state_->audience.refresh(entry->first);
      return entry->second;
    };
    std::vector<Numbered> again;
    for (const Numbered& item : *pending) {
      Result<Sent>& result = result_of(item);
      if (result) continue;
      if (const Status cured = cure(*item.message, result.error()); cured) {
        again.push_back(item);
      } else {
        result = cured.error();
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

Status Device::rotate_keys() {
  const std::scoped_lock lock(state_->sending);
  SMGATE_ASSIGN(const v1::RotateKeysRequest request, prepare_rotation());
  SMGATE_TRY(state_->pinning.directory.rotate_keys(request));
  return state_->keyring->finish_rotation(request.signing_key());
}

Result<std::optional<v1::User>> Device::pinned(const std::string& user) {
  SMGATE_ASSIGN(const internal::Peer peer, state_->peers.load(user));
  return peer ? std::optional(*peer) : std::nullopt;
}

Status Device::pin(const v1::User& user) {
  SMGATE_TRY(envelope::check_name("user", user.id()));
  SMGATE_TRY(internal::check_listing(user));
  // In this order, a crash between the two leaves fewer readers, not more.
  SMGATE_TRY(state_->archives.narrow_to(user));
  return state_->peers.pin(user);
}

Result<std::optional<std::vector<v1::User>>> Device::pinned_archives() {
  SMGATE_ASSIGN(const internal::Archives::List archives, state_->archives.load());
  return archives ? std::optional(*archives) : std::nullopt;
}

Status Device::pin_archives(std::span<const v1::User> users) { return state_->archives.pin(users); }

Status Device::learn(const v1::User& user) {
  SMGATE_TRY(envelope::check_name("user", user.id()));
  return state_->peers.learn(user);
}

Status Device::learn_archives(std::span<const v1::User> users) {
  return state_->archives.learn(users);
}

void Device::learn(const v1::Group& group) { state_->audience.learn(group); }

std::vector<Result<v1::Envelope>> Device::seal(std::span<const Outgoing> messages) {
  const Result<std::vector<Numbered>> numbered = number(messages);
  if (!numbered) return {messages.size(), numbered.error()};
  // No refusal will come back here to tell of another process's rotation.
  const Result<internal::Keyring::Keys> keys = state_->keyring->reload();
  if (!keys) return {messages.size(), keys.error()};
  return internal::seal(state_->engine, (*keys)->identity, state_->audience, *numbered);
}

Result<std::vector<v1::Ack>> Device::open(std::span<const v1::Delivery> deliveries,
                                          const Handlers& handlers) {
  SMGATE_ASSIGN(const internal::File lock, state_->seen.lock());
  internal::Inbox::Outcome outcome = state_->inbox(handlers).hand_over(deliveries);
  SMGATE_TRY(outcome.status);
  return std::move(outcome.acks);
}

Result<v1::RotateKeysRequest> Device::prepare_rotation() {
  return state_->keyring->prepare_rotation();
}

Status Device::finish_rotation(const v1::User& user) {
  SMGATE_TRY(state_->finish_rotation(user));
  if (!state_->keyring->keys()->next) return {};
  return reason::kWrongKeyVersion(
      "The listing lacks the new keys; carry the request to the gateway first.");
}

}  // namespace smgate::sdk
