// What every store must do.

#include <latch>
#include <map>
#include <random>
#include <ranges>
#include <thread>

#include "base/reasons.h"
#include "tests/gateway/store/contract.h"

namespace smgate::gateway {
namespace {

using namespace std::literals;
using test::failed_with;

TEST_P(StoreContract, GivesEachMailboxItsOwnCopyWhole) {
  const Submission sent = letter(1, "hello", {kAnn, kBo});
  const Verdict verdict = submit(sent);
  ASSERT_EQ(verdict.kind, Verdict::kStored);
  restart();

  const MailPage page = must(store->mail().read(kTenant, everything(std::vector{kBo})));
  ASSERT_EQ(page.items.size(), 1U);
  const MailItem& item = page.items[0];
  EXPECT_EQ(item.sequence, verdict.first_sequence + 1);
  EXPECT_EQ(item.mailbox, kBo);
  EXPECT_EQ(item.letter->id, sent.letter->id);
  EXPECT_EQ(item.letter->accepted_at, kNow);
  EXPECT_EQ(item.letter->cover, "cover of hello");
  EXPECT_EQ(item.letter->body, "hello");
  EXPECT_EQ(item.letter->copies[item.copy].part, "part 11");
}

TEST_P(StoreContract, ReadsInOrderAPageAtATime) {
  must(commit({letter(1, "a", {kAnn}), letter(2, "b", {kBo}), letter(3, "c", {kCy})}));
  must(commit({letter(4, "d", {kBo}), letter(5, "e", {kAnn})}));
  for (MailQuery query : {everything(), everything(std::vector{kCy, kBo, kAnn})}) {
    query.up_to = store->mail().head(kTenant);
    query.max_items = 2;
    std::vector<Texts> pages;
    for (; query.after != query.up_to;
         query.after = must(store->mail().read(kTenant, query)).scanned_to) {
      pages.push_back(bodies(query));
    }
    EXPECT_EQ(pages, (std::vector<Texts>{{"a", "b"}, {"c", "d"}, {"e"}}));
  }
  MailQuery bounded = everything();
  bounded.max_bytes = 1;
  EXPECT_EQ(bodies(bounded), Texts{"a"});
  EXPECT_EQ(bodies(everything(std::vector<MailboxId>())), Texts{});
}

TEST_P(StoreContract, KeepsTenantsApart) {
  const Verdict ours = submit(letter(1, "ours", {kAnn}));
  EXPECT_EQ(submit(letter(1, "theirs", {kAnn}), kOtherTenant).kind, Verdict::kStored);
  acknowledge(ours.first_sequence);
  EXPECT_EQ(bodies(everything()), Texts{});
  EXPECT_EQ(bodies(everything(), kOtherTenant), Texts{"theirs"});
}

TEST_P(StoreContract, KnowsAnIdWithinABatchAfterItsMailIsGoneAndAfterARestart) {
  const auto first =
      must(commit({letter(1, "a", {kAnn}), letter(1, "a", {kAnn}), letter(1, "x", {kAnn})}));
  EXPECT_EQ(first.submissions[1].kind, Verdict::kDuplicate);
  EXPECT_EQ(first.submissions[2].kind, Verdict::kConflict);
  acknowledge(first.submissions[0].first_sequence);
  restart();
  EXPECT_EQ(submit(letter(1, "a", {kAnn})).kind, Verdict::kDuplicate);
  EXPECT_EQ(submit(letter(1, "x", {kAnn})).kind, Verdict::kConflict);
  EXPECT_EQ(bodies(kAnn), Texts{});
}

TEST_P(StoreContract, AskingAboutAnIdDoesNotUseItUp) {
  EXPECT_EQ(submit(letter(1, "a", {})).kind, Verdict::kNotStored);
  EXPECT_EQ(submit(letter(1, "a", {kAnn})).kind, Verdict::kStored);
  EXPECT_EQ(submit(letter(1, "a", {})).kind, Verdict::kDuplicate);
}

TEST_P(StoreContract, SkipsFullMailboxesAndRemembersWhich) {
  quota.mailbox_depth = 1;
  const auto verdicts = must(commit({letter(1, "a", {kAnn}), letter(2, "b", {kAnn, kBo}),
                                     letter(3, "c", {kAnn, kBo})}))
                            .submissions;
  EXPECT_EQ(verdicts[1].skipped, std::vector{kAnn});
  EXPECT_EQ(verdicts[2].kind, Verdict::kAllFull);
  EXPECT_EQ(submit(letter(2, "b", {kAnn, kBo})).skipped, std::vector{kAnn});
  acknowledge(verdicts[0].first_sequence);
  EXPECT_EQ(submit(letter(3, "c", {kAnn, kBo})).skipped, std::vector{kBo});
  EXPECT_EQ(bodies(everything()), (Texts{"b", "c"}));
}

TEST_P(StoreContract, CountsABodyOnceUntilItsLastCopyGoes) {
  quota.stored_bytes = 15'000;
  const Bytes body(10'000, 'x');
  const Verdict shared = submit(letter(1, body, {kAnn, kBo}));
  ASSERT_EQ(shared.kind, Verdict::kStored);
  acknowledge(shared.first_sequence);
  restart();
  EXPECT_EQ(submit(letter(2, body, {kCy})).kind, Verdict::kOverQuota);
  acknowledge(shared.first_sequence + 1);
  EXPECT_EQ(submit(letter(2, body, {kCy})).kind, Verdict::kStored);
}

TEST_P(StoreContract, StoresAReceiptOnceAndInReservedRoom) {
  quota.mailbox_depth = 1;
  const auto sent = must(commit({letter(1, "a", {kBo}), letter(2, "fills", {kAnn})}));
  quota.stored_bytes = 1;
  const Acknowledgement ack{sent.submissions[0].first_sequence,
                            letter(9, "receipt", {kAnn}).letter};
  const auto twice = must(commit({}, {ack, ack})).receipts;
  EXPECT_EQ(twice[0].kind, Verdict::kStored);
  EXPECT_EQ(twice[1].kind, Verdict::kNotStored);
  EXPECT_EQ(must(commit({}, {ack})).receipts[0].kind, Verdict::kNotStored);
  EXPECT_EQ(bodies(kAnn), (Texts{"fills", "receipt"}));
}

TEST_P(StoreContract, NeverRepeatsAPosition) {
  const uint64_t epoch = store->mail().epoch();
  const Sequence first = submit(letter(1, "a", {kAnn})).first_sequence;
  acknowledge(first);
  restart();
  EXPECT_EQ(store->mail().epoch(), epoch);
  EXPECT_GT(submit(letter(2, "b", {kAnn})).first_sequence, first);
}

TEST_P(StoreContract, HidesExpiredMailAndSweepsItAway) {
  must(commit({letter(1, "brief", {kAnn, kBo}, kNow + 1s), letter(2, "lasting", {kAnn})}));
  MailQuery later = everything();
  later.now = kNow + 1s;
  EXPECT_EQ(bodies(later), Texts{"lasting"});
  EXPECT_EQ(sweep(kNow), 0U);
  EXPECT_EQ(sweep(later.now), 2U);
  restart();
  EXPECT_EQ(bodies(everything()), Texts{"lasting"});
}

TEST_P(StoreContract, AnArchivesCopyNeverExpiresAndIsNeverSkipped) {
  const auto archived = [](uint64_t id, const Bytes& body, const std::vector<MailboxId>& to) {
    Submission submission = letter(id, body, to, kNow + 1s);
    auto changed = std::make_shared<Letter>(*submission.letter);
    changed->copies.push_back({kCy, "", true});
    submission.letter = changed;
    return submission;
  };
  quota.mailbox_depth = 2;
  must(commit({letter(1, "1", {kAnn}), letter(2, "2", {kAnn})}));
  EXPECT_EQ(submit(archived(3, "only the archive has room", {kAnn})).kind, Verdict::kAllFull);
  EXPECT_EQ(submit(archived(4, "a", {kAnn, kBo})).skipped, std::vector{kAnn});
  EXPECT_EQ(submit(archived(5, "b", {})).kind, Verdict::kStored);
  const MailResult result = must(commit({archived(6, "c", {kBo}), letter(7, "d", {kBo})}));
  EXPECT_EQ(result.submissions[0].kind, Verdict::kArchiveFull);
  EXPECT_EQ(result.submissions[1].kind, Verdict::kStored);
  restart();
  EXPECT_EQ(sweep(kNow + 1000h), 4U);
  sweep(kNow + 1000h);
  restart();
  MailQuery later = everything();
  later.now = kNow + 1000h;
  EXPECT_EQ(bodies(later), (Texts{"a", "b"}));
}

TEST_P(StoreContract, ACopyOfALetterToManyDoesNotCostTheOthersCopies) {
  std::vector<MailboxId> crowd(1000);
  for (size_t i = 0; i < crowd.size(); ++i) crowd[i] = MailboxId{100 + i};
  must(commit({letter(1, Bytes(100, 'x'), crowd)}));
  MailQuery query = everything();
  query.max_bytes = 20'000;
  EXPECT_GT(bodies(query).size(), 100U);
  EXPECT_LT(bodies(query).size(), 200U);
  query.now = kNow + 2h;
  query.expired = true;
  EXPECT_EQ(bodies(query).size(), crowd.size());
}

TEST_P(StoreContract, EachOfManyCopiesHasItsOwnPartUntilTheLastHasGone) {
  std::vector<MailboxId> crowd(200);
  for (size_t i = 0; i < crowd.size(); ++i) crowd[i] = MailboxId{100 + i};
  quota.mailbox_depth = 1;
  submit(letter(1, "fills", {crowd[3]}));
  submit(letter(2, "to all", crowd));
  for (const auto& to : {std::vector{crowd[150]}, std::vector{crowd[0], crowd[199]}, crowd}) {
    const std::vector<MailItem> items = must(store->mail().read(kTenant, everything(to))).items;
    std::vector<Acknowledgement> acks;
    for (const MailItem& item : items) {
      EXPECT_EQ(item.letter->copies.at(item.copy).part,
                "part " + std::to_string(number_of(item.mailbox)));
      acks.push_back({item.sequence + 1000});
      acks.push_back({item.sequence});
    }
    EXPECT_EQ(items.size(), to == crowd ? 197 : to.size());
    must(commit({}, acks));
  }
  EXPECT_EQ(store->mail().stored_bytes(kTenant), 0U);
}

TEST_P(StoreContract, ReadsAndExpiresABacklogOfManyCommits) {
  constexpr uint64_t kCommits = 1100;
  std::latch stored(kCommits);
  Texts expected;
  for (uint64_t id = 0; id < kCommits; ++id) {
    const MailboxId to = id % 4 == 0 ? kCy : id % 100 == 1 ? kBo : kAnn;
    if (to != kCy) expected.push_back(std::to_string(id));
    const MailBatch batch{version, quota, now += 1ms, {}, {letter(id, std::to_string(id), {to})}};
    store->mail().commit(kTenant, std::make_shared<MailBatch>(batch),
                         [&](const Result<MailResult>&) { stored.count_down(); });
  }
  stored.wait();
  EXPECT_TRUE(bodies(everything(std::vector{kAnn, kBo})) == expected);
  EXPECT_EQ(bodies(everything()).size(), kCommits);
  EXPECT_EQ(must(store->mail().depths(kTenant, {})).size(), 3U);
  EXPECT_EQ(sweep(kNow + 1h), kCommits);
}

TEST_P(StoreContract, ScansAPartOfTheRecordsInOrder) {
  std::vector<RecordChange> changes;
  changes.reserve(2001);
  for (uint64_t id = 2000; id > 0; --id) changes.push_back({RecordKind::kUser, id, "user"});
  changes.push_back({RecordKind::kToken, 1, "token"});
  must(store->records().write(kTenant, 0, changes));
  EXPECT_EQ(records(kTenant, RecordKind::kUser).size(), 2000U);
  std::vector<uint64_t> ids;
  must(store->records().scan_range(kTenant, RecordKind::kUser, 255, 3, [&](uint64_t id, ByteView) {
    ids.push_back(id);
    return Status();
  }));
  EXPECT_EQ(ids, (std::vector<uint64_t>{255, 256, 257}));
}

TEST_P(StoreContract, CountsWhatIsWaitingAndReadsByShard) {
  must(commit({letter(1, "a", {kAnn, kCy}), letter(2, "b", {kCy})}));
  const std::vector<Depth> depths = must(store->mail().depths(kTenant, std::vector{kBo, kCy}));
  ASSERT_EQ(depths.size(), 1U);
  EXPECT_EQ(depths[0].messages, 2U);
  EXPECT_EQ(must(store->mail().depths(kTenant, {})).size(), 2U);
  EXPECT_GT(store->mail().stored_bytes(kTenant), 0U);
  EXPECT_EQ(store->mail().stored_bytes(kOtherTenant), 0U);
  MailQuery query = everything();
  query.shards.reset(shard_of(kCy));
  EXPECT_EQ(bodies(query), Texts{"a"});
}

TEST_P(StoreContract, ThePurgeFloorOnlyRisesAndNoFurtherThanPastEveryId) {
  raise_floor(kNow + 1000h);
  ASSERT_EQ(submit(letter(2, "newest", {kAnn})).kind, Verdict::kStored);
  restart();
  raise_floor(kNow + 1000h);
  raise_floor(kNow - 1h);
  restart();
  EXPECT_EQ(store->mail().purge_floor(), kNow + 1ms);
  Submission submission = letter(1, "a", {kAnn});
  EXPECT_EQ(submit(submission).kind, Verdict::kTooOld);
  submission.sent_at += 1ms;
  EXPECT_EQ(submit(submission).kind, Verdict::kStored);
}

TEST_P(StoreContract, RecordsAreWrittenUnderAVersionThatMailChecks) {
  RecordStore* all = &store->records();
  must(all->write(kTenant, 0,
                  {{RecordKind::kUser, 1, "one"},
                   {RecordKind::kUser, 2, "two"},
                   {RecordKind::kToken, 1, "token"}}));
  EXPECT_TRUE(failed_with(all->write(kTenant, 0, {{RecordKind::kUser, 3, "late"}}),
                          reason::kDirectoryChanged));
  must(all->write(kTenant, 1, {{RecordKind::kUser, 1, std::nullopt}}));
  restart();
  EXPECT_EQ(records(kTenant, RecordKind::kUser), (std::map<uint64_t, Bytes>{{2, "two"}}));
  EXPECT_TRUE(records(kOtherTenant, RecordKind::kUser).empty());

  EXPECT_TRUE(failed_with(commit({letter(1, "a", {kAnn})}), reason::kDirectoryChanged));
  version = must(store->records().version(kTenant));
  EXPECT_EQ(submit(letter(1, "a", {kAnn})).kind, Verdict::kStored);
}

TEST_P(StoreContract, RacingCommitsOfOneIdStoreItOnce) {
  constexpr uint64_t kIds = 40;
  std::atomic<uint64_t> stored = 0;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (uint64_t id = 0; id < kIds; ++id) {
          stored += submit(letter(id, "a", {kAnn})).kind == Verdict::kStored ? 1 : 0;
          EXPECT_GT(bodies(kAnn).size(), id);
        }
      });
    }
  }
  EXPECT_EQ(stored, kIds);
  EXPECT_EQ(bodies(kAnn).size(), kIds);
}

TEST_P(StoreContract, AgreesWithAModelThroughRandomUse) {
  std::mt19937 random(7);
  std::map<Sequence, std::pair<MailboxId, Bytes>> model;
  const std::vector<std::vector<MailboxId>> audiences{{kAnn}, {kBo}, {kAnn, kCy}, {kCy, kBo, kAnn}};
  uint64_t id = 0;
  for (int step = 0; step < 120; ++step) {
    std::vector<Submission> sent(random() % 12);
    for (Submission& one : sent) {
      ++id;
      one = letter(id, std::to_string(id) + Bytes(random() % 20'000, '.'), audiences[random() % 4]);
    }
    std::vector<Acknowledgement> acks;
    std::erase_if(model, [&](const auto& entry) {
      if (random() % (entry.second.first == kCy ? 12 : 3) != 0) return false;
      acks.push_back({entry.first});
      return true;
    });
    const MailResult result = must(commit(sent, acks));
    for (size_t i = 0; i < sent.size(); ++i) {
      Sequence sequence = result.submissions[i].first_sequence;
      for (const Copy& copy : sent[i].letter->copies) {
        ASSERT_TRUE(
            model.emplace(sequence++, std::pair(copy.mailbox, sent[i].letter->body)).second);
      }
    }
    if (step % 7 == 0) sweep(kNow + 10min);
    if (step % 30 == 29) restart();

    Texts all;
    Texts some;
    for (const auto& [mailbox, body] : model | std::views::values) {
      all.push_back(body);
      if (mailbox != kBo) some.push_back(body);
    }
    ASSERT_TRUE(bodies(everything()) == all) << "step " << step;
    ASSERT_TRUE(bodies(everything(std::vector{kAnn, kCy})) == some) << "step " << step;
  }
}

}  // namespace
}  // namespace smgate::gateway
