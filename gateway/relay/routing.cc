#include "gateway/relay/routing.h"

#include "base/reasons.h"
#include "envelope/header.h"
#include "gateway/directory/audience.h"

namespace smgate::gateway {
namespace {

struct Routes {
  std::vector<DeviceRef> devices;
  std::vector<Copy> copies;
  v1::DeviceMismatch mismatch;

  /// There is no capsule in SM2_DIRECT.
  void add(Addressee addressee, uint32_t key_version, const v1::Capsule* capsule) {
    const Device& device = *addressee.device;
    if (key_version != device.encryption_keys.current().version) {
      *mismatch.add_stale() = device.address;
    }
    copies.push_back({device.mailbox, copy_part(addressee.role, capsule), device.archive});
    devices.push_back(std::move(addressee.device));
  }

  bool exact() const {
    return mismatch.missing().empty() && mismatch.extra().empty() && mismatch.stale().empty();
  }
};

auto order_of(const v1::Address& address) { return std::tie(address.user(), address.device()); }

Result<Routes> route_capsules(const Directory& directory, const v1::Header& header,
                              const v1::Envelope& envelope) {
  SMGATE_ASSIGN(auto audience, audience_of(directory, header));
  const auto place = [](const Addressee& addressee) { return order_of(addressee.device->address); };
  std::ranges::sort(audience, {}, place);
  std::vector<bool> covered(audience.size());
  Routes routes;
  for (const v1::Capsule& capsule : envelope.capsules()) {
    const auto found = std::ranges::equal_range(audience, order_of(capsule.recipient()), {}, place);
    const auto index = static_cast<size_t>(found.begin() - audience.begin());
    if (found.empty() || covered[index]) {
      *routes.mismatch.add_extra() = capsule.recipient();
    } else {
      covered[index] = true;
      routes.add(found.front(), capsule.key_version(), &capsule);
    }
  }
  for (size_t i = 0; i < audience.size(); ++i) {
    if (!covered[i]) *routes.mismatch.add_missing() = audience[i].device->address;
  }
  return routes;
}

Result<Routes> route_direct(const Directory& directory, const v1::Header& header) {
  if (!envelope::is_transient(header) && !directory.archives().empty()) {
    return reason::kArchiveRequired(
        "This tenant archives its mail, and SM2_DIRECT has only one reader; use SM2_SM4_GCM.");
  }
  SMGATE_ASSIGN(DeviceRef device, directory.device(header.user(), header.direct().device()));
  Routes routes;
  if (device->revoked) {
    *routes.mismatch.add_extra() = device->address;
  } else {
    routes.add({std::move(device), v1::ROLE_RECIPIENT}, header.direct().key_version(), nullptr);
  }
  return routes;
}

Result<Routes> find_routes(const Directory& directory, const Applicant& applicant) {
  const auto& cover = std::get<Cover>(applicant.mail->content);
  const DeviceRef sender = directory.owner_of(cover.sender);
  if (!sender || sender->signing_keys.current().version != cover.header.signing_key_version()) {
    return reason::kSenderRetired("The sender has newer keys; sign the message with those.");
  }
  SMGATE_TRY(check_sender(*sender));
  return cover.header.has_direct() ? route_direct(directory, cover.header)
                                   : route_capsules(directory, cover.header, applicant.envelope());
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
