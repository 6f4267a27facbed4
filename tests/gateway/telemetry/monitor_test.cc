#include <gmock/gmock.h>

#include <regex>

#include "base/file.h"
#include "smgate/v1/monitor.pb.h"
#include "tests/gateway/rig.h"
#include "tests/support/vectors.h"

namespace smgate::test {
namespace {

using namespace std::literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Monitoring : public Rig {
 protected:
  /// Takes a sample at once, and gives the status with it.
  v1::GetStatusResponse sampled_status() {
    core->monitor().sample(instant_now() + 2s);
    return must(core->monitor().get_status({}));
  }

  /// Each response is counted as sent before a later request is answered.
  static void wait_for_strand(SubscribeCall& reader, const v1::Delivery& delivery) {
    reader.send(ack_of(delivery.position()));
    while (reader.receive().acks_settled() == 0) continue;
  }
};

TEST_F(Monitoring, AMessageToGatewayCustodyIsTimedAtEveryStage) {
  add_held_device("bot");
  SubscribeCall reader = subscribe(backend({"bot"}));
  while (!reader.receive().caught_up()) continue;
  send(ann, "bot", Bytes(1000, 'x'));
  wait_for_strand(reader, receive(reader, 1).front());

  const v1::GetStatusResponse status = sampled_status();
  std::vector<v1::Stage> stages;
  for (const v1::StageTime& time : status.recent().stages()) stages.push_back(time.stage());
  EXPECT_THAT(stages, ElementsAre(v1::STAGE_QUEUED, v1::STAGE_HASHING, v1::STAGE_VERIFYING,
                                  v1::STAGE_SEALING, v1::STAGE_COMMITTING, v1::STAGE_DECAPSULATING,
                                  v1::STAGE_DELIVERING));
  for (const int engine_stage : {1, 2, 3, 5}) {
    EXPECT_GT(status.recent().stages(engine_stage).workers(), 0) << engine_stage;
  }
  EXPECT_TRUE(status.recent().has_acceptance());
  EXPECT_TRUE(status.recent().has_delivery());
  EXPECT_GT(status.recent().lane_fill(), 0);
  EXPECT_GT(status.recent().cpu_bytes_per_second(), 0);
  EXPECT_EQ(status.gpu_idle_reason(), v1::GPU_IDLE_REASON_OFF);
  EXPECT_DOUBLE_EQ(status.mix().gateway_custody_share(), 1);
}

TEST_F(Monitoring, TheMixAndTheBacklogAreThoseOfWhatWasAccepted) {
  add_phone("bo", "tablet");
  for (const size_t size : {100U, 100U, 100U, 5000U}) send(ann, "bo", Bytes(size, 'x'));
  v1::Submission tampered = seal(ann, "bo", "hello");
  tampered.mutable_envelope()->mutable_body()->front() ^= 1;
  EXPECT_EQ(outcome(backend(), tampered), "BAD_DIGEST");

  const v1::GetStatusResponse status = sampled_status();
  ASSERT_EQ(status.mix().sizes_size(), 2);
  EXPECT_EQ(status.mix().sizes(0).bytes(), 100 + engine::kGcmTagSize);
  EXPECT_DOUBLE_EQ(status.mix().sizes(0).share(), 0.75);
  EXPECT_DOUBLE_EQ(status.mix().fan_out(), 2);
  EXPECT_EQ(status.recent().backlog(), 8);
  EXPECT_EQ(status.refused_last_hour().at("BAD_DIGEST"), 1);
  EXPECT_FALSE(status.recent().has_delivery());
}

TEST_F(Monitoring, MetricsCountMailAndNameNoTenantOrUser) {
  send(ann, "bo", "hello");
  const std::string text = core->monitor().prometheus();
  EXPECT_THAT(text, HasSubstr("\nsmgate_accepted_total 1\n"));
  EXPECT_THAT(text, HasSubstr("\nsmgate_acceptance_seconds_bucket{le=\"+Inf\"} 1\n"));
  EXPECT_THAT(text, HasSubstr("\nsmgate_backlog 1\n"));
  for (const char* name : {"acme", "\"ann", "\"bo"}) EXPECT_THAT(text, Not(HasSubstr(name)));
}

TEST_F(Monitoring, ADrainingGatewayIsNotReady) {
  EXPECT_TRUE(core->monitor().readiness());
  core->drain();
  EXPECT_TRUE(core->monitor().readiness().error().is(reason::kShuttingDown));
}

std::set<std::string> matches_in(const std::string& file, const char* pattern) {
  const Bytes text = must(read_file(source_dir() / file));
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

TEST_F(Monitoring, EveryAlertUsesMetricsThatExistAndIsInTheManual) {
  const std::string text = core->monitor().prometheus();
  const std::set<std::string> metrics = matches_in("configs/alerts.yml", R"((smgate_\w+))");
  ASSERT_FALSE(metrics.empty());
  for (const std::string& metric : metrics) EXPECT_THAT(text, HasSubstr(metric));
  EXPECT_EQ(matches_in("configs/alerts.yml", R"(alert: (\w+))"),
            matches_in("docs/operations.md", R"(\| `(Smgate\w+)`)"));
}

}  // namespace
}  // namespace smgate::test
