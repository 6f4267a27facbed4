#include "tests/gateway/directory/fixture.h"

namespace smgate::test {
namespace {

class Watching : public DirectoryRig {
 protected:
  using WatchCall = Call<v1::WatchDirectoryRequest, v1::WatchDirectoryResponse>;

  struct News {
    Texts changes;  ///< "ann" is a user, "#team" a group and "-team" a deleted one.
    std::string cursor;
    bool from_start = false;
  };

  WatchCall watch(const gateway::Caller& caller, const std::string& cursor = "") {
    WatchCall call(
        [&](const auto& outlet) { return services().relay.watch_directory(caller, outlet); });
    v1::WatchDirectoryRequest request;
    request.set_cursor(cursor);
    call.send(request);
    return call;
  }

  /// True if it says that the stream has caught up.
  static bool read_page(WatchCall& call, News& news) {
    const v1::WatchDirectoryResponse page = call.receive();
    for (const v1::DirectoryChange& change : page.changes()) {
      news.changes.push_back(change.has_user()    ? change.user().id()
                             : change.has_group() ? "#" + change.group().id()
                                                  : "-" + change.deleted_group());
    }
    news.cursor = page.cursor();
    news.from_start |= page.from_start();
    return page.caught_up();
  }

  News since(const std::string& cursor, const std::string& tenant = "acme") {
    WatchCall call = watch(operator_of(tenant), cursor);
    News news;
    for (bool caught_up = false; !caught_up;) caught_up = read_page(call, news);
    return news;
  }

  void churn_more_groups_than_are_remembered() {
    const Texts ids = numbered("brief", gateway::Directory::kMaxDeletedGroups);
    v1::PutGroupsRequest put;
    for (const std::string& id : ids) add_group(put, id, {});
    must(registrar().put_groups(operator_of(), put));
    delete_groups(ids);
  }
};

TEST_F(Watching, SendsTheWholeDirectoryAndThenEachChange) {
  put_group("team", {"ann", "bo"});
  put_group("gone", {});
  delete_groups({"gone"});
  WatchCall call = watch(backend());
  News news;
  EXPECT_TRUE(read_page(call, news));
  EXPECT_TRUE(news.from_start);
  EXPECT_EQ(std::exchange(news, {}).changes, (Texts{"ann", "bo", "#team"}));

  EXPECT_EQ(delete_user("bo"), "");
  EXPECT_FALSE(read_page(call, news));
  delete_groups({"team"});
  EXPECT_FALSE(read_page(call, news));
  EXPECT_FALSE(news.from_start);
  EXPECT_EQ(news.changes, (Texts{"bo", "#team", "-team"}));
}

TEST_F(Watching, ResumesAcrossRestarts) {
  put_group("team", {"ann"});
  const std::string cursor = since("").cursor;
  add_phone("ann", "laptop");
  restart();
  delete_groups({"team"});
  add_phone("ann", "tablet");
  restart();
  const News news = since(cursor);
  EXPECT_FALSE(news.from_start);
  EXPECT_EQ(news.changes, (Texts{"-team", "ann"}));
  EXPECT_EQ(since(news.cursor).changes, Texts{});
}

TEST_F(Watching, AForeignCursorStartsOverAndRubbishIsRefused) {
  add_tenant("rival");
  add_phone("eve", "phone", "rival");
  const News news = since(since("", "rival").cursor);
  EXPECT_TRUE(news.from_start);
  EXPECT_EQ(news.changes, (Texts{"ann", "bo"}));
  for (const char* rubbish : {"zz", "00"}) {
    EXPECT_TRUE(failed_with(watch(backend(), rubbish).status(), reason::kBadRequest));
  }
}

TEST_F(Watching, NobodyMissesADeletionThatHasBeenForgotten) {
  config.limits.max_batch_items = gateway::Directory::kMaxDeletedGroups;
  config.limits.stream_buffer_bytes = 1;
  restart();
  put_group("team", {"ann"});
  News before;
  {
    WatchCall stalled = watch(backend());
    while (stalled.unread_bytes() == 0) std::this_thread::yield();
    delete_groups({"team"});
    churn_more_groups_than_are_remembered();
    read_page(stalled, before);
    EXPECT_TRUE(failed_with(stalled.status(), reason::kDirectoryChanged));
  }
  restart();
  const News again = since(before.cursor);
  EXPECT_TRUE(again.from_start);
  EXPECT_EQ(again.changes, (Texts{"ann", "bo"}));
  EXPECT_FALSE(since(again.cursor).from_start);
}

TEST_F(Watching, AWatcherThatDoesNotReadCostsOneBufferAndMissesNothing) {
  config.limits.stream_buffer_bytes = 1024;
  restart();
  WatchCall call = watch(backend());
  News news;
  read_page(call, news);
  const Texts ids = numbered(std::string(100, 'u'), 40);
  for (const std::string& id : ids) add_users({id});
  since("");  // It shares the strand, so by its end the other stream has done what it will.
  EXPECT_LT(call.unread_bytes(), 2048U);
  for (news = {}; news.changes.size() < ids.size();) read_page(call, news);
  EXPECT_EQ(news.changes, ids);
}

TEST_F(Watching, EndsWithItsTokenAndWithTheGateway) {
  const v1::CreateTokenResponse token = create_token();
  WatchCall revoked = watch(must(services().access.authenticate(token.credential().token())));
  WatchCall expired = watch(backend());
  WatchCall drained = watch(operator_of());
  drained.receive();

  v1::RevokeTokenRequest revocation;
  revocation.set_tenant("acme");
  revocation.set_id(token.info().id());
  must(services().administration.revoke_token(revocation));
  EXPECT_TRUE(failed_with(revoked.status(), reason::kRevoked));
  clock_offset = std::chrono::days(366);
  core->watch();
  EXPECT_TRUE(failed_with(expired.status(), reason::kTokenExpired));
  core->drain();
  EXPECT_TRUE(failed_with(drained.status(), reason::kShuttingDown));
}

}  // namespace
}  // namespace smgate::test
