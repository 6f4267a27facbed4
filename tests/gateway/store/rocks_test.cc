#include <dlfcn.h>

#include <latch>
#include <map>
#include <set>
#include <thread>

#include "base/file.h"
#include "base/reasons.h"
#include "gateway/store/rocks/database.h"
#include "gateway/store/rocks/known_id.h"
#include "gateway/store/sealer.h"
#include "tests/gateway/store/contract.h"
#include "tests/support/eventually.h"

namespace smgate::gateway {
namespace {

using namespace std::literals;
using test::failed_with;

class RocksStore : public StoreFixture, public testing::Test {
 protected:
  RocksStore() { reopen(); }

  size_t live_bytes(const std::string& family) {
    store.reset();
    const size_t bytes = test::live_bytes_in_store(scratch.path(), family);
    reopen();
    return bytes;
  }

  std::map<std::string, Bytes> files() const {
    std::map<std::string, Bytes> all;
    for (const auto& file : std::filesystem::directory_iterator(scratch.path())) {
      all[file.path()] = must(read_file(file.path()));
    }
    return all;
  }
};

TEST_F(RocksStore, RefusesANewerFormatWithoutTouchingIt) {
  store.reset();
  test::overwrite_in_store(scratch.path(), "default", "format", ByteWriter().u64(2).take());
  const auto before = files();
  const auto opened = open_rocks(*this);
  ASSERT_TRUE(failed_with(opened, kStoreTooNew));
  EXPECT_NE(opened.error().message.find("has format 2"), std::string::npos);
  EXPECT_TRUE(files() == before);
}

TEST_F(RocksStore, ItsWriteBuffersKeepWithinItsCache) {
  constexpr size_t kCacheBytes = size_t{8} << 20;
  store.reset();
  store = must(open_rocks_store({.folder = scratch.path(), .cache_bytes = kCacheBytes}));
  for (uint64_t i = 1; i <= 16; ++i) submit(letter(i, Bytes(kCacheBytes / 16, 'x'), {kAnn}));
  size_t in_tables = 0;
  store.reset();
  for (const auto& [name, bytes] : files()) in_tables += name.ends_with(".sst") ? bytes.size() : 0;
  EXPECT_GT(in_tables, kCacheBytes / 3);
}

TEST_F(RocksStore, RefusesASecondGateway) {
  const auto second = open_rocks(*this);
  ASSERT_TRUE(failed_with(second, reason::kStoreFailed));
  EXPECT_NE(second.error().message.find("another gateway"), std::string::npos);
}

TEST_F(RocksStore, AFailedSyncIsAnUnknownOutcomeAndReadingGoesOn) {
  submit(letter(1, "before", {kAnn}));
  disk.fail_syncs = true;
  EXPECT_TRUE(failed_with(commit({letter(2, "during", {kAnn})}), reason::kOutcomeUnknown));
  EXPECT_TRUE(failed_with(commit({letter(2, "during", {kAnn})}), reason::kStoreFailed));
  EXPECT_EQ(bodies(kAnn), Texts{"before"});
  disk.fail_syncs = false;
  reopen();
  EXPECT_EQ(submit(letter(2, "during", {kAnn})).kind, Verdict::kStored);
  EXPECT_EQ(bodies(kAnn), (Texts{"before", "during"}));
}

TEST_F(RocksStore, WaitingTenantsShareOneSync) {
  constexpr uint64_t kTenants = 20;
  const int before = disk.syncs;
  std::atomic<uint64_t> committed = 0;
  {
    const std::scoped_lock stall(disk.stall);
    for (uint64_t tenant = 1; tenant <= kTenants; ++tenant) {
      const MailBatch batch{0, quota, kNow, {}, {letter(1, "a", {kAnn})}};
      store->mail().commit(TenantId{tenant}, std::make_shared<MailBatch>(batch),
                           [&](const Result<MailResult>& result) { committed += result ? 1 : 0; });
    }
    EXPECT_EQ(committed, 0U);
  }
  store.reset();
  EXPECT_EQ(committed, kTenants);
  EXPECT_LE(disk.syncs - before, 3);  // Two groups at most, and one as it closes.
}

TEST_F(RocksStore, ALoneLetterOvertakesAnotherTenantsLargeCommit) {
  uint64_t id = 0;
  const auto start = [&](TenantId tenant, size_t bytes, const std::function<void()>& then) {
    const MailBatch batch{0, quota, kNow, {}, {letter(++id, Bytes(bytes, 'x'), {kAnn})}};
    store->mail().commit(tenant, std::make_shared<MailBatch>(batch),
                         [then](const Result<MailResult>& /*result*/) { then(); });
  };
  // The store goes by how long its latest groups took, which a busy machine can upset.
  EXPECT_TRUE(test::eventually([&] {
    submit(letter(++id, "quick", {kAnn}));
    std::string order;
    std::latch finished(2);
    const auto note = [&](char name) {
      return [&, name] {
        order += name;
        finished.count_down();
      };
    };
    std::unique_lock stall(disk.stall);
    start(kTenant, 200'000, [&] {
      start(kTenant, 200'000, note('L'));
      start(kOtherTenant, 100, note('s'));
    });
    std::this_thread::sleep_for(50ms);
    stall.unlock();
    finished.wait();
    return order == "sL";
  }));
}

TEST_F(RocksStore, ErasingATenantTakesItsIdsFromTheWriteBufferAndLeavesOthers) {
  for (const TenantId tenant : {kTenant, kOtherTenant}) {
    for (uint64_t id = 1; id <= 50; ++id) submit(letter(id, "a", {kAnn}), tenant);
  }
  const size_t both = 100 * (rocks::key::id(kTenant, {}).size() + rocks::KnownId().encode().size());
  must(store->erase(kTenant));
  EXPECT_EQ(live_bytes("ids"), both / 2);
  EXPECT_EQ(submit(letter(7, "a", {kAnn}), kOtherTenant).kind, Verdict::kDuplicate);
}

TEST_F(RocksStore, OneIdleMailboxDoesNotPinTheLog) {
  std::vector<Submission> sent;
  for (uint64_t id = 1; id <= 4000; ++id)
    sent.push_back(letter(id, Bytes(1000, 'x'), {id % 50 == 0 ? kAnn : kBo}));
  must(commit(sent));
  std::vector<Acknowledgement> acks;
  for (const MailItem& item : must(store->mail().read(kTenant, everything(std::vector{kBo}))).items)
    acks.push_back({item.sequence});
  must(commit({}, acks));
  EXPECT_GT(live_bytes("log"), 4'000'000U);
  sweep(kNow + 2min);
  EXPECT_LT(live_bytes("log"), 100'000U);
  EXPECT_EQ(bodies(kAnn), Texts(80, Bytes(1000, 'x')));
  sweep(kNow + 2h);
  EXPECT_EQ(live_bytes("log") + live_bytes("index"), 0U);
}

TEST_F(RocksStore, CompactionForgetsOnlyTheIdsBelowTheFloor) {
  Submission old = letter(1, "old", {kAnn});
  old.sent_at -= 1ms;
  must(commit({old, letter(2, "new", {kAnn})}));
  raise_floor(kNow);
  store.reset();
  {
    const auto database = must(rocks::Database::open({scratch.path()}));
    ASSERT_TRUE(database->db().CompactRange({}, database->ids(), nullptr, nullptr).ok());
  }
  reopen();
  EXPECT_EQ(submit(old).kind, Verdict::kTooOld);
  EXPECT_EQ(submit(letter(2, "new", {kAnn})).kind, Verdict::kDuplicate);
}

TEST_F(RocksStore, MailBehindADamagedBundleStillFlows) {
  submit(letter(1, "lost", {kAnn}));
  store.reset();
  test::overwrite_in_store(scratch.path(), "log", "", "rubbish");
  reopen();
  submit(letter(2, "next", {kAnn}));
  EXPECT_EQ(bodies(kAnn), (Texts{"(damaged)", "next"}));
}

TEST_F(RocksStore, AcknowledgedMailLeavesNothingInTheIndexHoweverItsProgressWasKept) {
  const Sequence reindexed = submit(letter(1, "reindexed", {kAnn})).first_sequence;
  store.reset();
  test::overwrite_in_store(scratch.path(), "index", "", "rubbish");
  reopen();
  const Sequence in_parts = submit(letter(2, "in parts", {kAnn, kBo})).first_sequence;
  const Sequence at_one_go = submit(letter(3, "at one go", {kAnn})).first_sequence;
  for (const Sequence sequence : {reindexed, in_parts, in_parts + 1, at_one_go}) {
    acknowledge(sequence);
  }
  EXPECT_EQ(live_bytes("index"), 0U);
}

TEST(RocksChecksum, OursTakesThePlaceOfTheLibrarysAndAgreesWithIt) {
  using Extend = uint32_t (*)(uint32_t, const char*, size_t);
  constexpr const char* kName = "_ZN7rocksdb6crc32c6ExtendEjPKcm";
  const auto in_use = reinterpret_cast<Extend>(dlsym(RTLD_DEFAULT, kName));
  const auto librarys = reinterpret_cast<Extend>(dlsym(RTLD_NEXT, kName));
  ASSERT_NE(librarys, nullptr);
  ASSERT_NE(in_use, librarys);
  EXPECT_EQ(in_use(0, "123456789", 9), 0xe3069283);
  const Bytes bytes = random_bytes(70'000);
  for (size_t size = 0; size < 69'000; size += 1 + size / 16) {
    const char* start = bytes.data() + size % 61;
    const auto before = static_cast<uint32_t>(random_u64());
    ASSERT_EQ(in_use(before, start, size), librarys(before, start, size)) << size;
  }
}

TEST_F(RocksStore, RefusesADamagedWriteAheadLogButNotATornTail) {
  for (uint64_t id = 1; id <= 3; ++id) submit(letter(id, Bytes(1000, 'x'), {kAnn}));
  store.reset();
  for (const auto& [path, whole] : files()) {
    if (!path.ends_with(".log")) continue;
    Bytes damaged = whole;
    damaged[whole.size() / 2] ^= 1;
    must(write_private_file(path, damaged, IfExists::kReplace));
    ASSERT_TRUE(failed_with(open_rocks(*this), reason::kStoreFailed));
    must(write_private_file(path, whole.substr(0, whole.size() - 100), IfExists::kReplace));
  }
  reopen();
  EXPECT_EQ(bodies(kAnn).size(), 2U);
}

TEST_F(RocksStore, AFolderPutBackFromACopyRepeatsNoSequence) {
  submit(letter(1, "before the copy", {kAnn}));
  store.reset();
  const auto copy = files();
  reopen();
  const Sequence forgotten = submit(letter(2, "after the copy", {kAnn})).first_sequence;
  store.reset();
  for (const auto& file : files()) std::filesystem::remove(file.first);
  for (const auto& [path, content] : copy) must(write_private_file(path, content, IfExists::kFail));
  reopen();
  now += 1s;
  EXPECT_GT(submit(letter(3, "after putting it back", {kAnn})).first_sequence, forgotten);
}

TEST(Sealer, OpensOnlyUnderTheSameKeyTenantAndPlace) {
  const auto engine = must(engine::Engine::create());
  const DataKey key = DataKey::random();
  const Sealer writer(engine, TenantId{1}, key);
  Sealer::Job sealed{&writer, "place"sv, "a name"sv};
  Sealer::seal(engine, {&sealed, 1});
  EXPECT_EQ(sealed.output.find("a name"), Bytes::npos);

  const Sealer restarted(engine, TenantId{1}, key);
  const Sealer other_tenant(engine, TenantId{2}, key);
  const Sealer other_key(engine, TenantId{1}, DataKey::random());
  std::vector<Sealer::Job> jobs{{&restarted, "place"sv, sealed.output},
                                {&other_key, "place"sv, sealed.output},
                                {&other_tenant, "place"sv, sealed.output},
                                {&restarted, "elsewhere"sv, sealed.output}};
  for (size_t size = 0; size < sealed.output.size(); ++size) {
    jobs.push_back({&restarted, "place"sv, ByteView(sealed.output).first(size)});
  }
  Sealer::open(engine, jobs);
  EXPECT_TRUE(jobs[0].ok);
  EXPECT_EQ(jobs[0].output, "a name");
  EXPECT_EQ(std::ranges::count(jobs, true, &Sealer::Job::ok), 1);
}

TEST(Sealer, NeverRepeatsAKeyStreamWithinAStartOrAcrossThem) {
  const auto engine = must(engine::Engine::create());
  const DataKey key = DataKey::random();
  std::set<Bytes> ciphertexts;
  for (int start = 0; start < 3; ++start) {
    const Sealer sealer(engine, TenantId{1}, key);
    std::vector<Sealer::Job> jobs(5, {&sealer, "place"sv, "sixteen bytes ok"sv});
    Sealer::seal(engine, jobs);
    for (const Sealer::Job& job : jobs) ciphertexts.insert(job.output.substr(24, 16));
  }
  EXPECT_EQ(ciphertexts.size(), 15U);
}

TEST_F(RocksStore, ALetterWhoseSyncFailsSharesNoBlob) {
  put_blob(1, "file");
  disk.fail_syncs = true;
  EXPECT_FALSE(commit({naming({1}, kAnn, letter(1, "a", {kBo}))}).ok());
  EXPECT_EQ(content(1, kBo), "UNKNOWN_ATTACHMENT");
  store.reset();
  disk.fail_syncs = false;
  reopen();
  EXPECT_EQ(bodies(kBo), Texts{});
  EXPECT_EQ(content(1, kBo), "UNKNOWN_ATTACHMENT");
}

INSTANTIATE_TEST_SUITE_P(RocksDB, StoreContract, testing::Values(StoreFixture::open_rocks));
INSTANTIATE_TEST_SUITE_P(RocksDB, BlobContract, testing::Values(StoreFixture::open_rocks));

}  // namespace
}  // namespace smgate::gateway
