#pragma once

// Reading what the directory lists.

#include <span>

#include "engine/engine.h"
#include "sdk/cpp/errors.h"
#include "smgate/v1/directory.pb.h"

namespace smgate::sdk::internal {

/// BAD_ANSWER unless the listing can be read in only one way, so that what is described is what is
/// pinned and used.
Status check_listing(const v1::User& user);
Status check_listing(std::span<const v1::User> users);

/// Of the signing key and then the encryption key of each version, from the first.
Result<std::string> fingerprint_of_history(ByteView public_keys);

/// Null if the user has no such device.
const v1::Device* find_device(const v1::User& user, std::string_view name);

/// Fails unless the user has such a device, in gateway custody.
Result<const v1::Device*> find_held_device(const v1::User& user, const std::string& name);

using ListedKeys = google::protobuf::RepeatedPtrField<v1::VersionedKey>;

/// Whether `keys` are those of `first`, perhaps with more after them.
bool starts_with(const ListedKeys& keys, const ListedKeys& first);

/// Gives each pinned device its newer listed keys, if an unbroken chain of endorsements leads from
/// the pin to the last of them. False if none had any. `listed` has passed `check_listing`.
bool follow_rotations(const engine::Engine& engine, const std::string& tenant, v1::User& pinned,
                      const v1::User& listed);

}  // namespace smgate::sdk::internal
