// `smgate backup`, `restore` and `verify`, on a real gateway.

#include <future>

#include "gateway/maintenance/folders.h"
#include "smgate/v1/maintenance.pb.h"
#include "smgate/v1/monitor.pb.h"
#include "tests/maintenance/site.h"

namespace smgate::test {
namespace {

class Backups : public Site {
 protected:
  json back_up(const Words& more = {}) {
    Words arguments{"backup", "--to", "backups"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return report(arguments);
  }

  Ran restore(const Words& more = {}) {
    Words arguments{"restore", "--from", "backups", "--replace", "--yes"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return attempt(arguments);
  }

  void go_back(const Words& more = {}) {
    stop();
    const Ran ran = restore(more);
    if (ran.status != 0) throw std::runtime_error(ran.err);
    EXPECT_TRUE(contains(ran.err, "is gone from the restored store: mail"));
    EXPECT_TRUE(contains(ran.err, "revocations"));
    gateway.restart();
  }
};

TEST_F(Backups, AfterARestoreNoNewMailIsMissedAndNoOldMailRepeats) {
  const Bytes content = random_bytes(200'000);
  const v1::Attachment attachment = send_attachment(content);
  EXPECT_EQ(collect(bob).bodies(), Bodies{"attached"});
  send("read after the backup");
  back_up();
  send("lost");
  const v1::Position last = peek(bob).back().position();
  EXPECT_EQ(collect(bob).bodies(), (Bodies{"read after the backup", "lost"}));

  go_back();
  send("new");
  sdk::Feed resumed(bob.connection());
  must(resumed.skip_past(last));
  const v1::SubscribeResponse page = must(resumed.next(in_a_minute()));
  ASSERT_EQ(page.deliveries_size(), 2) << "a cursor from before starts at the oldest mail";
  EXPECT_NE(page.deliveries(1).position().epoch(), last.epoch());
  EXPECT_GT(page.deliveries(1).position().sequence(), last.sequence());
  EXPECT_EQ(collect(bob).bodies(), Bodies{"new"});
  EXPECT_TRUE(peek(bob).empty());
  EXPECT_EQ(download(attachment), content);
}

TEST_F(Backups, AReceiverWhoseAcknowledgementSpansARestoreGoesOn) {
  send("before");
  back_up();
  Bodies bodies;
  std::stop_source done;
  const auto on_message = [&](const sdk::Message& message) {
    bodies.push_back(message.body);
    if (message.body == "before") {
      go_back();
      send("after");
    } else {
      done.request_stop();
    }
    return Status();
  };
  must(bob.receive({on_message}, {.deadline = in_a_minute(), .stop = done.get_token()}));
  EXPECT_EQ(bodies, (Bodies{"before", "after"}));
}

TEST_F(Backups, ARestoreVoidsLoginsInvitationsAndTheOperatorsTokenButNotABackends) {
  const v1::Invitation invitation = gateway.invite("acme", {"carol", "phone"});
  const v1::Credential backend = gateway.add_backend("acme");
  const v1::Credential old_operator = gateway.operator_credential();
  v1::Credential session = backend;
  session.set_token(must(bob.connection().token()));
  must(sdk::Connection(session).limits());
  back_up();

  go_back();
  EXPECT_TRUE(failed_with(sdk::Connection(session).limits(), reason::kBadToken));
  EXPECT_TRUE(failed_with(sdk::Device::enrol(folder() / "carol", sdk::to_text(invitation)),
                          reason::kLoginFailed));
  EXPECT_TRUE(failed_with(sdk::Operator(old_operator).list_tenants(), reason::kBadToken));
  EXPECT_TRUE(succeeded(sdk::Connection(backend).limits()));
  EXPECT_TRUE(succeeded(gateway.admin().list_tenants()));
}

TEST_F(Backups, ADirectoryWatcherStartsAgainThoughRevisionsHaveCaughtUp) {
  const sdk::Directory watcher{sdk::Connection(gateway.add_backend("acme"))};
  std::string cursor;
  bool from_start = false;
  const auto catch_up = [&] {
    Words users;
    from_start = false;
    const auto take = [&](const v1::WatchDirectoryResponse& page) {
      for (const auto& change : page.changes()) users.push_back(change.user().id());
      from_start |= page.from_start();
      cursor = page.cursor();
      return Status();
    };
    must(watcher.watch(std::string(cursor), take, {.caught_up = true}));
    std::ranges::sort(users);
    return users;
  };
  back_up();
  gateway.add_held_device("acme", {"lost", "bot"});
  catch_up();

  go_back();
  for (const char* user : {"x", "y"}) gateway.add_held_device("acme", {user, "bot"});
  EXPECT_EQ(catch_up(), (Words{"alice", "bob", "x", "y"}));
  EXPECT_TRUE(from_start);
}

TEST_F(Backups, CopyOnlyWhatIsNewAndNeverTheMasterKey) {
  send_attachment(random_bytes(1'000'000));
  send(random_bytes(1'000'000));
  EXPECT_GT(back_up()["copied_bytes"], 2'000'000);
  send("a little more");
  const json second = back_up();
  EXPECT_EQ(second["id"], 2);
  EXPECT_LT(second["copied_bytes"], 300'000);

  EXPECT_EQ(files_holding(folder() / "backups", must(read_file(gateway.data_dir() / "master.key"))),
            Words{});
  EXPECT_EQ(files_holding(folder() / "backups", gateway.operator_credential().token()), Words{});
  EXPECT_FALSE(fs::exists(gateway.data_dir() / "snapshot"));
  go_back({"--id", "1"});
  EXPECT_EQ(collect(bob).messages.size(), 2);
}

TEST_F(Backups, TheMonitorKnowsOfOneMadeWhileTheGatewayWasStopped) {
  const auto last = [&] {
    return must(gateway.admin().call<v1::GetStatusResponse>(v1::GetStatusRequest()))
        .store()
        .last_backup_at_ms();
  };
  EXPECT_EQ(last(), 0);
  stop();
  back_up();
  gateway.restart();
  await([&] { return last() != 0; });
}

TEST_F(Backups, TakenUnderLoadHoldEverythingAcceptedBeforeThem) {
  std::atomic<size_t> accepted = 0;
  std::atomic<bool> enough = false;
  write("upload", random_bytes(70'000));
  auto load = std::async(std::launch::async, [&] {
    for (size_t i = 0; i < 500 && !enough; accepted = ++i) {
      const auto attachment = must(alice.attachments().upload(folder() / "upload"));
      must(alice.send({.to = "bob", .body = std::to_string(i), .attachments = {attachment}}));
    }
  });
  await([&] { return accepted >= 5; });
  const size_t before = accepted;
  back_up();
  enough = true;
  load.get();

  go_back();
  const Collected got = collect(bob);
  ASSERT_GE(got.messages.size(), before);
  EXPECT_EQ(got.bodies(), bodies_of(numbered("bob", got.messages.size())));
  EXPECT_EQ(download(got.messages.back().attachments.at(0)), read("upload"));
}

TEST_F(Backups, OfAKilledGatewayChangeNothingAndRestoreToANewMachine) {
  send("only in the log");
  gateway.kill();
  const auto files = files_in(store());
  back_up();
  EXPECT_TRUE(report({"verify"})["damage"].empty());
  EXPECT_TRUE(files_in(store()) == files);

  fs::rename(gateway.data_dir() / "master.key", folder() / "kept.key");
  fs::remove_all(gateway.data_dir());
  EXPECT_TRUE(
      failed_saying(attempt({"restore", "--from", "backups"}), "the master key of its time"));
  EXPECT_FALSE(fs::exists(gateway.data_dir()));
  const Ran ran = attempt({"restore", "--from", "backups", "--master-key", "kept.key"});
  EXPECT_EQ(ran.status, 0) << ran.err;
  EXPECT_TRUE(contains(ran.err, "will start only if"));
  fs::rename(folder() / "kept.key", gateway.data_dir() / "master.key");
  gateway.restart();
  EXPECT_EQ(collect(bob).bodies(), Bodies{"only in the log"});
}

TEST_F(Backups, ARestoreOverwritesNothingByAccident) {
  back_up();
  send("since");
  EXPECT_TRUE(failed_saying(restore(), "stop it first"));
  stop();
  const auto files = files_in(store());
  EXPECT_TRUE(failed_saying(attempt({"restore", "--from", "backups", "--yes"}), "--replace"));
  EXPECT_TRUE(failed_saying(attempt({"restore", "--from", "backups", "--replace"}, "n\n"),
                            "Nothing was changed"));
  EXPECT_TRUE(failed_saying(restore({"--id", "2"}), "no backup 2"));
  EXPECT_TRUE(failed_saying(attempt({"restore", "--from", temporary()}), "no backup in"));
  EXPECT_TRUE(files_in(store()) == files);

  const json restored = report({"restore", "--from", "backups", "--replace", "--yes"});
  EXPECT_TRUE(files_in(restored["former_store"].get<std::string>()) == files);
}

TEST_F(Backups, ADamagedOneIsRefusedBeforeAnythingIsWritten) {
  send_attachment(random_bytes(100'000));
  back_up();
  EXPECT_TRUE(report({"verify", "--backup", "backups"})["damage"].empty());
  stop();
  const auto files = files_in(gateway.data_dir());

  const fs::path table = largest(folder() / "backups", ".sst");
  flip_byte(table, 10);
  EXPECT_TRUE(failed_saying(restore({"--despite-damage"}), table.filename()));
  EXPECT_TRUE(contains(attempt({"verify", "--backup", "backups"}).out, table.filename()));
  flip_byte(table, 10);
  flip_byte(largest(folder() / "backups", ".chunks"), 70'000);
  EXPECT_TRUE(failed_saying(restore(), "chunk 1"));
  EXPECT_TRUE(files_in(gateway.data_dir()) == files);

  EXPECT_EQ(restore({"--despite-damage"}).status, 0);
  gateway.restart();
  EXPECT_EQ(collect(bob).bodies(), Bodies{"attached"});
}

TEST_F(Backups, KeepDeletesOldOnesAndTheAttachmentsThatOnlyTheyHad) {
  send_attachment(random_bytes(1000));
  back_up();
  must(gateway.admin().delete_tenant("acme"));
  back_up({"--keep", "2"});
  EXPECT_EQ(files_in(folder() / "backups/attachments").size(), 1);
  back_up({"--keep", "2"});
  EXPECT_EQ(files_in(folder() / "backups/attachments").size(), 0);
  const json left = report({"restore", "--from", "backups", "--list"});
  ASSERT_EQ(left.size(), 2);
  EXPECT_EQ(left[0]["id"], 2);
  EXPECT_EQ(left[0]["master_key"], report({"master-key", "show"})["master_key"]);
}

TEST_F(Backups, OneOfADamagedStoreDisplacesNoGoodOne) {
  send(Bytes(300'000, 'x'));
  back_up();
  stop();
  const fs::path table = largest(store(), ".sst");
  flip_byte(table, fs::file_size(table) / 2);
  EXPECT_TRUE(
      failed_saying(attempt({"backup", "--to", "backups", "--keep", "1"}), table.filename()));
  EXPECT_TRUE(report({"verify", "--backup", "backups", "--id", "1"})["damage"].empty());
}

TEST_F(Backups, RefuseAFolderOrAStoreThatIsNotForThem) {
  write("notes", "mine");
  EXPECT_TRUE(failed_saying(attempt({"backup", "--to", "."}), "other files"));
  EXPECT_TRUE(failed_saying(attempt({"backup", "--to", store() / "copy"}), "in the data folder"));
  EXPECT_TRUE(failed_saying(run({"backup", "--to", "backups"}), "There is no store"));
  back_up();
  const GatewayProcess other;
  EXPECT_TRUE(failed_saying(run({"backup", "--to", "backups", "--data", other.data_dir()}),
                            "another deployment's"));

  write("cluster.toml",
        "[store]\nengine = 'kvrocks'\n[kvrocks]\ngroups = ['a']\nprimaries = ['127.0.0.1:1']\n");
  for (const Words& command : {Words{"backup", "--to"}, Words{"restore", "--from"}}) {
    EXPECT_TRUE(
        failed_saying(attempt({command[0], command[1], "backups", "--config", "cluster.toml"}),
                      "docs/cluster.md"));
  }
}

TEST_F(Backups, ASnapshotLastsOnlyWhileItsCommandDoes) {
  const auto take = [&] {
    return gateway.admin().call<v1::TakeSnapshotResponse>(v1::TakeSnapshotRequest());
  };
  EXPECT_TRUE(failed_with(take(), reason::kCannotSnapshot));
  {
    std::optional<gateway::FolderLock> lock =
        must(gateway::FolderLock::take(gateway.data_dir(), gateway::FolderLock::kExclusive));
    must(take());
    EXPECT_TRUE(failed_saying(attempt({"verify"}), "Another smgate command"));
    EXPECT_TRUE(fs::exists(gateway.data_dir() / "snapshot/store/CURRENT"));
  }
  await([&] { return !fs::exists(gateway.data_dir() / "snapshot"); });
}

TEST_F(Backups, VerifyNamesEachDamagedAttachmentTableAndLetter) {
  for (int i = 0; i < 3; ++i) send_attachment(random_bytes(100'000));
  send(Bytes(300'000, 'x'));
  const json whole = report({"verify"});
  EXPECT_EQ(whole["tenants"], 1);
  EXPECT_GT(whole["bytes"], 600'000);
  EXPECT_TRUE(whole["damage"].empty());

  stop();
  for (const auto& entry : fs::directory_iterator(store() / "attachments")) {
    flip_byte(entry.path(), 5);
  }
  const fs::path table = largest(store(), ".sst");
  flip_byte(table, fs::file_size(table) / 2);
  const Ran ran = attempt({"verify", "--json"});
  EXPECT_TRUE(failed_saying(ran, "There is damage"));
  std::map<std::string, Words> found;
  const json damage = json::parse(ran.out)["damage"];
  for (const json& one : damage) found[one["kind"]].push_back(one["what"]);
  EXPECT_EQ(found["attachment"].size(), 3);
  ASSERT_EQ(found["file"].size(), 1);
  EXPECT_TRUE(contains(found["file"][0], table.filename()));
  ASSERT_FALSE(found["mail"].empty());
  EXPECT_TRUE(contains(found["mail"][0], "tenant \"acme\""));
}

}  // namespace
}  // namespace smgate::test
