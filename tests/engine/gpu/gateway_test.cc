// A real gateway whose integrity checks run on the host test runtime.

#include "smgate/v1/tuning.pb.h"
#include "tests/engine/gpu/fixture.h"
#include "tests/sdk/fixture.h"

namespace smgate::test {
namespace {

class GpuGateway : public testing::Test {
 protected:
  explicit GpuGateway(int timeout = 60)
      : acme(config_with("gpu_min_batch_bytes = 1\ngpu_timeout = " + std::to_string(timeout))) {}

  std::string config_with(const std::string& settings) const {
    return "[engine]\ngpu_plugins = \"" + runtime.folder().string() + "\"\n" + settings;
  }

  v1::GetStatsResponse stats() const { return must(acme.gateway.admin().stats()); }
  bool is_resting() const { return mentions(stats().engine_description(), "is resting"); }

  /// Sound mail arrives, and damaged mail is refused for the right reason.
  void expect_right_admission() {
    const auto messages = numbered("bob", 20);
    send_all(acme.alice, messages);
    v1::Envelope envelope = seal(acme.alice, {"bob", "damaged"});
    envelope.mutable_capsules(0)->mutable_ciphertext()->back() ^= 1;
    EXPECT_TRUE(failed_with(submit(acme.alice.connection(), envelope), reason::kBadCheck));
    envelope.mutable_body()->front() ^= 1;
    EXPECT_TRUE(failed_with(submit(acme.alice.connection(), envelope), reason::kBadDigest));
    EXPECT_EQ(collect(acme.bob).bodies(), bodies_of(messages));
  }

  const HostRuntime runtime;
  Acme acme;
};

TEST_F(GpuGateway, ChecksEnvelopesOnTheDevicesAndSaysWhichTheyAre) {
  EXPECT_TRUE(mentions(acme.gateway.log(), "host:0 (host test runtime, not a GPU)"));
  expect_right_admission();
  EXPECT_TRUE(mentions(stats().engine_description(), "host:1 (host test runtime, not a GPU)"));
  EXPECT_FALSE(mentions(stats().engine_description(), "has checked 0 "));
  EXPECT_TRUE(stats().faults().empty());
}

TEST_F(GpuGateway, TakesGpuSettingsLiveAndAfterARestart) {
  const auto set = [&](const std::string& key, uint64_t value) {
    v1::ChangeSettingsRequest request;
    (*request.mutable_set())[key] = value;
    return acme.gateway.admin().call<v1::ChangeSettingsResponse>(request, std::chrono::minutes(1));
  };
  // Of the hash kernel, which is the second of each slice. Zero if nothing was launched.
  const auto block_threads = [&] {
    runtime.record_launches();
    expect_right_admission();
    const auto launches = runtime.launches();
    return launches.empty() ? 0 : launches.at(1).second;
  };
  must(set("engine.gpu_block_threads", 192));
  EXPECT_EQ(block_threads(), 192);
  EXPECT_EQ(acme.gateway.terminate(), 0);
  acme.gateway.restart();
  EXPECT_EQ(block_threads(), 192);
  must(set("engine.gpu_min_batch_bytes", 1 << 30));
  EXPECT_EQ(block_threads(), 0);

  runtime.inject("no_memory");
  EXPECT_TRUE(failed_with(set("engine.gpu_streams", 16), reason::kCannotApply));
  expect_right_admission();
}

TEST_F(GpuGateway, CopiesCiphertextToADeviceAndNoPlaintextOrKey) {
  runtime.record_copies();
  const std::string text = "only for the two of us to read";
  const v1::Envelope envelope = seal(acme.alice, {"bob", text});
  must(submit(acme.alice.connection(), envelope));

  // The gateway itself seals and opens for devices in its custody.
  acme.gateway.add_held_device("acme", {"bot", "main"});
  must(acme.alice.send({"bot", text}));
  const sdk::Backend backend(acme.gateway.add_backend("acme"));
  must(backend.send({"bot", "main"}, {"bob", text}));
  Collected opened;
  must(backend.receive({{"bot", "main"}}, opened.handlers(), {.caught_up = true}));
  EXPECT_EQ(opened.bodies(), Bodies{text});

  const Bytes copied = runtime.copied();
  EXPECT_NE(copied.find(envelope.body()), Bytes::npos);
  EXPECT_EQ(copied.find(text), Bytes::npos);
  // The label that comes before a message's key, where the gateway hashes that.
  EXPECT_EQ(copied.find("smgate/v1/key"), Bytes::npos);
}

TEST_F(GpuGateway, ChecksUploadsAndScrubsOnTheDevices) {
  const ScratchDir scratch;
  const std::filesystem::path file = scratch.path() / "file";
  must(write_private_file(file, Bytes(70'000, 'x'), IfExists::kFail));
  runtime.record_copies();
  must(acme.alice.attachments().upload(file));
  const std::filesystem::path stored =
      *std::filesystem::directory_iterator(acme.gateway.data_dir() / "store" / "attachments");
  Bytes chunks = must(read_file(stored));
  EXPECT_NE(runtime.copied().find(chunks.substr(0, 1000)), Bytes::npos);

  acme.gateway.kill();
  chunks.front() ^= 1;
  must(write_private_file(stored, chunks, IfExists::kReplace));
  acme.gateway.restart();
  ASSERT_TRUE(eventually([&] { return stats().faults().contains("damaged_attachment"); }));
  EXPECT_NE(runtime.copied().find(chunks.substr(0, 1000)), Bytes::npos);
  EXPECT_TRUE(mentions(acme.gateway.log(), "is damaged in the store: chunk 0"));
  EXPECT_EQ(stats().faults().size(), 1U);
}

class GpuGatewayFault : public GpuGateway,
                        public testing::WithParamInterface<std::pair<const char*, const char*>> {
 protected:
  GpuGatewayFault() : GpuGateway(std::string_view(GetParam().first) == "hang" ? 1 : 60) {}
};

TEST_P(GpuGatewayFault, LosesNothingAndIsLoggedCountedAndRetried) {
  const auto [fault, counter] = GetParam();
  runtime.inject(fault);
  expect_right_admission();
  const uint64_t faults = stats().faults().at(counter);
  EXPECT_GE(faults, 2) << "one for each device";
  EXPECT_TRUE(mentions(acme.gateway.log(), "The CPU is redoing a batch"));
  EXPECT_TRUE(is_resting());

  runtime.heal();
  ASSERT_TRUE(eventually([&] { return !is_resting(); }));
  expect_right_admission();
  EXPECT_EQ(stats().faults().at(counter), faults);
  EXPECT_FALSE(mentions(stats().engine_description(), "has checked 0 "));
}

INSTANTIATE_TEST_SUITE_P(, GpuGatewayFault,
                         testing::Values(std::pair("crash", "gpu_failed"),
                                         std::pair("hang", "gpu_timed_out"),
                                         std::pair("say_no", "gpu_wrong"),
                                         std::pair("say_yes", "gpu_wrong")),
                         [](const auto& fault) { return std::string(fault.param.first); });

TEST_F(GpuGateway, StartsWithNoDriverUnlessAGpuIsRequired) {
  runtime.inject("no_driver");
  acme.gateway.kill();
  acme.gateway.restart();
  EXPECT_TRUE(
      mentions(acme.gateway.log(), "run on the CPU: host: no device with a working driver"));
  expect_right_admission();

  acme.gateway.kill();
  EXPECT_ANY_THROW(acme.gateway.restart(config_with("gpu = \"required\"")));
  EXPECT_TRUE(mentions(acme.gateway.log(), "A GPU is required, and none can be used"));
}

}  // namespace
}  // namespace smgate::test
