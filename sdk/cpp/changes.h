#pragma once

// What to show a person before accepting a change in who can read their mail.

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "smgate/v1/directory.pb.h"

namespace smgate::sdk {

/// A short form of every public key that a listed device has had, for people to compare with what
/// `Device::fingerprint` gives on the device itself.
Result<std::string> fingerprint(const v1::Device& device);

/// How a user's devices have changed, with the fingerprint of any new keys. Empty if they have not.
std::vector<std::string> describe_changes(const v1::User& before, const v1::User& after);

/// The same for a tenant's archives. These users' other devices do not count.
std::vector<std::string> describe_archive_changes(std::span<const v1::User> before,
                                                  std::span<const v1::User> after);

}  // namespace smgate::sdk
