#include "sdk/cpp/changes.h"

#include <map>

#include "sdk/cpp/internal/listing.h"
#include "sdk/cpp/message.h"

namespace smgate::sdk {
namespace {

using internal::ListedKeys;

bool same_keys(const ListedKeys& a, const ListedKeys& b) {
  return a.size() == b.size() && internal::starts_with(a, b);
}

/// What a person needs to know of a device's keys before trusting them.
std::string keys_and_custody_of(const v1::Device& device) {
  const Result<std::string> text = fingerprint(device);
  return (text ? " (fingerprint " + *text + ")" : "") +
         (device.custody() == v1::CUSTODY_DEVICE ? "" : ", and the gateway can read it");
}

std::string introduction_of(const v1::Device& device) {
  std::string text = device.archive() ? " is a new archive" : " is new";
  if (device.revoked()) text += " and revoked";
  return text + keys_and_custody_of(device);
}

/// No difference hides another: a revoked device's keys count, as it may be put back in use.
void add_changes(std::vector<std::string>& changes, const std::string& name, const v1::Device& was,
                 const v1::Device& now) {
  const auto note = [&](const std::string& what) { changes.push_back(name + " " + what); };
  const auto note_with_keys = [&](const std::string& what) {
    note(what + keys_and_custody_of(now));
  };
  if (!was.revoked() && now.revoked()) note("is revoked");
  if (was.revoked() && !now.revoked()) note_with_keys("is back in use");
  if (was.custody() != now.custody()) note_with_keys("has changed custody");
  if (!was.archive() && now.archive()) note_with_keys("is now an archive");
  if (was.archive() && !now.archive()) note("is no longer an archive");
  if (!same_keys(was.signing_keys(), now.signing_keys()) ||
      !same_keys(was.encryption_keys(), now.encryption_keys())) {
    note_with_keys("has other keys");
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

Result<std::string> fingerprint(const v1::Device& device) {
  if (device.signing_keys_size() != device.encryption_keys_size()) {
    return kBadAnswer("The listing of " + device.name() + " has a key without its pair.");
  }
  Bytes history;
  for (int i = 0; i < device.signing_keys_size(); ++i) {
    history += device.signing_keys(i).key();
    history += device.encryption_keys(i).key();
  }
  return internal::fingerprint_of_history(history);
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
