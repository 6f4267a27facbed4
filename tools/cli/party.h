#pragma once

#include <optional>

#include "sdk/cpp/backend.h"
#include "sdk/cpp/device.h"
#include "tools/cli/commands.h"

namespace smgate::tools {

/// The metadata of a message that is a file: this, and then the file's name.
inline constexpr std::string_view kFilePrefix = "file:";

/// Long enough for a gateway to restart.
inline constexpr std::chrono::seconds kPatience{10};

/// Sends and receives in the same way for either custody.
class Party {
 public:
  static Result<Party> open(const PartyArguments& arguments,
                            std::chrono::seconds patience = kPatience);

  const sdk::Address& address() const { return address_; }
  Result<v1::Limits> limits() const;
  sdk::Directory directory() const;
  sdk::Attachments attachments() const;
  std::vector<Result<sdk::Sent>> send(std::span<const sdk::Outgoing> messages);
  Status receive(const sdk::Handlers& handlers, const sdk::Until& until);

  /// The error, with the command that cures it if there is one. `group` is the one addressed.
  Error explained(Error error, const std::string& group = {}) const;

 private:
  sdk::Address address_;
  std::string folder_;
  std::optional<sdk::Device> device_;
  std::optional<sdk::Backend> backend_;
};

}  // namespace smgate::tools
