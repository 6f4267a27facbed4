#include "sdk/cpp/changes.h"

#include <absl/strings/str_join.h>

#include <map>

#include "base/encoding.h"
#include "sdk/cpp/internal/listing.h"
#include "sdk/cpp/internal/shared_engine.h"
#include "sdk/cpp/message.h"

namespace smgate::sdk {
namespace {

using internal::ListedKeys;

bool same_keys(const ListedKeys& a, const ListedKeys& b) {
  return a.size() == b.size() && internal::starts_with(a, b);
}

std::string current_keys_of(const v1::Device& device) {
  const auto current = [](const ListedKeys& keys) {
    return keys.empty() ? Bytes() : keys.rbegin()->key();
  };
  const auto text = fingerprint(current(device.signing_keys()), current(device.encryption_keys()));
  return text ? " (fingerprint " + *text + ")" : "";
}

std::string introduction_of(const v1::Device& device) {
  return (device.archive() ? " is a new archive" : " is new") +
         (device.custody() == v1::CUSTODY_DEVICE ? current_keys_of(device)
                                                 : ", and the gateway can read it");
}

void add_changes(std::vector<std::string>& changes, const std::string& name, const v1::Device& was,
                 const v1::Device& now) {
  const auto note = [&](const std::string& what) { changes.push_back(name + " " + what); };
  if (was.revoked() != now.revoked()) note(now.revoked() ? "is revoked" : "is back in use");
  // Nothing is sealed for a revoked device, so only its signing keys still matter.
  const bool reads = !now.revoked();
  if (reads && was.custody() != now.custody()) note("has changed custody");
  if (reads && was.archive() != now.archive()) {
    note(now.archive() ? "is now an archive" : "is no longer an archive");
  }
  if (!same_keys(was.signing_keys(), now.signing_keys()) ||
      (reads && !same_keys(was.encryption_keys(), now.encryption_keys()))) {
    note("has other keys" + current_keys_of(now));
  }
}

std::map<Address, const v1::Device*> archives_among(std::span<const v1::User> users) {
  std::map<Address, const v1::Device*> archives;
  for (const v1::User& user : users) {
    for (const v1::Device& device : user.devices()) {
      if (device.archive()) archives.emplace(Address{user.id(), device.name()}, &device);
    }
  }
  return archives;
}

}  // namespace

Result<std::string> fingerprint(ByteView signing_key, ByteView encryption_key) {
  SMGATE_ASSIGN(const engine::Engine engine, internal::shared_engine());
  const engine::Digest digest = engine.digest(signing_key.copy() + encryption_key.copy());
  std::vector<std::string> groups(6);
  for (size_t i = 0; i < groups.size(); ++i) groups[i] = to_hex(digest.view().subspan(2 * i, 2));
  return absl::StrJoin(groups, "-");
}

std::vector<std::string> describe_changes(const v1::User& before, const v1::User& after) {
  std::vector<std::string> changes;
  for (const v1::Device& now : after.devices()) {
    if (const v1::Device* was = internal::find_device(before, now.name())) {
      add_changes(changes, now.name(), *was, now);
    } else {
      changes.push_back(now.name() + introduction_of(now));
    }
  }
  for (const v1::Device& was : before.devices()) {
    if (internal::find_device(after, was.name()) == nullptr) {
      changes.push_back(was.name() + " is gone");
    }
  }
  return changes;
}

std::vector<std::string> describe_archive_changes(std::span<const v1::User> before,
                                                  std::span<const v1::User> after) {
  std::map<Address, const v1::Device*> unmatched = archives_among(before);
  std::vector<std::string> changes;
  for (const auto& [address, now] : archives_among(after)) {
    if (const auto was = unmatched.extract(address)) {
      add_changes(changes, to_string(address), *was.mapped(), *now);
    } else {
      changes.push_back(to_string(address) + introduction_of(*now));
    }
  }
  for (const auto& [address, was] : unmatched) {
    changes.push_back(to_string(address) + " is no longer an archive");
  }
  return changes;
}

}  // namespace smgate::sdk
