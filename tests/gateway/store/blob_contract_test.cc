// What every store must do with blobs.

#include <thread>

#include "tests/gateway/store/contract.h"

namespace smgate::gateway {
namespace {

using namespace std::literals;
using test::failed_with;
using test::succeeded;

TEST_P(BlobContract, KeepsWhatWasAppendedThroughAPowerCut) {
  const Blob blob = must(begin_blob(1, 10));
  EXPECT_EQ(must(append(blob, 0, "abcd")), 4U);
  restart();
  const Blob resumed = must(begin_blob(1, 10));
  EXPECT_EQ(resumed.stored, 4U);
  EXPECT_EQ(resumed.cover, blob.cover);
  EXPECT_EQ(must(append(resumed, 4, "efghij")), 10U);
  restart();
  EXPECT_EQ(content(1, kAnn), "abcdefghij");
  EXPECT_EQ(must(store->blobs().read(kTenant, must(find(1, kAnn)), 3, 4, true)), "defg");
  EXPECT_TRUE(failed_with(find(1, kAnn, kOtherTenant), reason::kUnknownAttachment));
}

TEST_P(BlobContract, TakesRepeatedBytesOnlyIfTheyAreTheSameAndLeavesNoGap) {
  const Blob blob = must(begin_blob(1, 10));
  must(append(blob, 0, "abcd"));
  EXPECT_TRUE(failed_with(append(blob, 5, "f"), reason::kBadChunk));
  EXPECT_TRUE(failed_with(append(blob, 2, "cXef"), reason::kBadChunk));
  EXPECT_EQ(must(append(blob, 0, "ab")), 4U);
  EXPECT_EQ(must(append(blob, 2, "cdef")), 6U);
  EXPECT_EQ(content(1, kAnn), "abcdef");
}

TEST_P(BlobContract, OfRacingAppendsOneWinsWhole) {
  const Blob blob = must(begin_blob(1, 100'000));
  std::atomic<int> winners = 0;
  std::atomic<char> winner = 0;
  {
    std::vector<std::jthread> racers;
    for (const char fill : "abcd"sv) {
      racers.emplace_back([&, fill] {
        if (!append(blob, 0, Bytes(100'000, fill))) return;
        ++winners;
        winner = fill;
      });
    }
  }
  EXPECT_EQ(winners, 1);
  EXPECT_TRUE(content(1, kAnn) == Bytes(100'000, winner));
}

TEST_P(BlobContract, AnIdBelongsToOneUploaderAndOneSize) {
  must(begin_blob(1, 10));
  EXPECT_TRUE(failed_with(begin_blob(1, 11), reason::kIdReused));
  EXPECT_TRUE(failed_with(begin_blob(1, 10, kBo), reason::kIdReused));
}

TEST_P(BlobContract, BlobsAndMailShareTheQuota) {
  quota.stored_bytes = 100'000;
  must(begin_blob(1, 40'000));
  restart();
  EXPECT_EQ(submit(letter(1, Bytes(60'000, 'x'), {kBo}, kNow + 48h)).kind, Verdict::kOverQuota);
  EXPECT_TRUE(succeeded(begin_blob(1, 40'000)));

  now += 24h;
  EXPECT_EQ(sweep_blobs(), 1U);
  EXPECT_EQ(submit(letter(1, Bytes(60'000, 'x'), {kBo}, kNow + 48h)).kind, Verdict::kStored);
  EXPECT_TRUE(failed_with(begin_blob(2, 40'000), reason::kQuotaExceeded));
  EXPECT_TRUE(succeeded(begin_blob(2, 30'000)));
}

TEST_P(BlobContract, BlobsThatNoLetterNamesLeaveHalfOfTheQuotaToMail) {
  quota.stored_bytes = 100'000;
  put_blob(1, Bytes(30'000, 'x'));
  restart();
  EXPECT_TRUE(failed_with(begin_blob(2, 20'000, kBo), reason::kQuotaExceeded));
  EXPECT_EQ(submit(naming({1}, kAnn, letter(1, "a", {kBo}))).kind, Verdict::kStored);
  EXPECT_TRUE(succeeded(begin_blob(2, 20'000, kBo)));
}

TEST_P(BlobContract, BoundsEachUploadersUnfinishedBlobs) {
  max_unfinished = 2;
  const Blob first = must(begin_blob(1, 1));
  must(begin_blob(2, 1));
  restart();
  EXPECT_TRUE(failed_with(begin_blob(3, 1), reason::kQuotaExceeded));
  EXPECT_TRUE(succeeded(begin_blob(4, 1, kBo)));
  must(append(first, 0, "x"));
  EXPECT_TRUE(succeeded(begin_blob(3, 1)));
}

TEST_P(BlobContract, ALetterLetsItsMailboxesReadAndForward) {
  put_blob(1, "file");
  EXPECT_EQ(content(1, kBo), unknown);
  EXPECT_EQ(submit(naming({1}, kBo, letter(1, "stolen", {kCy}))).kind, Verdict::kUnknownBlob);
  EXPECT_EQ(submit(naming({1, 1}, kAnn, letter(2, "sent", {kBo}))).kind, Verdict::kStored);
  restart();
  EXPECT_EQ(content(1, kBo), "file");
  EXPECT_EQ(content(1, kCy), unknown);
  EXPECT_EQ(submit(naming({1}, kBo, letter(3, "forwarded", {kCy, kAnn}))).kind, Verdict::kStored);
  restart();
  EXPECT_EQ(content(1, kBo), "file");
  EXPECT_EQ(content(1, kCy), "file");
}

TEST_P(BlobContract, ALetterThatIsNotStoredSharesNothing) {
  put_blob(1, "file");
  must(begin_blob(2, 10));
  EXPECT_EQ(submit(naming({1, 2}, kAnn, letter(1, "a", {kBo}))).kind, Verdict::kUnfinishedBlob);
  EXPECT_EQ(submit(naming({1, 3}, kAnn, letter(1, "a", {kBo}))).kind, Verdict::kUnknownBlob);
  quota.stored_bytes = 0;
  EXPECT_EQ(submit(naming({1}, kAnn, letter(1, "a", {kBo}))).kind, Verdict::kOverQuota);
  restart();
  EXPECT_EQ(bodies(kBo), Texts{});
  EXPECT_EQ(content(1, kBo), unknown);
}

TEST_P(BlobContract, ADuplicateGetsItsFirstResultAfterItsBlobHasGone) {
  put_blob(1, "file");
  const Submission sent = naming({1}, kAnn, letter(1, "a", {kBo}));
  submit(sent);
  now += 1h;
  EXPECT_EQ(sweep_blobs(), 1U);
  EXPECT_EQ(submit(sent).kind, Verdict::kDuplicate);
}

TEST_P(BlobContract, NewBytesPutOffExpiryAndRepeatedOnesDoNot) {
  const Blob blob = must(begin_blob(1, 10));
  now += 10h;
  must(append(blob, 0, "abcd"));
  now += 23h;
  must(append(blob, 0, "abcd"));
  EXPECT_EQ(sweep_blobs(), 0U);
  now += 1h;
  EXPECT_EQ(content(1, kAnn), unknown);
  EXPECT_EQ(sweep_blobs(), 1U);
  restart();

  EXPECT_EQ(must(begin_blob(1, 10)).stored, 0U);
  EXPECT_TRUE(failed_with(append(blob, 0, "late"), reason::kUnknownAttachment));
  EXPECT_TRUE(
      failed_with(store->blobs().read(kTenant, blob, 0, 4, false), reason::kUnknownAttachment));
}

TEST_P(BlobContract, BeginningAgainSavesABlobThatHasExpiredButIsNotSwept) {
  put_blob(1, "file");
  now += 25h;
  EXPECT_EQ(submit(naming({1}, kAnn, letter(1, "a", {kBo}, now + 1h))).kind, Verdict::kUnknownBlob);
  EXPECT_TRUE(must(begin_blob(1, 4)).whole());
  EXPECT_EQ(sweep_blobs(), 0U);
  EXPECT_EQ(content(1, kAnn), "file");
}

TEST_P(BlobContract, ANamedBlobLastsUntilItsLatestLetterExpiresAcknowledgedOrNot) {
  put_blob(1, "file");
  acknowledge(submit(naming({1}, kAnn, letter(1, "long", {kBo}, kNow + 72h))).first_sequence);
  submit(naming({1}, kAnn, letter(2, "short", {kCy}, kNow + 2h)));
  restart();
  now += 72h - 1ms;
  EXPECT_EQ(sweep_blobs(), 0U);
  EXPECT_EQ(content(1, kBo), "file");
  now += 1ms;
  EXPECT_EQ(sweep_blobs(), 1U);
  restart();
  EXPECT_TRUE(must(store->blobs().list(kTenant, {}, 10)).empty());
}

TEST_P(BlobContract, AnArchivesCopyHoldsABlobUntilADayAfterItIsAcknowledged) {
  put_blob(1, "file");
  quota.mailbox_depth = 1;
  submit(letter(1, "fills the mailbox", {kAnn}));
  Submission sent = naming({1}, kAnn, letter(2, "a", {kAnn, kBo, kCy}));
  Letter archived = *sent.letter;
  archived.copies[2].archive = true;
  sent.letter = std::make_shared<Letter>(archived);
  const Sequence first = submit(sent).first_sequence;
  acknowledge(first);

  now += 1000h;
  restart();
  EXPECT_EQ(sweep_blobs(), 0U);
  EXPECT_EQ(content(1, kCy), "file");
  acknowledge(first + 1);
  EXPECT_EQ(sweep_blobs(), 0U);
  now += 23h;
  restart();
  EXPECT_EQ(sweep_blobs(), 0U);
  EXPECT_EQ(content(1, kCy), "file");
  now += 1h;
  EXPECT_EQ(sweep_blobs(), 1U);
}

TEST_P(BlobContract, AnUploaderThatIsGoneLeavesOnlyWhatLettersName) {
  put_blob(1, "named");
  put_blob(2, "not named");
  must(begin_blob(3, 10, kBo));
  submit(naming({1}, kAnn, letter(1, "a", {kBo})));
  EXPECT_EQ(sweep_blobs(kAnn), 1U);
  EXPECT_EQ(content(1, kBo), "named");
  EXPECT_EQ(content(2, kAnn), unknown);
  EXPECT_TRUE(succeeded(find(3, kBo)));
}

TEST_P(BlobContract, ListsInPagesAndSweepsMoreThanOneRoundsWorth) {
  max_unfinished = 1500;
  {
    // Together, since a store with replicas takes milliseconds for each.
    std::vector<std::jthread> uploaders;
    for (uint64_t first = 1; first <= 30; ++first) {
      uploaders.emplace_back([&, first] {
        for (uint64_t id = first; id <= 1500; id += 30) EXPECT_TRUE(succeeded(begin_blob(id, 1)));
      });
    }
  }
  const std::vector<Blob> page = must(store->blobs().list(kTenant, blob_id(7), 2));
  ASSERT_EQ(page.size(), 2U);
  EXPECT_EQ(page[0].id, blob_id(8));
  EXPECT_EQ(sweep_blobs(), 0U);
  now += 24h;
  EXPECT_EQ(sweep_blobs(), 1500U);
}

}  // namespace
}  // namespace smgate::gateway
