#pragma once

#include "envelope/seal.h"
#include "sdk/cpp/internal/archives.h"

namespace smgate::sdk::internal {

using Recipients = std::vector<envelope::Recipient>;

/// The parts of a message that decide who gets it.
struct Target {
  explicit Target(const Outgoing& message)
      : user(message.to),
        group(message.group),
        only_device(message.direct_to_device),
        archived(!message.transient && only_device.empty()) {}

  std::string user;
  std::string group;
  std::string only_device;
  bool archived;

  auto operator<=>(const Target&) const = default;
};

/// Works out which devices one sender's messages have to cover, from the pins and from groups'
/// members as they were last seen. Thread-safe.
class Audience {
 public:
  Audience(Address sender, const Directory& directory, Peers& peers, Archives& archives)
      : sender_(std::move(sender)), directory_(directory), peers_(peers), archives_(archives) {}

  Result<Recipients> of(const Target& target);

  /// Brings all that `of` goes by up to date, as far as the pins allow.
  Status refresh(const Target& target);

  void learn(const v1::Group& group);

 private:
  using Users = std::vector<std::string>;

  /// The addressed user, or the members of the group but the sender.
  Result<Users> addressees_of(const Target& target);
  Result<Recipients> devices_of_addressees(const Target& target);
  Status refresh_addressees(const Target& target);

  const Address sender_;
  const Directory& directory_;
  Peers& peers_;
  Archives& archives_;

  std::mutex mutex_;
  std::map<std::string, Users> groups_;
};

}  // namespace smgate::sdk::internal
