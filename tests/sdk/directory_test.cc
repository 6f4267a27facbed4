// What a backend keeps in step with: users' states, groups, the change feed, and mail that waits.

#include <thread>

#include "tests/sdk/fixture.h"
#include "tests/sdk/stand_in.h"

namespace smgate::test {
namespace {

using Names = sdk::Directory::Names;

TEST(SdkDirectory, ADryRunAndAFailedAllOrNothingStoreNoUser) {
  const Acme acme;
  std::vector<v1::UserSpec> users(2);
  users[0].set_id("carol");
  const sdk::Directory directory = acme.directory();
  EXPECT_TRUE(succeeded(directory.put_users(users, {.dry_run = true})[0]));
  const auto results = directory.put_users(users, {.all_or_nothing = true});
  EXPECT_TRUE(failed_with(results[0], reason::kAbortedWithBatch));
  EXPECT_TRUE(failed_with(results[1], reason::kBadName));
  EXPECT_TRUE(failed_with(directory.look_up("carol"), reason::kUnknownUser));
}

TEST(SdkDirectory, ASuspendedUserCannotSendButIsNoChangeAndStillGetsMail) {
  Acme acme;
  accept(acme.alice, "bob");
  const auto results = acme.directory().suspend_users(Names{"bob", "nobody"});
  EXPECT_TRUE(failed_with(results[1], reason::kUnknownUser));
  EXPECT_TRUE(succeeded(acme.alice.learn(must(results[0]))));
  EXPECT_TRUE(failed_with(acme.bob.send({"alice", "let me in"}), reason::kSuspended));
  must(acme.alice.send({"bob", "meanwhile"}));
  must(acme.directory().resume_users(Names{"bob"})[0]);
  EXPECT_EQ(collect(acme.bob).bodies(), Bodies{"meanwhile"});
}

TEST(SdkDirectory, MailFromADeletedUserStillVerifiesWithOrWithoutAPin) {
  Acme acme;
  sdk::Device carol = acme.enrol({"carol", "phone"});
  accept(acme.alice, "bob");
  must(acme.bob.rotate_keys());
  send_all(acme.bob, {{"alice", "farewell"}, {"carol", "farewell"}});
  must(acme.directory().delete_users(Names{"bob"})[0]);
  EXPECT_EQ(collect(acme.alice).bodies(), Bodies{"farewell"});
  EXPECT_EQ(collect(carol).bodies(), Bodies{"farewell"});
  EXPECT_FALSE(carol.send({"bob", "come back"}).ok());
}

TEST(SdkDirectory, GroupsArePutListedAndDeleted) {
  const Acme acme;
  const sdk::Directory directory = acme.directory();
  must(directory.put_group("all", {"bob", "alice"}));
  must(directory.put_group("bobs", {"bob"}));
  EXPECT_TRUE(failed_with(directory.put_group("ghosts", {"nobody"}), reason::kUnknownUser));
  EXPECT_EQ(must(directory.list_groups()).size(), 2);
  EXPECT_EQ(must(sdk::Directory(acme.alice.connection()).list_groups()).size(), 1);
  must(directory.delete_groups(Names{"all"})[0]);
  const auto results = directory.look_up_groups(Names{"all", "bobs"});
  EXPECT_TRUE(failed_with(results[0], reason::kUnknownGroup));
  EXPECT_EQ(must(results[1]).members(0), "bob");
}

TEST(SdkDirectory, ALookupThatOverflowsOneResponseIsFinishedInOthers) {
  const StandIn cramped([](const std::string&, const Bytes& bytes) {
    v1::LookUpUsersRequest request;
    request.ParseFromString(bytes);
    v1::LookUpUsersResponse response;
    for (const std::string& id : request.ids()) {
      v1::UserResult& result = *response.add_results();
      result.mutable_user()->set_id(id);
      if (response.results_size() > 2) result.mutable_error()->set_reason("TOO_LARGE");
    }
    return response.SerializeAsString();
  });
  v1::Credential credential;
  *credential.mutable_contact() = cramped.contact();
  const Names ids{"a", "b", "c", "d", "e"};
  Names found;
  for (const auto& user : sdk::Backend(credential).directory().look_up(ids))
    found.push_back(must(user).id());
  EXPECT_EQ(found, ids);
}

TEST(SdkDirectory, TheChangeFeedResumesFromACursorAndAfterACrash) {
  Acme acme;
  const sdk::Directory directory = sdk::Backend(acme.gateway.add_backend("acme")).directory();
  Names changed;
  std::string cursor;
  std::stop_source stop;
  const auto on_changes = [&](const v1::WatchDirectoryResponse& page) {
    cursor = page.cursor();
    for (const v1::DirectoryChange& change : page.changes()) {
      changed.push_back(change.has_user() ? change.user().id() : change.group().id());
      if (changed.back() == "after") stop.request_stop();
      if (changed.back() != "before") continue;
      acme.gateway.kill();
      acme.gateway.restart();
      must(acme.directory().put_group("after", {"bob"}));
    }
    return Status();
  };
  must(directory.watch("", on_changes, {.caught_up = true}));
  EXPECT_EQ(std::exchange(changed, {}), (Names{"alice", "bob"}));

  must(directory.put_group("before", {"alice"}));
  must(directory.watch(cursor, on_changes, {.deadline = in_a_minute(), .stop = stop.get_token()}));
  EXPECT_EQ(changed, (Names{"before", "after"}));
  EXPECT_TRUE(failed_with(sdk::Directory(acme.alice.connection()).watch("", on_changes),
                          reason::kNotAllowed));
}

TEST(SdkBackend, WatchingTellsOfWaitingMailAndTakesNone) {
  Acme acme;
  const sdk::Backend backend(acme.gateway.add_backend("acme"));
  send_all(acme.alice, numbered("bob", 2));
  Names news;
  const auto on_waiting = [&](const sdk::Address& mailbox, uint32_t messages) -> Status {
    news.push_back(to_string(mailbox) + " " + std::to_string(messages));
    if (mailbox.user == "alice") return reason::kStoreFailed("The push service is down.");
    must(acme.bob.send({"alice", "reply"}));
    return {};
  };
  EXPECT_TRUE(failed_with(backend.watch_mail({}, on_waiting, {.deadline = in_a_minute()}),
                          reason::kStoreFailed));
  EXPECT_EQ(news, (Names{"bob/phone 2", "alice/phone 1"}));
  EXPECT_EQ(collect(acme.bob).messages.size(), 2);
}

TEST(SdkBackend, TheWorkersOfANamedFeedGetEachMessageOnceAndInOrder) {
  Acme acme;
  const sdk::Backend backend(acme.gateway.add_backend("acme"));
  std::vector<sdk::Address> bots;
  for (const char* name : {"a", "b", "c", "d"}) {
    must(backend.directory().add_held_device(bots.emplace_back(name, "main")));
  }
  const sdk::FeedOptions feed{.name = "workers", .window = 4};
  EXPECT_TRUE(failed_with(backend.receive(bots, {}, {}, feed), reason::kBadRequest));

  constexpr size_t kEach = 20;
  std::mutex mutex;
  std::map<std::string, Bodies> got;
  size_t count = 0;
  std::stop_source stop;
  const auto work = [&] {
    Collected rest;
    sdk::Handlers handlers = rest.handlers();
    handlers.on_message = [&](const sdk::Message& message) {
      const std::scoped_lock lock(mutex);
      got[message.to].push_back(message.body);
      if (++count == kEach * bots.size()) stop.request_stop();
      return Status();
    };
    EXPECT_TRUE(succeeded(backend.receive(
        bots, handlers, {.deadline = in_a_minute(), .stop = stop.get_token()}, feed)));
  };
  {
    const std::jthread first(work);
    const std::jthread second(work);
    for (const sdk::Address& bot : bots) send_all(acme.alice, numbered(bot.user, kEach));
  }
  for (const sdk::Address& bot : bots)
    EXPECT_EQ(got[bot.user], bodies_of(numbered(bot.user, kEach)));
}

}  // namespace
}  // namespace smgate::test
