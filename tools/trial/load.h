#pragma once

#include <algorithm>

#include "base/result.h"
#include "tools/trial/options.h"

namespace smgate::tools {

struct LoadOptions : TrialOptions {
  std::string custody = "device";  ///< The recipients'. Senders always hold their own keys.
  size_t tenants = 16;
  size_t users = 1000;
  size_t enrolled = 0;    ///< If more than `users`, the rest take no part.
  size_t group_size = 0;  ///< Zero sends each message to one user.
  size_t size = 1024;
  size_t messages = 0;  ///< Zero picks a number that suits the size and the rate.
  size_t rate = 0;      ///< Messages a second over all tenants. Zero is as fast as they are taken.
  size_t seconds = 0;   ///< If not zero, in place of a number of messages.
  bool stream_per_device = false;
  bool backlog = false;

  bool held() const { return custody == "gateway"; }
  /// How many devices each message goes to.
  size_t legs() const { return group_size > 0 ? group_size - 1 : 1; }
  /// How many messages, one at least, make no more deliveries than these.
  size_t messages_within(size_t deliveries, size_t bytes) const {
    return std::max<size_t>(std::min(deliveries, bytes / std::max<size_t>(size, 1)) / legs(), 1);
  }
};

/// `smgate load`. It prints its report, and fails if anything was refused, lost or wrong.
Status load(LoadOptions options);

}  // namespace smgate::tools
