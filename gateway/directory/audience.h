#pragma once

#include "gateway/directory/directory.h"
#include "smgate/v1/envelope.pb.h"

namespace smgate::gateway {

struct Addressee {
  DeviceRef device;
  v1::Role role = v1::ROLE_UNSPECIFIED;
};

/// The devices that a message with this header must have capsules for, as docs/envelope.md lists
/// them. Only the sender, the addressee and the class are read.
Result<std::vector<Addressee>> audience_of(const Directory& directory, const v1::Header& header);

/// Fails if the device may no longer send.
Status check_sender(const Device& sender);

}  // namespace smgate::gateway
