#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/support/gateway_process.h"
#include "tests/support/shell.h"

namespace smgate::test {
namespace {

using nlohmann::json;

class CliTune : public testing::Test {
 protected:
  Words tune(Words words) const {
    words.insert(words.begin(), "tune");
    words.insert(words.end(), {"--data", gateway.data_dir()});
    return words;
  }

  /// Its value and source.
  std::string shown(const std::string& key) {
    const json listed = json::parse(shell.output_of(tune({"show", "--json"})));
    for (const json& setting : listed["settings"]) {
      if (setting["key"] != key) continue;
      return setting.value("value", "0") + " " + setting["source"].get<std::string>();
    }
    return {};
  }

  Job start_long_tune() {
    Job job = shell.start(tune({"--duration", "1h"}));
    await([&] { return std::filesystem::exists(scratch() / "store"); });
    return job;
  }

  std::filesystem::path scratch() const { return gateway.data_dir() / "tune-scratch"; }

  GatewayProcess gateway{"[engine]\nbatch_items = 128\n"};
  Shell shell;
};

TEST_F(CliTune, SetsSurvivesAKillAndUndoes) {
  EXPECT_EQ(shown("engine.batch_items"), "128 SETTING_SOURCE_FILE");
  EXPECT_EQ(shell.output_of(tune({"set", "batch_items=32", "engine.batch_bytes=1MiB"})),
            "engine.batch_items: 128 (file) -> 32 (console)\n"
            "engine.batch_bytes: 8 MiB (default) -> 1 MiB (console)\n");
  shell.output_of(tune({"set", "workers=auto"}));
  gateway.kill();
  gateway.restart();
  EXPECT_EQ(shown("engine.batch_items"), "32 SETTING_SOURCE_CONSOLE");
  EXPECT_TRUE(contains(shell.output_of(tune({"show"})), "the file has 128"));
  EXPECT_TRUE(contains(shell.output_of(tune({"show", "--toml"})), "batch_bytes = \"1 MiB\"\n"));
  EXPECT_TRUE(contains(shell.output_of(tune({"history"})), "operator"));

  shell.output_of(tune({"undo", "1"}));
  EXPECT_EQ(shown("engine.batch_items"), "128 SETTING_SOURCE_FILE");
  shell.output_of(tune({"reset", "all"}));
  EXPECT_EQ(shown("engine.workers"), "0 SETTING_SOURCE_DEFAULT");
}

TEST_F(CliTune, NamesWhatIsWrong) {
  shell.write("taken.toml", "mine");
  const std::vector<std::pair<Words, std::string>> cases{
      {{"set", "workers=2", "batch_items=0"}, "from 1 to 16384"},
      {{"set", "workers"}, "not like workers=8"},
      {{"set", "workers=-1"}, "a whole number"},
      {{"set", "workers=1KiB"}, "a whole number"},
      {{"set", "batch_bytes=1MB"}, "8MiB"},
      {{"set", "wrokers=1"}, "engine.workers"},
      {{"set", "workers=1", "workers=2"}, "twice"},
      {{"reset", "nothing"}, "not a live setting"},
      {{"undo"}, "no change to undo"},
      {{"--size", "1KiB:x"}, "--size"},
      {{"--size", "4MiB"}, "limits.max_body_bytes"},
      {{"--custody", "mine"}, "--custody"},
      {{"--duration", "2h"}, "--duration"},
      {{"--out", "taken.toml"}, "exists already"},
  };
  for (const auto& [words, cause] : cases)
    EXPECT_TRUE(failed_saying(shell.run(tune(words)), cause));
  EXPECT_EQ(shown("engine.workers"), "0 SETTING_SOURCE_DEFAULT");
}

TEST_F(CliTune, PrefersTheDataFolderOnTheCommandLineToTheFiles) {
  shell.write("other.toml", "[server]\ndata = \"" + gateway.data_dir().string() + "\"\n");
  EXPECT_TRUE(failed_saying(shell.run({"tune", "--config", "other.toml", "--data", "smgate-data"}),
                            "There is no folder smgate-data"));
}

TEST_F(CliTune, ReportsExportsAndAppliesWhatItOffers) {
  shell.output_of(tune({"set", "batch_items=1"}));
  const json report = json::parse(
      shell.output_of(tune({"--duration", "1s", "--p99", "60000", "--size", "100:3,2KiB",
                            "--custody", "0.5", "--apply", "--out", "best.toml", "--json"})));
  EXPECT_EQ(report["state"], "STATE_DONE");
  EXPECT_EQ(report["mix"]["sizes"][1]["share"], 0.25);
  EXPECT_EQ(report["mix"]["gateway_custody_share"], 0.5);

  // Whether there is an offer depends on the machine. Either way the file has what is in force.
  const std::string exported = shell.read("best.toml");
  EXPECT_TRUE(exported.ends_with(shell.output_of(tune({"show", "--toml"}))));
  shell.output_of(tune({"reset", "all"}));
  EXPECT_EQ(gateway.terminate(), 0);
  gateway.restart(exported);
  EXPECT_TRUE(exported.ends_with(shell.output_of(tune({"show", "--toml"}))));
}

TEST_F(CliTune, StopsForCtrlCOrCancelAndLeavesNoScratchEvenAfterACrash) {
  Job interrupted = start_long_tune();
  EXPECT_TRUE(failed_saying(shell.run(tune({})), "running already"));
  interrupted.process().signal(SIGINT);
  EXPECT_EQ(interrupted.finish().status, 128 + SIGINT);
  EXPECT_FALSE(std::filesystem::exists(scratch()));

  Job cancelled = start_long_tune();
  EXPECT_EQ(shell.output_of(tune({"cancel"})), "The auto-tune has stopped.\n");
  EXPECT_TRUE(failed_saying(cancelled.finish(), "cancelled"));

  Job orphaned = start_long_tune();
  gateway.kill();
  EXPECT_NE(orphaned.finish().status, 0);
  EXPECT_TRUE(std::filesystem::exists(scratch()));
  gateway.restart();
  EXPECT_FALSE(std::filesystem::exists(scratch()));
}

TEST(CliTuneAlone, MeasuresATemporaryGatewayAndLeavesNothing) {
  Shell shell;
  EXPECT_TRUE(failed_saying(shell.run({"tune", "--apply"}), "--apply needs one"));
  EXPECT_TRUE(failed_saying(shell.run({"tune", "--data", "mistyped"}), "no folder mistyped"));

  shell.write("smgate.toml", "[engine]\nkey_table_bytes = \"5 MiB\"\ngpu = \"off\"\n");
  const Ran ran = shell.run({"tune", "--config", "smgate.toml", "--duration", "1s", "--p99",
                             "0.001", "--out", "best.toml"});
  EXPECT_EQ(ran.status, 0) << ran.err;
  EXPECT_TRUE(contains(ran.err, "No gateway is running"));
  EXPECT_TRUE(contains(ran.out, "Nothing meets the budget"));
  EXPECT_TRUE(contains(shell.read("best.toml"), "key_table_bytes = \"5 MiB\""));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(shell.folder()), {}), 2);
}

}  // namespace
}  // namespace smgate::test
