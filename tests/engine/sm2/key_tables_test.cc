#include "engine/cpu/sm2/key_tables.h"

#include <future>
#include <thread>

#include "engine/cpu/features.h"
#include "tests/engine/sm2/fixture.h"

namespace smgate::test {
namespace {

using namespace engine;
using namespace engine::cpu::sm2;

/// Keys are numbers here, and a table names its key in its first entry. The parameter is how many
/// uses a table costs.
class Sm2KeyTables : public testing::TestWithParam<int> {
 protected:
  static constexpr size_t kEntries = 300;
  static constexpr size_t kTableBytes = kEntries * sizeof(TableEntry);
  static constexpr size_t kMemory = 64 * kTableBytes;

  KeyTables::Lease use(uint64_t key) {
    const Multiplication item{.point = {{key}, {}}};
    KeyTables::Lease lease = tables.find({&item, 1})[0];
    ++(lease ? hits : misses);
    EXPECT_TRUE(!lease || lease->entries.at(0).x[0] == key);
    return lease;
  }

  /// Uses `count` keys in turn, `rounds` times. Returns how many had a table the last time.
  size_t cycle(uint64_t first, size_t count, int rounds) {
    size_t with_table = 0;
    for (int round = 0; round < rounds; ++round) {
      with_table = 0;
      for (uint64_t key = first; key < first + count; ++key) with_table += use(key) ? 1 : 0;
    }
    return with_table;
  }

  std::atomic<size_t> hits = 0;
  std::atomic<size_t> misses = 0;
  std::atomic<size_t> builds = 0;
  std::function<void()> while_building = [] {};
  KeyTables tables{kMemory, {kEntries, GetParam()}, [this](std::span<const Blank> blanks) {
                     builds += blanks.size();
                     while_building();
                     for (const Blank& blank : blanks) blank.entries[0] = {blank.point};
                   }};
};
INSTANTIATE_TEST_SUITE_P(, Sm2KeyTables, testing::Values(2, KeyTables::kUsesToQualify),
                         testing::PrintToStringParamName());

TEST_P(Sm2KeyTables, AKeyGetsOneTableOnceItHasProvedFrequent) {
  EXPECT_EQ(cycle(1, 1, GetParam() - 1), 0);
  EXPECT_EQ(builds, 0);
  EXPECT_EQ(cycle(1, 1, 1), 1);
  EXPECT_EQ(cycle(1, 1, 100), 1);
  EXPECT_EQ(builds, 1);
}

TEST_P(Sm2KeyTables, AFrequentKeyIsFoundAmongManyRareOnes) {
  for (uint64_t round = 1; round <= 100; ++round) {
    cycle(round * 1000, 100, 1);
    use(1);
  }
  EXPECT_TRUE(use(1));
  EXPECT_EQ(builds, 1);
}

TEST_P(Sm2KeyTables, MoreKeysThanFitDoNotEvictEachOther) {
  EXPECT_LE(tables.capacity() * kTableBytes, kMemory);
  EXPECT_EQ(cycle(1, 2 * tables.capacity(), 200), tables.capacity());
  EXPECT_EQ(builds, tables.capacity());
}

TEST_P(Sm2KeyTables, KeysThatAreSeldomUsedEvictNone) {
  ASSERT_EQ(cycle(1, tables.capacity(), 100), tables.capacity());
  for (uint64_t key = 1000; key < 2000; ++key) cycle(key, 1, KeyTables::kUsesToQualify - 1);
  EXPECT_EQ(cycle(1, tables.capacity(), 1), tables.capacity());
  EXPECT_EQ(builds, tables.capacity());
}

TEST_P(Sm2KeyTables, NewKeysReplaceThoseThatFellOutOfUse) {
  ASSERT_EQ(cycle(1, tables.capacity(), 100), tables.capacity());
  const KeyTables::Lease held = use(1);
  EXPECT_EQ(cycle(1000, tables.capacity(), 300), tables.capacity());
  EXPECT_FALSE(use(1));
  EXPECT_EQ(held->entries.at(0).x[0], 1);
}

TEST_P(Sm2KeyTables, TablesThatWereNeverUsedAgainGiveWayAtOnce) {
  for (uint64_t key = 1; tables.size() < tables.capacity(); ++key) cycle(key, 1, GetParam());
  EXPECT_EQ(cycle(1000, 1, KeyTables::kMissesPerBuild), 1);
}

// The worst case: every key is dropped just as its table is built.
TEST_P(Sm2KeyTables, ChurnCannotSpendMoreOnBuildingThanTheBudget) {
  for (uint64_t key = 1; key <= 3000; ++key) cycle(key, 1, KeyTables::kUsesToQualify);
  EXPECT_GT(builds, tables.capacity());
  EXPECT_LE(builds, tables.capacity() + misses / KeyTables::kMissesPerBuild +
                        hits / KeyTables::kHitsPerBuild + 1);
}

TEST_P(Sm2KeyTables, OneBatchBuildsOnlyAFewTablesAndThoseTogether) {
  int calls = 0;
  while_building = [&] { ++calls; };
  std::vector<Multiplication> items(40 * KeyTables::kUsesToQualify);
  for (size_t i = 0; i < items.size(); ++i) items[i].point.x[0] = i % 40;
  const std::vector<KeyTables::Lease> leases = tables.find(items);
  EXPECT_EQ(builds, KeyTables::kBuildsPerCall);
  EXPECT_EQ(calls, 1);
  for (size_t key = 0; key < 40; ++key) {
    const KeyTables::Lease& last = leases[items.size() - 40 + key];
    EXPECT_EQ(last && last->entries.at(0).x[0] == key, key < KeyTables::kBuildsPerCall) << key;
  }
}

TEST_P(Sm2KeyTables, NobodyWaitsForATableThatIsBeingBuilt) {
  while_building = [&] {
    EXPECT_FALSE(std::async(std::launch::async, [&] { return use(1); }).get());
  };
  EXPECT_EQ(cycle(1, 1, KeyTables::kUsesToQualify), 1);
  EXPECT_EQ(builds, 1);
}

TEST_P(Sm2KeyTables, NoMemoryMeansNoTables) {
  KeyTables none(0, {kEntries, GetParam()}, nullptr);
  const std::vector<Multiplication> items(100);
  EXPECT_EQ(none.find(items), std::vector<KeyTables::Lease>(100));
}

class Sm2FrequentKeys : public OnEveryPath {};
INSTANTIATE_TEST_SUITE_P(, Sm2FrequentKeys, every_path(), path_name);

TEST_P(Sm2FrequentKeys, AKeyGetsItsTableAtTheUseThatSuitsTheKernels) {
  const KeyPair key = seeded.key_pair();
  const Bytes message = seeded.bytes(32);
  const Signature signature = openssl::sign(key, message, kDefaultUserId);
  int uses = 0;
  for (; engine.key_tables() == 0 && uses < 100; ++uses) {
    VerifyJob job{&key.public_key, message, &signature};
    engine.verify({&job, 1});
    EXPECT_EQ(job.outcome, Outcome::kOk);
  }
  const bool on_ifma =
      GetParam() == Isa::kAvx512 && cpu::has_all(cpu::usable_features(), cpu::kIfma);
  EXPECT_EQ(uses, on_ifma ? 16 : 2);
}

// There is room for four tables, and the threads move on through twelve keys.
TEST_P(Sm2FrequentKeys, ThreadsGetRightAnswersWhileTablesComeAndGo) {
  const Engine small = *Engine::create({.isa = GetParam(), .key_table_bytes = 100'000});
  const Bytes message = seeded.bytes(32);
  std::vector<KeyPair> keys;
  std::vector<Signature> signatures;
  for (int i = 0; i < 13; ++i) {
    keys.push_back(seeded.key_pair());
    signatures.push_back(openssl::sign(keys.back(), message, kDefaultUserId));
  }

  const auto work = [&] {
    for (size_t round = 0; round < 18; ++round) {
      const size_t first = round / 6 * 4;
      std::vector<VerifyJob> jobs(37);
      for (size_t i = 0; i < jobs.size(); ++i) {
        const size_t signer = first + i % 4;
        jobs[i] = {&keys[signer].public_key, message, &signatures[signer + (i % 9 == 0 ? 1 : 0)]};
      }
      small.verify(jobs);
      for (size_t i = 0; i < jobs.size(); ++i) {
        EXPECT_EQ(jobs[i].outcome, i % 9 == 0 ? Outcome::kRejected : Outcome::kOk);
      }

      Bytes ciphertext = dirty(message.size() + kSm2Overhead);
      EncryptJob job{&keys[first].public_key, message, writable(ciphertext)};
      small.encrypt({&job, 1});
      EXPECT_EQ(openssl::decrypt(keys[first], ciphertext), message);
    }
  };
  const std::array threads{std::jthread(work), std::jthread(work), std::jthread(work)};
}

}  // namespace
}  // namespace smgate::test
