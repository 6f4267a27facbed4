#pragma once

// What an application sends and receives.

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "envelope/types.h"
#include "smgate/v1/relay.pb.h"

namespace smgate::sdk {

using envelope::MessageId;

/// One device, and so one mailbox.
struct Address {
  std::string user;
  std::string device;

  auto operator<=>(const Address&) const = default;
};

/// `user/device`, for people to read.
std::string to_string(const Address& address);

/// How a message gets its id: at random, from the application's own string or number, or as given.
using IdSource = std::variant<std::monostate, std::string, int64_t, uint64_t, MessageId>;

/// Every SDK derives the same id from the same string, and from a number as from its decimal form.
Result<MessageId> make_message_id(const IdSource& source);

struct Outgoing {
  std::string to{};  ///< A user of the sender's tenant, unless `group` is set.
  Bytes body{};
  /// For 24 hours the gateway refuses another message with this id from this device: ID_REUSED.
  IdSource id{};
  bool want_receipt = false;
  Bytes metadata{};  ///< Up to 1,024 bytes, signed but readable by the gateway.
  /// How long it is worth delivering. By default 30 days, or a minute if it is transient. The
  /// gateway has its own defaults for what it seals.
  std::optional<std::chrono::milliseconds> lifetime{};
  /// If set, the message goes to this one device of the addressee, encrypted with SM2 alone.
  std::string direct_to_device{};
  std::string group{};  ///< In place of `to`: a group that the sender is in.
  /// For typing and presence: never stored, and so only for devices that are receiving now. It can
  /// have no receipt and no attachment.
  bool transient = false;
  std::vector<v1::Attachment> attachments{};  ///< Up to 64, from `Attachments::upload`.
};

/// The gateway has the message on disk, or has passed on a transient one.
struct Sent {
  MessageId id{};
  Time accepted_at{};
  bool duplicate = false;        ///< An earlier attempt had already been accepted.
  std::vector<Address> skipped;  ///< Devices whose mailboxes were full.
};

/// A message that has passed every check.
struct Message {
  Address from;
  std::string to;     ///< Empty in a message to a group.
  std::string group;  ///< Empty in a message to a user.
  Address mailbox;
  v1::Role role = v1::ROLE_RECIPIENT;  ///< Why that mailbox gets it.
  MessageId id{};
  Bytes body;
  Bytes metadata;
  Time sent_at{};
  Time expires_at{};
  bool direct = false;  ///< It was encrypted with SM2 alone.
  bool transient = false;
  std::vector<v1::Attachment> attachments;  ///< For `Attachments::download`.
};

/// Proof that the device `from` opened the message `id` that `mailbox` sent. It may come twice.
struct Receipt {
  Address from;
  Address mailbox;
  MessageId id{};
};

/// The gateway's word, with no proof, that `device` will never read the message `id` that `mailbox`
/// sent. It may come twice.
struct Notice {
  Address device;
  Address mailbox;
  MessageId id{};
  v1::NoticeKind kind = v1::NOTICE_KIND_UNSPECIFIED;
};

/// Mail that failed a check, had expired, or came from a peer that has changed.
struct Unreadable {
  Address from;  ///< Who it claims to be from, if it says.
  Address mailbox;
  Error error;
  /// It may become readable, so it stays in the mailbox, and comes again in the next `receive`.
  bool kept = false;
};

/// Called in the mailbox's order. Mail is acknowledged once its handler has succeeded. A handler's
/// error ends the call and leaves the mail in its mailbox. So does having no handler, except that
/// the call goes on to what is behind it.
struct Handlers {
  std::function<Status(const Message&)> on_message{};
  std::function<Status(const Receipt&)> on_receipt{};
  std::function<Status(const Unreadable&)> on_unreadable{};
  std::function<Status(const Notice&)> on_notice{};
};

using Deadline = std::chrono::steady_clock::time_point;

/// When `receive`, or a watch, returns. By default it goes on for ever, and once it has connected
/// it outlasts any outage of the gateway.
struct Until {
  bool caught_up = false;  ///< Once it has handled what was waiting.
  Deadline deadline = Deadline::max();
  std::stop_token stop{};  ///< Heeded before each handler.
};

}  // namespace smgate::sdk
