// Where the master key comes from, and its rotation.

#include <unistd.h>

#include <csignal>

#include "gateway/keys/wrapped_key.h"
#include "gateway/store/rocks/rocks_store.h"
#include "smgate/v1/maintenance.pb.h"
#include "tests/maintenance/site.h"

namespace smgate::test {
namespace {

using gateway::WrappedKey;

class MasterKeys : public Site {
 protected:
  Bytes wrapped_key() const {
    return must(gateway.admin().call<v1::GetWrappedKeyResponse>(v1::GetWrappedKeyRequest()))
        .wrapped_key();
  }
  Status set_wrapped_key(const Bytes& stored) const {
    v1::SetWrappedKeyRequest request;
    request.set_wrapped_key(stored);
    SMGATE_TRY(gateway.admin().call<v1::SetWrappedKeyResponse>(request));
    return {};
  }
  fs::path key_file() const { return gateway.data_dir() / "master.key"; }

  /// The words that start a gateway whose master key is at `source`.
  Words serving_with(const std::string& source) {
    write("smgate.toml", "[server]\nmaster_key = '" + source + "'\n");
    return {"serve",       "--config",       "smgate.toml", "--listen",
            "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"};
  }
  /// Starts and stops one, and gives its log.
  std::string starts(const Words& words) {
    Job job = start(words);
    job.await_output("smgate is ready");
    job.process().signal(SIGTERM);
    return job.finish().err;
  }
};

TEST_F(MasterKeys, FirstStartAloneAsksForABackupOfIt) {
  const std::string name = report({"master-key", "show"})["master_key"];
  const std::string plea = name + " in " + key_file().string() + ". Back that key up";
  EXPECT_TRUE(contains(gateway.log(), plea));
  stop();
  gateway.restart();
  EXPECT_EQ(gateway.log().find(plea), gateway.log().rfind(plea));
}

TEST_F(MasterKeys, RotationUnderARunningGatewayRewritesNoMailAndLeavesNoOldCopy) {
  send(random_bytes(500'000));
  report({"backup", "--to", "backups"});  // This moves the mail, and the wrapped key, into tables.
  const Bytes before = wrapped_key();
  const fs::path table = largest(store(), ".sst");
  const Bytes mail = must(read_file(table));
  ASSERT_FALSE(files_holding(store(), before).empty());

  const std::string retired = report({"master-key", "rotate"})["retired_file"];
  // RocksDB unlinks a file on the thread that was the last to use it.
  await([&] { return files_holding(gateway.data_dir(), before).empty(); });
  EXPECT_TRUE(must(read_file(table)) == mail);
  send("while it runs");
  stop();
  EXPECT_TRUE(failed_saying(run(here(serving_with(retired))), "does not open this store"));
  gateway.restart();
  EXPECT_EQ(collect(bob).messages.size(), 2);

  // An old backup needs the old key, and comes back under the new.
  stop();
  Words restore{"restore", "--from", "backups", "--replace", "--yes"};
  EXPECT_TRUE(failed_saying(attempt(restore), "the master key of its time"));
  restore.insert(restore.end(), {"--master-key", retired});
  report(restore);
  EXPECT_EQ(files_holding(store(), before), Words{});
  gateway.restart();
  EXPECT_EQ(peek(bob).size(), 1);
}

TEST_F(MasterKeys, ARotationCutShortAtAnyStepStillStartsAndIsFinishedByRepeatingIt) {
  send("kept");
  const std::string next = key_file().string() + ".new";
  const std::vector<std::function<void()>> steps{
      [&] { output_of({"master-key", "create", next}); },
      [&] { report({"master-key", "rotate", "--to", next}); },
      [&] { fs::rename(key_file(), folder() / "retired"); }};
  for (size_t done = 1; done <= steps.size(); ++done) {
    stop();
    for (size_t i = 0; i < done; ++i) steps[i]();
    const Bytes key = must(read_file(next));
    gateway.restart();
    report({"master-key", "rotate"});
    EXPECT_EQ(must(read_file(key_file())), key) << done;
    EXPECT_FALSE(fs::exists(next));
  }
  stop();
  gateway.restart();
  EXPECT_EQ(collect(bob).bodies(), Bodies{"kept"});
}

TEST_F(MasterKeys, TheOperatorsTokenAloneCannotReplaceOrRollBackTheWrappedKey) {
  const Bytes first = wrapped_key();
  const auto engine = must(engine::Engine::create());
  const auto master = must(gateway::MasterKey::open(engine, key_file()));
  const WrappedKey forged =
      must(must(WrappedKey::parse(first)).rewrap(engine, gateway::DataKey::random(), *master));
  EXPECT_TRUE(failed_with(set_wrapped_key(forged.stored()), reason::kWrongMasterKey));
  EXPECT_TRUE(failed_with(set_wrapped_key(""), reason::kBadRequest));
  output_of({"master-key", "create", "other.key"});
  EXPECT_TRUE(failed_saying(
      attempt({"master-key", "rotate", "--master-key", "other.key", "--to", "new.key"}),
      "does not open"));
  EXPECT_FALSE(fs::exists(folder() / "new.key"));
  EXPECT_TRUE(failed_saying(run({"master-key", "create", "other.key"}), "exists"));
  EXPECT_EQ(wrapped_key(), first);

  report({"master-key", "rotate"});
  EXPECT_TRUE(failed_with(set_wrapped_key(first), reason::kWrongMasterKey));
}

TEST_F(MasterKeys, AFolderThatHasLostItsStoreGetsNoNewOne) {
  stop();
  const Words serve = here(serving_with(key_file()));
  fs::remove(store() / "CURRENT");
  const auto files = files_in(gateway.data_dir());
  EXPECT_TRUE(failed_saying(run(serve), "missing or incomplete"));
  EXPECT_TRUE(files_in(gateway.data_dir()) == files);
  fs::remove_all(store());
  EXPECT_TRUE(failed_saying(run(serve), "missing or incomplete"));
  EXPECT_FALSE(fs::exists(store()));
}

TEST_F(MasterKeys, ComeFromASystemdCredential) {
  const Words serve = serving_with("credential:master");
  EXPECT_TRUE(failed_saying(run(serve), "LoadCredential"));
  set("CREDENTIALS_DIRECTORY", temporary());
  EXPECT_TRUE(failed_saying(run(serve), temporary() / "master"));
  EXPECT_TRUE(fs::is_empty(folder() / "smgate-data")) << "no store without a key";

  stop();
  fs::rename(key_file(), temporary() / "master");
  starts(here(serve));
  EXPECT_FALSE(fs::exists(key_file()));
}

TEST_F(MasterKeys, ComeFromAPkcs11TokenAndMoveToAndFromIt) {
  fs::create_directory(folder() / "tokens");
  write("softhsm2.conf", "directories.tokendir = " + (folder() / "tokens").string() + "\n");
  set("SOFTHSM2_CONF", folder() / "softhsm2.conf");
  run_tool(folder(), {"SOFTHSM2_CONF=softhsm2.conf", "softhsm2-util", "--init-token", "--free",
                      "--label", "safe", "--pin", "246810", "--so-pin", "135790"});
  write("pin", "246810\n");
  write("wrong-pin", "000000");
  const auto uri = [](const std::string& path, const std::string& query = "pin-source=pin") {
    return "pkcs11:" + path + "?module-path=/usr/lib/softhsm/libsofthsm2.so&" + query;
  };
  const std::string one = uri("token=safe;object=one");
  const std::string two = uri("token=safe;object=two");
  for (const std::string& key : {one, two}) output_of({"master-key", "create", key});
  EXPECT_TRUE(failed_saying(run({"master-key", "create", one}), "already"));
  EXPECT_TRUE(contains(starts(serving_with(one)), "one on token safe. Back that key up"));

  send("kept");
  report({"master-key", "rotate", "--to", one});
  report({"master-key", "rotate", "--master-key", one, "--to", two});
  stop();
  starts(here(serving_with(two)));
  const std::pair<std::string, std::string> refusals[] = {
      {key_file(), "needs the key two on token safe"},
      {one, "does not open this store"},
      {uri("token=safe;object=three"), "is missing"},
      {uri("token=other;object=two"), "token is missing"},
      {uri("token=safe;object=two", "pin-source=wrong-pin"), "PIN"},
      {uri("token=safe;object=two", "pin-value=246810"), "pin-source"},
      {"pkcs11:object=two?module-path=" + (folder() / "absent.so").string(), "cannot be loaded"},
      {"pkcs11:token=safe", "must be like"}};
  for (const auto& [source, cause] : refusals) {
    const Ran ran = run(here(serving_with(source)));
    EXPECT_TRUE(failed_saying(ran, cause)) << source;
    EXPECT_FALSE(contains(ran.err, "246810"));
  }
  report({"master-key", "rotate", "--master-key", two, "--to", key_file()});
  gateway.restart();
  EXPECT_EQ(collect(bob).bodies(), Bodies{"kept"});
}

TEST_F(MasterKeys, CommandsRunByRootLeaveTheFolderToItsOwner) {
  if (geteuid() != 0) GTEST_SKIP() << "Only root can give files away.";
  constexpr uid_t kOwner = 4242;
  report({"backup", "--to", "backups"});
  stop();
  run_tool(folder(), {"chown", "-R", std::to_string(kOwner), gateway.data_dir()});
  report({"master-key", "rotate"});
  const Words strays{"find", gateway.data_dir(), "!", "-uid", std::to_string(kOwner)};
  EXPECT_EQ(run_tool(folder(), strays), "");
  report({"backup", "--to", "backups"});
  report({"restore", "--from", "backups", "--replace", "--yes"});
  EXPECT_EQ(run_tool(folder(), strays), "");
}

TEST(WrappedKeys, TwoFirstStartsEndWithOneKey) {
  const ScratchDir scratch;
  const auto engine = must(engine::Engine::create());
  const std::string file = scratch.path() / "key";
  must(gateway::MasterKey::create(file));
  const auto master = must(gateway::MasterKey::open(engine, file));
  const auto store = must(gateway::open_rocks_store({scratch.path() / "store"}));
  const WrappedKey first = must(WrappedKey::create(engine, store->records(), *master));
  EXPECT_TRUE(must(WrappedKey::create(engine, store->records(), *master)) == first);
}

}  // namespace
}  // namespace smgate::test
