#include "sdk/cpp/directory.h"

#include "envelope/errors.h"
#include "sdk/cpp/internal/convert.h"
#include "sdk/cpp/internal/link.h"

namespace smgate::sdk {
namespace {

using internal::Caller;

/// The operator cannot ask for a tenant's limits, so batches are halved until the gateway takes
/// them.
constexpr size_t kFirstBatchItems = 500;

template <class Response, class Request, class Item>
std::vector<Result<v1::User>> call_in_batches(
    Caller caller, std::string_view method, std::span<const Item> items,
    google::protobuf::RepeatedPtrField<Item>* (Request::*field)()) {
  std::vector<Result<v1::User>> results;
  for (size_t most = kFirstBatchItems; results.size() < items.size();) {
    const auto rest = items.subspan(results.size());
    const auto batch = rest.first(std::min(most, rest.size()));
    Request request;
    (request.*field)()->Add(batch.begin(), batch.end());
    Result<Response> response = caller.call<Response>(method, request);
    if (response && std::cmp_not_equal(response->results_size(), batch.size())) {
      response = kBadAnswer("The gateway did not give one result for each user.");
    }
    if (response) {
      for (v1::UserResult& result : *response->mutable_results()) {
        results.push_back(result.has_user() ? Result<v1::User>(std::move(*result.mutable_user()))
                                            : envelope::from_proto(result.error()));
      }
    } else if (response.error().is(reason::kTooLarge) && batch.size() > 1) {
      most = batch.size() / 2;
    } else {
      results.resize(items.size(), response.error());
    }
  }
  return results;
}

}  // namespace

std::vector<Result<v1::User>> Directory::put_users(std::span<const v1::UserSpec> users,
                                                   const PutOptions& options) const {
  if (options.all_or_nothing || options.dry_run) {
    v1::PutUsersRequest request;
    request.mutable_users()->Add(users.begin(), users.end());
    request.set_all_or_nothing(options.all_or_nothing);
    request.set_dry_run(options.dry_run);
    const auto response = Caller(connection_, tenant_)
                              .call<v1::PutUsersResponse>("DirectoryService/PutUsers", request);
    if (!response) return {users.size(), response.error()};
    if (std::cmp_not_equal(response->results_size(), users.size())) {
      return {users.size(), kBadAnswer("The gateway did not give one result for each user.")};
    }
    std::vector<Result<v1::User>> results;
    for (const v1::UserResult& result : response->results()) {
      results.push_back(result.has_user() ? Result<v1::User>(result.user())
                                          : envelope::from_proto(result.error()));
    }
    return results;
  }
  return call_in_batches<v1::PutUsersResponse>(Caller(connection_, tenant_),
                                               "DirectoryService/PutUsers", users,
                                               &v1::PutUsersRequest::mutable_users);
}

Result<v1::User> Directory::put_user(const v1::UserSpec& user) const {
  SMGATE_TRY(envelope::check_name("user", user.id()));
  return std::move(put_users({&user, 1}).front());
}

std::vector<Result<v1::User>> Directory::look_up(std::span<const std::string> users) const {
  auto results = call_in_batches<v1::LookUpUsersResponse>(Caller(connection_, tenant_),
                                                          "DirectoryService/LookUpUsers", users,
                                                          &v1::LookUpUsersRequest::mutable_ids);
  // A record is pinned under the id inside it, so a swapped one would replace another user's pin.
  for (size_t i = 0; i < users.size(); ++i) {
    if (results[i] && results[i]->id() != users[i]) {
      results[i] = kBadAnswer("The directory answered about another user.");
    }
  }
  return results;
}

Result<v1::User> Directory::look_up(const std::string& user) const {
  SMGATE_TRY(envelope::check_name("user", user));
  return std::move(look_up(std::span(&user, 1)).front());
}

Result<std::vector<v1::User>> Directory::list_users() const {
  return Caller(connection_, tenant_)
      .list("DirectoryService/ListUsers", v1::ListUsersRequest(), &v1::ListUsersResponse::users);
}

Result<v1::User> Directory::add_held_device(const Address& device) const {
  SMGATE_TRY(envelope::check_name("device", device.device));
  v1::UserSpec user;
  user.set_id(device.user);
  v1::DeviceSpec& spec = *user.add_devices();
  spec.set_name(device.device);
  spec.set_custody(v1::CUSTODY_GATEWAY);
  return put_user(user);
}

Result<v1::Invitation> Directory::add_invited_device(const Address& device,
                                                     std::chrono::seconds lifetime) const {
  SMGATE_TRY(envelope::check_name("device", device.device));
  v1::UserSpec user;
  user.set_id(device.user);
  SMGATE_TRY(put_user(user));
  return invite(device, lifetime);
}

Result<v1::Invitation> Directory::invite(const Address& device,
                                         std::chrono::seconds lifetime) const {
  v1::CreateInvitationRequest request;
  SMGATE_ASSIGN(*request.mutable_device(), internal::to_checked_proto(device));
  request.set_lifetime_seconds(internal::to_proto(lifetime));
  SMGATE_ASSIGN(const auto response, Caller(connection_, tenant_)
                                         .call<v1::CreateInvitationResponse>(
                                             "DirectoryService/CreateInvitation", request));
  return response.invitation();
}

Status Directory::revoke(const Address& device) const {
  v1::RevokeDeviceRequest request;
  SMGATE_ASSIGN(*request.mutable_device(), internal::to_checked_proto(device));
  SMGATE_TRY(Caller(connection_, tenant_)
                 .call<v1::RevokeDeviceResponse>("DirectoryService/RevokeDevice", request));
  return {};
}

}  // namespace smgate::sdk
