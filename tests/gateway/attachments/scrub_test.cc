#include "gateway/scrub/scrub.h"

#include <thread>

#include "base/file.h"
#include "tests/gateway/attachments/fixture.h"

namespace smgate::test {
namespace {

using namespace std::literals;
using gateway::kMiB;

class Scrub : public AttachmentRig {
 protected:
  /// Steps until every tenant rests, and returns the bytes read.
  uint64_t scrub() {
    uint64_t bytes = 0;
    while (const uint64_t read = core->scrub().step()) bytes += read;
    return bytes;
  }

  /// Flips a bit of stored mail above RocksDB's checksums, as bad memory would have.
  void damage_mail(const Bytes& part) {
    core.reset();
    edit_in_store(scratch.path(), "log", [&](Bytes& bundle) {
      if (const size_t at = bundle.find(part); at != Bytes::npos) bundle[at] ^= 1;
    });
    restart();
  }

  v1::Envelope sent_to_bo(const Bytes& text) {
    const v1::Submission submission = seal(ann, "bo", text);
    EXPECT_EQ(outcome(session(ann), submission), "accepted");
    return submission.envelope();
  }

  gateway::Tally::Counts all_faults() { return services().context.counters.faults.counts(); }
};

TEST_F(Scrub, ReadsASoundStoreOnceAndThenRests) {
  add_phone("bo", "desk");
  add_phone("bo", "tablet");
  sent_to_bo(Bytes(3 * kMiB, 'x'));
  sent_to_bo("short");
  upload(ann, 40);
  const SealedFile unfinished = make_file(9);
  must(begin(session(ann), ann, unfinished));
  must(put(session(ann), chunks_of(ann, unfinished, 0, 8)));
  must(begin(session(ann), ann, make_file(1)));

  const uint64_t bytes = scrub();
  EXPECT_GT(bytes, 6 * kMiB);
  EXPECT_LT(bytes, 6 * kMiB + 20'000);
  clock_offset = gateway::Scrub::kRest - 1min;
  EXPECT_EQ(scrub(), 0U);
  clock_offset = gateway::Scrub::kRest;
  EXPECT_EQ(scrub(), bytes);
  EXPECT_TRUE(all_faults().empty());
}

TEST_F(Scrub, FindsADamagedBodyAndADamagedCapsuleAndDeletesNothing) {
  add_phone("bo", "desk");
  const v1::Envelope first = sent_to_bo("first");
  sent_to_bo("second");
  const v1::Envelope third = sent_to_bo("third");
  damage_mail(first.body());
  scrub();
  EXPECT_EQ(faults("damaged_mail"), 1U);
  damage_mail(third.capsules(1).ciphertext());
  scrub();
  EXPECT_EQ(faults("damaged_mail"), 2U);
  EXPECT_EQ(waiting(backend()).size(), 6U);
}

TEST_F(Scrub, FindsMailThatRottedInATableAndGoesOnPastIt) {
  const Bytes body = sent_to_bo(Bytes(100'000, 'x')).body();
  upload(ann, 1);
  restart();
  for (const auto& table : stored_files(".sst")) {
    const size_t at = must(read_file(table)).find(body);
    if (at != Bytes::npos) flip_byte(table, static_cast<std::streamoff>(at));
  }
  flip_byte(stored_files().at(0), 0);
  scrub();
  EXPECT_EQ(all_faults(), (gateway::Tally::Counts{{"damaged_attachment", 1}, {"damaged_mail", 1}}));
}

TEST_F(Scrub, FindsADamagedChunkAndAMissingFile) {
  upload(ann, 40);
  const std::filesystem::path large = stored_files().at(0);
  flip_byte(large, static_cast<std::streamoff>(std::filesystem::file_size(large) - 1));
  upload(ann, 1);
  for (const auto& file : stored_files()) {
    if (file != large) std::filesystem::remove(file);
  }
  scrub();
  EXPECT_EQ(faults("damaged_attachment"), 2U);
  EXPECT_EQ(stored_files(), std::vector{large});
}

TEST_F(Scrub, ASmallTenantDoesNotWaitForALargeOne) {
  add_tenant("small");
  upload(add_phone("cy", "phone", "small"), 1);
  flip_byte(stored_files().at(0), 0);
  upload(ann, 170);
  const uint64_t first_batch = core->scrub().step();
  EXPECT_GE(first_batch, gateway::Scrub::kBatchBytes);
  EXPECT_EQ(faults("damaged_attachment"), 1U);
  EXPECT_GT(scrub(), 2 * kMiB);
}

TEST_F(Scrub, RunsOnlyAtItsRateAndStopsWhileItWaits) {
  upload(ann, 170);
  const std::filesystem::path file = stored_files().at(0);
  flip_byte(file, 0);
  flip_byte(file, static_cast<std::streamoff>(10 * kMiB));

  config.store.scrub_bytes_per_second = 0;
  restart();
  core->scrub().run({});
  EXPECT_EQ(faults("damaged_attachment"), 0U);

  config.store.scrub_bytes_per_second = 1;
  restart();
  {
    const std::jthread scrubber([this](const std::stop_token& stop) { core->scrub().run(stop); });
    ASSERT_TRUE(eventually([&] { return faults("damaged_attachment") > 0; }));
    std::this_thread::sleep_for(50ms);
  }
  EXPECT_EQ(faults("damaged_attachment"), 1U);
  scrub();
  EXPECT_EQ(faults("damaged_attachment"), 2U);
}

}  // namespace
}  // namespace smgate::test
