#include "tests/gateway/directory/fixture.h"

namespace smgate::test {
namespace {

class Groups : public DirectoryRig {
 protected:
  Result<v1::ChangeMembersResponse> change(const std::string& group, const Texts& add,
                                           const Texts& remove) {
    v1::ChangeMembersRequest request;
    request.set_group(group);
    request.mutable_add()->Add(add.begin(), add.end());
    request.mutable_remove()->Add(remove.begin(), remove.end());
    return registrar().change_members(operator_of(), request);
  }

  Texts listed(const gateway::Caller& caller, uint32_t page_size = 1) {
    Texts ids;
    v1::ListGroupsRequest request;
    request.set_page_size(page_size);
    do {
      const auto page = must(registrar().list_groups(caller, request));
      EXPECT_LE(page.groups_size(), static_cast<int>(page_size));
      EXPECT_LE(page.ByteSizeLong(), gateway::kMiB + 512);
      for (const v1::Group& group : page.groups()) ids.push_back(group.id());
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return ids;
  }
};

TEST_F(Groups, ABatchHasAResultForEachAndSurvivesARestart) {
  config.limits.max_devices_per_envelope = 2;
  restart();
  add_users({"cy"});
  v1::PutGroupsRequest request;
  add_group(request, "研发部", {"bo", "ann", "bo"});
  add_group(request, "", {});
  add_group(request, "ghosts", {"ann", "nobody"});
  add_group(request, "crowd", {"ann", "bo", "cy"});
  add_group(request, "empty", {});
  EXPECT_EQ(reasons_in(registrar().put_groups(operator_of(), request)),
            (Texts{"", "BAD_NAME", "UNKNOWN_USER", "TOO_LARGE", ""}));
  restart();
  EXPECT_EQ(listed(operator_of()), (Texts{"empty", "研发部"}));
  EXPECT_EQ(members_of("研发部"), (Texts{"ann", "bo"}));

  const uint64_t version = operator_of().tenant->vault().version();
  must(registrar().put_groups(operator_of(), request));
  EXPECT_EQ(operator_of().tenant->vault().version(), version) << "a repeat writes nothing";
}

TEST_F(Groups, MembersChangeAllOrNone) {
  add_users({"cy"});
  put_group("team", {"ann", "bo"});
  EXPECT_TRUE(failed_with(change("team", {"cy", "nobody"}, {"ann"}), reason::kUnknownUser));
  EXPECT_TRUE(failed_with(change("team", {"cy"}, {"cy"}), reason::kBadRequest));
  EXPECT_TRUE(failed_with(change("other", {"cy"}, {}), reason::kUnknownGroup));
  EXPECT_EQ(members_of("team"), (Texts{"ann", "bo"}));
  must(change("team", {"cy"}, {"ann", "nobody"}));
  EXPECT_EQ(must(change("team", {"cy"}, {"ann"})).group().members_size(), 2);
  restart();
  EXPECT_EQ(members_of("team"), (Texts{"bo", "cy"}));
  EXPECT_EQ(listed(session(ann)), Texts{});
}

TEST_F(Groups, ADeletedGroupIsGoneAndItsIdIsFree) {
  put_group("team", {"ann"});
  delete_groups({"team", "team", "never"});
  restart();
  EXPECT_EQ(listed(operator_of()), Texts{});
  EXPECT_TRUE(failed_with(change("team", {"bo"}, {}), reason::kUnknownGroup));
  put_group("team", {"bo"});
  restart();
  EXPECT_EQ(members_of("team"), Texts{"bo"});
}

TEST_F(Groups, OnlyMembersAndTokensForAllUsersSeeAGroup) {
  put_group("a", {"ann"});
  put_group("b", {"bo"});
  put_group("c", {"ann", "bo"});
  const auto request = with_ids<v1::LookUpGroupsRequest>({"a", "b", "d"});
  for (const gateway::Caller& caller : {session(ann), backend({"ann", "zed"})}) {
    EXPECT_EQ(listed(caller), (Texts{"a", "c"}));
    EXPECT_EQ(reasons_in(registrar().look_up_groups(caller, request)),
              (Texts{"", "UNKNOWN_GROUP", "UNKNOWN_GROUP"}));
  }
  EXPECT_EQ(listed(backend()), (Texts{"a", "b", "c"}));
}

TEST_F(Groups, LargeOnesAllArriveInResponsesThatAClientTakes) {
  const Texts members = numbered(std::string(120, 'm'), 500);
  add_users(members);
  v1::PutGroupsRequest put;
  const Texts ids = numbered("g", 70);
  for (const std::string& id : ids) add_group(put, id, members);
  ASSERT_GT(put.ByteSizeLong(), kGrpcDefaultLimit);

  const auto stored = must(registrar().put_groups(operator_of(), put));
  EXPECT_LE(stored.ByteSizeLong(), kGrpcDefaultLimit);
  EXPECT_EQ(stored.results(0).group().members_size(), 500);
  EXPECT_EQ(stored.results(69).group().id(), "g69");
  const auto found =
      must(registrar().look_up_groups(operator_of(), with_ids<v1::LookUpGroupsRequest>(ids)));
  EXPECT_LE(found.ByteSizeLong(), kGrpcDefaultLimit);
  EXPECT_EQ(found.results(0).group().members_size(), 500);
  EXPECT_EQ(found.results(69).error().reason(), "TOO_LARGE");
  EXPECT_EQ(listed(operator_of(), 500).size(), ids.size());
}

}  // namespace
}  // namespace smgate::test
