#include "gateway/store/rocks/known_ids.h"

#include <rocksdb/perf_context.h>

#include <random>
#include <set>

#include "base/file.h"
#include "gateway/store/rocks/id_book.h"
#include "gateway/store/rocks/id_tiers.h"
#include "gateway/store/rocks/salvage.h"
#include "tests/gateway/store/store_fixture.h"
#include "tests/support/eventually.h"

namespace smgate::gateway::rocks {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20;
/// Its sieve is for 16,384 ids, and a commit of 1,000 fills its write buffer.
constexpr size_t kSmallCache = kMebibyte / 8;

TEST(IdSieve, KeepsEveryMarkAndRulesOutNearlyAllElse) {
  IdSieve sieve(64'000);
  std::mt19937_64 marked(1);
  for (size_t i = 0; i < sieve.capacity(); ++i) sieve.mark(marked());
  const auto maybes = [&](uint64_t seed) {
    std::mt19937_64 hashes(seed);
    size_t count = 0;
    for (size_t i = 0; i < sieve.capacity(); ++i) count += sieve.may_have(hashes()) ? 1 : 0;
    return count;
  };
  EXPECT_EQ(maybes(1), sieve.capacity());
  EXPECT_LT(maybes(2), sieve.capacity() / 500);
  sieve.clear();
  EXPECT_EQ(maybes(1), 0U);
}

/// Ids by number, each of which is remembered with that number as its times.
class KnownIdsTest : public testing::Test {
 protected:
  static constexpr TenantId kTenant{1};

  void open(size_t cache_bytes) {
    ids.reset();
    database.reset();
    database = must(Database::open({.folder = scratch.path(), .cache_bytes = cache_bytes}));
    ids.emplace(*database);
  }

  void sieve() {
    ids->refill_sieve();
    ASSERT_TRUE(test::eventually([&] { return ids->is_sieving(); }));
  }

  static LetterId id_of(uint64_t number) {
    return LetterId::prefix_of(ByteWriter().u64(number * 0x9e3779b97f4a7c15).u64(number).view());
  }

  void accept(uint64_t first, size_t count, int64_t later_ms = 0) {
    std::vector<Submission> submissions;
    submissions.reserve(count);
    for (size_t i = 0; i < count; ++i) {
      submissions.push_back({std::make_shared<Letter>(Letter{id_of(first + i)})});
    }
    IdBook book(kTenant, submissions);
    for (size_t i = 0; i < count; ++i) {
      const Time at = from_unix_ms(static_cast<int64_t>(first + i) + later_ms);
      book.remember(i, {.sent_at = at, .accepted_at = at});
    }
    rocksdb::WriteBatch batch;
    book.write_to(*database, batch);
    must(database->write(batch));
    book.apply_to(*ids);
  }

  /// How many of the ids first, first + step and so on, up to `end`, are known as they should be.
  size_t count_known(uint64_t first, uint64_t end, uint64_t step = 1, TenantId tenant = kTenant) {
    std::vector<KnownIds::Entry> entries;
    for (uint64_t at = first; at < end; at += step) entries.push_back({id_of(at)});
    must(ids->look_up(tenant, entries));
    size_t known = 0;
    for (size_t i = 0; i < entries.size(); ++i) {
      const Time expected = from_unix_ms(static_cast<int64_t>(first + i * step));
      known += entries[i].known && entries[i].known->accepted_at == expected ? 1 : 0;
    }
    return known;
  }

  /// How many of these ids the tables are asked for.
  size_t count_let_through(uint64_t first, uint64_t end) {
    rocksdb::SetPerfLevel(rocksdb::kEnableCount);
    rocksdb::PerfContext& work = *rocksdb::get_perf_context();
    size_t count = 0;
    for (uint64_t at = first; at < end; ++at) {
      work.Reset();
      count_known(at, at + 1);
      count += work.bloom_sst_miss_count + work.bloom_sst_hit_count > 0 ? 1 : 0;
    }
    return count;
  }

  void flush() { ASSERT_TRUE(database->db().Flush({}, database->ids()).ok()); }

  std::vector<rocksdb::LiveFileMetaData> tables() const {
    std::vector<rocksdb::LiveFileMetaData> all;
    database->db().GetLiveFilesMetaData(&all);
    std::erase_if(all, [](const auto& table) { return table.column_family_name != "ids"; });
    return all;
  }

  const test::ScratchDir scratch;
  std::unique_ptr<Database> database;
  std::optional<KnownIds> ids;
};

TEST_F(KnownIdsTest, FindsEachIdAllTheWayFromItsBufferToItsTable) {
  open(48 * kMebibyte);  // A buffer holds more than one generation of copies.
  sieve();
  for (uint64_t end = 1000; end <= 90'000; end += 1000) {
    accept(end - 1000, 1000);
    ASSERT_EQ(count_known(0, end + 1000, 250), end / 250) << end;
  }
  EXPECT_GT(tables().size(), 1U);
  EXPECT_EQ(count_known(0, 90'000, 100, TenantId{2}), 0U);
}

TEST_F(KnownIdsTest, FindsThemAllWhileRunsMergeAndNeverPausesASieveWhoseIdsAreAllLive) {
  open(kSmallCache);
  sieve();
  for (uint64_t end = 1000; end <= 60'000; end += 1000) {
    accept(end - 1000, 1000);
    ASSERT_TRUE(ids->is_sieving()) << end;
    ASSERT_EQ(count_known(0, end, 125), end / 125) << end;
  }
  EXPECT_TRUE(test::eventually([&] { return tables().size() < 40; }));
  EXPECT_EQ(count_known(0, 61'000), 60'000U);
}

TEST_F(KnownIdsTest, AreRewrittenOnceUntilTheirRunsLeaveNoRoomAndThenAllMerge) {
  constexpr size_t kRuns = 40;
  constexpr size_t kNarrowestMerge = 8;
  open(48 * kMebibyte);
  std::mt19937 sizes(1);
  uint64_t end = 0;
  const auto fill_next_merge = [&](size_t count) {
    must(confine_next_merge(*database));
    for (size_t i = 0; i < count; ++i) {
      const size_t size = 1 + sizes() % 100;
      accept(std::exchange(end, end + size), size);
      flush();
    }
  };
  const auto names = [&] {
    std::set<std::string> all;
    for (const auto& table : tables()) all.insert(table.relative_filename);
    return all;
  };

  for (size_t merged = 0; merged + kNarrowestMerge <= kRuns; ++merged) {
    const std::set<std::string> before = names();
    fill_next_merge(kRuns - merged);
    ASSERT_TRUE(test::eventually([&] { return tables().size() == merged + 1; })) << merged;
    ASSERT_TRUE(std::ranges::includes(names(), before)) << merged;
  }
  fill_next_merge(kNarrowestMerge - 1);
  EXPECT_TRUE(test::eventually([&] { return tables().size() <= kNarrowestMerge; }));
  EXPECT_EQ(count_known(0, end), end);
}

TEST_F(KnownIdsTest, RidsTheSieveOfExpiredIdsAndKeepsTheLiveOnes) {
  open(kSmallCache);
  sieve();
  for (uint64_t first = 0; first < 60'000; first += 1000) {
    accept(first, 1000);
    flush();  // So that the copies of the first are dropped.
  }
  database->set_purge_floor(from_unix_ms(59'000));
  ASSERT_TRUE(database->db().CompactRange({}, database->ids(), nullptr, nullptr).ok());
  EXPECT_GT(count_let_through(0, 1000), 900U);

  for (uint64_t end = 61'000; end <= 70'000; end += 1000) {
    accept(end - 1000, 1000);
    ASSERT_EQ(count_known(59'000, end, 125), (end - 59'000) / 125) << end;
  }
  ASSERT_TRUE(test::eventually([&] { return ids->is_sieving(); }));
  EXPECT_LT(count_let_through(0, 1000), 20U);
  EXPECT_EQ(count_known(59'000, 71'000), 11'000U);
}

TEST_F(KnownIdsTest, FindsThemAfterARestartBeforeAndAfterTheSieveIsFilled) {
  open(48 * kMebibyte);
  accept(0, 1000);
  open(48 * kMebibyte);
  EXPECT_EQ(count_known(0, 2000), 1000U);
  sieve();
  EXPECT_EQ(count_known(0, 2000), 1000U);
}

TEST_F(KnownIdsTest, NeverSearchesTheBufferAndAsksTheTablesOnlyWhatTheSieveLetsThrough) {
  open(48 * kMebibyte);
  accept(0, 1000);
  flush();
  accept(1000, 1000);
  rocksdb::SetPerfLevel(rocksdb::kEnableCount);
  rocksdb::PerfContext& work = *rocksdb::get_perf_context();
  work.Reset();
  EXPECT_EQ(count_known(2000, 3000), 0U);
  EXPECT_GT(work.bloom_sst_miss_count, 900U);
  EXPECT_EQ(work.bloom_memtable_miss_count + work.bloom_memtable_hit_count, 0U);
  sieve();
  EXPECT_EQ(count_let_through(2000, 3000), 0U);
}

TEST_F(KnownIdsTest, TheirTablesTakeLittleOfTheCacheHoweverManyThereAre) {
  open(kMebibyte);
  for (uint64_t first = 0; first < 100'000; first += 5000) accept(first, 5000);
  EXPECT_EQ(count_known(0, 100'000, 10), 10'000U);
  uint64_t cached = 0;
  database->db().GetIntProperty(database->ids(), rocksdb::DB::Properties::kBlockCacheUsage,
                                &cached);
  EXPECT_GT(cached, 0U);
  EXPECT_LT(cached, kMebibyte / 16);
}

TEST_F(KnownIdsTest, AnIdThatIsWrittenTwiceInOneBufferKeepsItsLaterValue) {
  open(48 * kMebibyte);
  for (const int64_t later_ms : {7, 3, 0}) accept(0, 300, later_ms);
  flush();
  open(48 * kMebibyte);
  EXPECT_EQ(count_known(0, 300), 300U);
}

TEST_F(KnownIdsTest, SalvageLosesOnlyTheDamagedBlockAndThenTheSieveCanBeFilled) {
  open(48 * kMebibyte);
  accept(0, 3000);
  flush();
  const rocksdb::LiveFileMetaData table = tables().at(0);
  ids.reset();
  database.reset();
  Bytes content = must(read_file(scratch.path() / table.relative_filename));
  content[content.size() / 2] ^= 1;
  must(write_private_file(scratch.path() / table.relative_filename, content, IfExists::kReplace));

  open(48 * kMebibyte);
  ids->refill_sieve();
  EXPECT_TRUE(test::eventually([&] {
    return database->condition().take_trouble().damaged_tables.contains(table.relative_filename);
  }));
  EXPECT_FALSE(ids->is_sieving()) << "it has not seen the ids behind the damage";
  must(salvage(*database, table.relative_filename));
  const size_t kept = count_known(0, 3000);
  EXPECT_GT(kept, 2900U);
  EXPECT_LT(kept, 3000U);
  open(48 * kMebibyte);
  sieve();
  EXPECT_EQ(count_known(0, 3000), kept);
}

}  // namespace
}  // namespace smgate::gateway::rocks
