#pragma once

#include <array>
#include <map>
#include <mutex>
#include <string>

#include "base/clock.h"
#include "base/result.h"

namespace smgate::gateway {

/// Slows the guessing of passwords. Thread-safe.
///
/// Failures count against the name from that address, against the address, and against the name.
/// The first has the fewest to spare, so a guesser locks itself out long before the account's
/// owner.
class LoginThrottle {
 public:
  explicit LoginThrottle(Clock clock) : now_(std::move(clock)) {}

  /// RATE_LIMITED, with the wait, unless a password may be tried now.
  Status admit(std::string_view name, const std::string& source);
  void fail(std::string_view name, const std::string& source);
  /// Forgets the failures of this name from this address.
  void succeed(std::string_view name, const std::string& source);
  /// Forgets every failure of this name, and of the addresses that tried it.
  void pardon(std::string_view name);

 private:
  /// A name and an address. One that is absent stands for all.
  using Key = std::pair<std::optional<std::string>, std::optional<std::string>>;
  struct Failures {
    uint32_t count = 0;
    Time last{};
  };

  static std::array<Key, 3> keys_of(std::string_view name, const std::string& source);

  const Clock now_;
  std::mutex mutex_;  ///< Guards `failures_`.
  std::map<Key, Failures> failures_;
};

}  // namespace smgate::gateway
