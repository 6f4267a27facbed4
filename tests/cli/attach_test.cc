// `send --attach`, and what `recv` does with attachments.

#include <fstream>

#include "base/encoding.h"
#include "base/random.h"
#include "sdk/cpp/device.h"
#include "tests/cli/terminals.h"
#include "tests/support/results.h"

namespace smgate::test {
namespace {

namespace fs = std::filesystem;

using CliAttach = TwoTerminals;

TEST_F(CliAttach, FilesComeWithTheirMessageAndOverwriteNothing) {
  const Bytes content = random_bytes(200'000);
  write("报告.pdf", content);
  EXPECT_TRUE(failed_saying(send({"--attach", "报告.pdf", "--attach", "missing"}), "missing"));
  EXPECT_TRUE(failed_saying(run({"send", "--as", "alice", "--to", "zoe", "--attach", "missing"}),
                            "UNKNOWN_USER"));
  EXPECT_EQ(send({"--attach", "报告.pdf", "--attach", "报告.pdf", "see", "these"}).status, 0);
  const std::string shown = output_of({"recv", "--as", "bob", "--once"});
  EXPECT_TRUE(
      contains(shown, "see these\n  attachment (200,000 bytes, saved as received/报告.pdf)"));
  EXPECT_EQ(read("received/报告.pdf"), content);
  EXPECT_EQ(read("received/2-报告.pdf"), content);
}

TEST_F(CliAttach, ANameCannotChooseAPathOrDriveTheTerminal) {
  write("file", "content");
  sdk::Device alice = must(sdk::Device::load(folder() / "alice"));
  v1::Attachment attachment = must(alice.attachments().upload(folder() / "file"));
  for (const std::string& name : Words{"../out",
                                       folder() / "out",
                                       "..",
                                       ".profile",
                                       "a\\b",
                                       "-rf",
                                       "\033[2J",
                                       "a\nb",
                                       {"a\0b", 3},
                                       "",
                                       std::string(1000, 'x')}) {
    attachment.set_name(name);
    must(alice.send({.to = "bob", .body = to_hex(name), .attachments = {attachment}}));
    const json got = json::parse(output_of({"recv", "--as", "bob", "--once", "--json"}));
    const std::string path = "received/" + to_hex(attachment.id());
    EXPECT_EQ(got["attachments"][0]["file"], path) << name;
    EXPECT_EQ(read(path), "content");
    fs::remove(folder() / path);
  }
}

TEST_F(CliAttach, OneThatFailsItsChecksIsReportedAndBlocksNothing) {
  write("file", "content");
  sdk::Device alice = must(sdk::Device::load(folder() / "alice"));
  v1::Attachment attachment = must(alice.attachments().upload(folder() / "file"));
  attachment.mutable_key()->front() ^= 1;
  must(alice.send({.to = "bob", .body = "one", .attachments = {attachment}}));
  must(alice.send({"bob", "two"}));
  const Ran ran = run({"recv", "--as", "bob", "--once", "--raw"});
  EXPECT_TRUE(failed_saying(ran, "BAD_CHUNK"));
  EXPECT_EQ(ran.out, "onetwo");
  EXPECT_TRUE(fs::is_empty(folder() / "received"));
}

// Under ASan the figure would be that of its shadow memory and its quarantine.
#ifndef __SANITIZE_ADDRESS__

/// Waits for a command to succeed, and gives the most memory that it held, as last seen.
uint64_t peak_memory_of(Job job) {
  uint64_t kib = 0;
  while (!job.process().wait(std::chrono::milliseconds(5))) {
    std::ifstream status("/proc/" + std::to_string(job.process().pid()) + "/status");
    for (std::string word; status >> word;) {
      if (word == "VmHWM:") status >> kib;
    }
  }
  const Ran ran = job.finish();
  EXPECT_EQ(ran.status, 0) << ran.err;
  EXPECT_GT(kib, 0);
  return kib << 10;
}

TEST_F(CliAttach, AProcessThatMoves256MiBHoldsUnder64) {
  constexpr uint64_t kSize = uint64_t{256} << 20;
  constexpr uint64_t kMost = uint64_t{64} << 20;
  write("film", random_bytes(100'000));
  fs::resize_file(folder() / "film", kSize);
  EXPECT_LT(peak_memory_of(start({"send", "--as", "alice", "--to", "bob", "--attach", "film"})),
            kMost);
  EXPECT_LT(peak_memory_of(start({"recv", "--as", "bob", "--once"})), kMost);
  const std::string digests = output_of({"sm3", "film", "received/film"});
  EXPECT_TRUE(contains(digests, digests.substr(0, 64) + "  received/film"));
}

#endif

}  // namespace
}  // namespace smgate::test
