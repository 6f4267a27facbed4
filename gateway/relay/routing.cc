#include "gateway/relay/routing.h"

#include "base/reasons.h"
#include "envelope/header.h"

namespace smgate::gateway {
namespace {

struct Routes {
  std::vector<DeviceRef> devices;
  std::vector<Copy> copies;
  v1::DeviceMismatch mismatch;

  void add(DeviceRef device, uint32_t key_version, Bytes part) {
    if (key_version != device->encryption_keys.current().version) {
      *mismatch.add_stale() = device->address;
    }
    copies.push_back({device->mailbox, std::move(part)});
    devices.push_back(std::move(device));
  }

  bool exact() const {
    return mismatch.missing().empty() && mismatch.extra().empty() && mismatch.stale().empty();
  }
};

Result<Routes> route_capsules(const Directory& directory, const v1::Header& header,
                              const v1::Envelope& envelope) {
  SMGATE_ASSIGN(auto uncovered, directory.audience(header.sender(), header.user()));
  Routes routes;
  for (const v1::Capsule& capsule : envelope.capsules()) {
    const auto device = std::ranges::find_if(uncovered, [&](const DeviceRef& candidate) {
      return candidate && envelope::same_address(candidate->address, capsule.recipient());
    });
    if (device == uncovered.end()) {
      *routes.mismatch.add_extra() = capsule.recipient();
    } else {
      routes.add(std::exchange(*device, nullptr), capsule.key_version(), copy_part(capsule));
    }
  }
  for (const DeviceRef& device : uncovered) {
    if (device) *routes.mismatch.add_missing() = device->address;
  }
  return routes;
}

Result<Routes> route_direct(const Directory& directory, const v1::Header& header) {
  SMGATE_ASSIGN(DeviceRef device, directory.device(header.user(), header.direct().device()));
  Routes routes;
  if (device->revoked) {
    *routes.mismatch.add_extra() = device->address;
  } else {
    routes.add(std::move(device), header.direct().key_version(), {});
  }
  return routes;
}

Result<Routes> find_routes(const Directory& directory, const Applicant& applicant) {
  const auto& cover = std::get<Cover>(applicant.mail->content);
  const DeviceRef sender = directory.owner_of(cover.sender);
  if (!sender || sender->revoked ||
      sender->signing_keys.current().version != cover.header.signing_key_version()) {
    return reason::kSenderRetired(
        "The sending device, or the key that it signed with, is retired.");
  }
  return cover.header.has_direct()
             ? route_direct(directory, cover.header)
             : route_capsules(directory, cover.header, applicant.submission->envelope());
}

}  // namespace

std::vector<DeviceRef> route(const Directory& directory, Applicant& applicant) {
  if (applicant.refused()) return {};
  Result<Routes> routes = find_routes(directory, applicant);
  if (!routes) {
    applicant.refuse(routes.error());
    return {};
  }

  if (!routes->exact()) {
    v1::DeviceMismatch& mismatch = routes->mismatch;
    applicant.refuse(reason::kWrongDevices("The message is not sealed for the right devices: " +
                                           std::to_string(mismatch.missing_size()) + " missing, " +
                                           std::to_string(mismatch.extra_size()) + " extra and " +
                                           std::to_string(mismatch.stale_size()) +
                                           " stale. Look them up and submit it anew."));
    *applicant.result->mutable_error()->mutable_devices() = std::move(mismatch);
    return {};
  }
  applicant.letter->copies = std::move(routes->copies);
  return std::move(routes->devices);
}

}  // namespace smgate::gateway
