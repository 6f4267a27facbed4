#pragma once

#include "base/reasons.h"
#include "envelope/header.h"
#include "tests/gateway/rig.h"

namespace smgate::test {

template <class Request>
Request with_ids(const Texts& ids) {
  Request request;
  request.mutable_ids()->Add(ids.begin(), ids.end());
  return request;
}

/// Each item's reason, which is empty if it succeeded.
template <class Response>
Texts reasons_in(const Result<Response>& response) {
  const Response answered = must(response);
  Texts reasons;
  for (const auto& result : answered.results()) reasons.push_back(result.error().reason());
  return reasons;
}

/// The rig, with the directory's calls in short.
class DirectoryRig : public Rig {
 protected:
  static constexpr size_t kGrpcDefaultLimit = size_t{4} << 20;

  const gateway::Registrar& registrar() { return services().registrar; }

  void add_users(const Texts& ids) {
    v1::PutUsersRequest request;
    request.set_all_or_nothing(true);
    for (const std::string& id : ids) request.add_users()->set_id(id);
    EXPECT_EQ(reasons_in(registrar().put_users(operator_of(), request)), Texts(ids.size()));
  }

  v1::UserResult look_up(const std::string& id) {
    return must(registrar().look_up_users(operator_of(), with_ids<v1::LookUpUsersRequest>({id})))
        .results(0);
  }

  std::string delete_user(const std::string& id) {
    return reasons_in(
        registrar().delete_users(operator_of(), with_ids<v1::DeleteUsersRequest>({id})))[0];
  }

  static void add_group(v1::PutGroupsRequest& request, const std::string& id,
                        const Texts& members) {
    v1::Group& group = *request.add_groups();
    group.set_id(id);
    group.mutable_members()->Add(members.begin(), members.end());
  }

  void put_group(const std::string& id, const Texts& members) {
    v1::PutGroupsRequest request;
    add_group(request, id, members);
    EXPECT_EQ(reasons_in(registrar().put_groups(operator_of(), request)), Texts{""});
  }

  void delete_groups(const Texts& ids) {
    must(registrar().delete_groups(operator_of(), with_ids<v1::DeleteGroupsRequest>(ids)));
  }

  Texts members_of(const std::string& id) {
    return must(operator_of().tenant->directory().group(id))->members;
  }

  Result<v1::SetArchiveResponse> make_archive(const v1::Address& device, bool archive = true) {
    v1::SetArchiveRequest request;
    *request.mutable_device() = device;
    request.set_archive(archive);
    return registrar().set_archive(operator_of(), request);
  }

  static Texts numbered(const std::string& stem, size_t count) {
    Texts names;
    for (size_t i = 0; i < count; ++i) names.push_back(stem + std::to_string(i));
    return names;
  }
};

}  // namespace smgate::test
