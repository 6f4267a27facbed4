#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/reasons.h"

namespace smgate::gateway {

/// Once in the directory a group is never changed, only replaced, so readers need no lock.
struct Group {
  uint64_t record_id = 0;
  std::string id;
  std::vector<std::string> members;  ///< Sorted, and each is there once.
  bool deleted = false;              ///< Only the directory's history shows such a group.
  uint64_t revision = 0;

  bool has(std::string_view user) const {
    return std::ranges::binary_search(members, user, std::less<>());
  }
};

using GroupRef = std::shared_ptr<const Group>;

inline Error unknown_group(std::string_view id) {
  return reason::kUnknownGroup("There is no group \"" + std::string(id) +
                               "\", or the token does not see it.");
}

}  // namespace smgate::gateway
