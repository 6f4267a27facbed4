#pragma once

#include <span>
#include <vector>

#include "sdk/cpp/attachments.h"
#include "sdk/cpp/directory.h"
#include "sdk/cpp/feed.h"
#include "sdk/cpp/outbox.h"

namespace smgate::sdk {

/// A tenant's own server, which acts for many users with one token. It sends and receives plaintext
/// for devices in gateway custody. To carry the envelopes of devices that hold their own keys, put
/// an Outbox and a Feed on its connection. Thread-safe.
class Backend {
 public:
  explicit Backend(const v1::Credential& credential, ConnectionOptions options = {})
      : connection_(credential, std::move(options)) {}

  const Connection& connection() const { return connection_; }
  Directory directory() const { return Directory(connection_); }
  Attachments attachments(Address device) const { return {connection_, std::move(device)}; }

  /// Has the gateway seal and send messages from a device in its custody. One result for each.
  std::vector<Result<Sent>> send(const Address& from, std::span<const Outgoing> messages) const;
  Result<Sent> send(const Address& from, const Outgoing& message) const;

  /// Hands over the mail of devices in gateway custody, which the gateway has checked and opened.
  /// A backend keeps no state, so after a failure a message may come again with the same id. The
  /// workers of a named feed can leave nothing behind, and so need every handler.
  Status receive(const std::vector<Address>& mailboxes, const Handlers& handlers,
                 const Until& until = {}, const FeedOptions& options = {}) const;

  /// Tells of each mailbox that has messages waiting, and then of each that gets another, without
  /// taking any. No `mailboxes` means all that the token covers. After a break it tells of all
  /// again.
  Status watch_mail(const std::vector<Address>& mailboxes,
                    const std::function<Status(const Address&, uint32_t messages)>& on_waiting,
                    const Until& until = {}) const;

 private:
  Connection connection_;
};

}  // namespace smgate::sdk
