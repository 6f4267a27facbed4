#include <random>

#include "tools/bench/sm2_work.h"

namespace smgate::bench {
namespace {

using engine::Engine;

template <size_t kCount>
void generate_keys(benchmark::State& state) {
  std::vector<engine::KeyPair> keys(kCount);
  measure(state, kCount, 0, [&] { uncached_engine().generate_keys(keys); });
  require(uncached_engine().is_on_curve(keys.back().public_key), "A key is off the curve.");
}
BENCHMARK(generate_keys<1>)->Name("sm2/keygen/single");
BENCHMARK(generate_keys<kBatchSize>)->Name("sm2/keygen/batch");

template <class Job>
using Operation = void (Engine::*)(std::span<Job>) const;

template <class Job>
void with_distinct_keys(benchmark::State& state, Operation<Job> operation,
                        std::vector<Job> Sm2Work::* jobs, size_t count) {
  Sm2Work work(count);
  measure(state, count, 0, [&] { (uncached_engine().*operation)(work.*jobs); });
  require_all_ok(work.*jobs);
  work.check();
}

/// Each job of a batch has one of 1,000 keys, at random, and all of them have earned a table.
template <class Job>
void with_frequent_keys(benchmark::State& state, Operation<Job> operation,
                        std::vector<Job> Sm2Work::* jobs) {
  constexpr size_t kKeys = 1000;
  static Sm2Work work(kKeys);
  std::vector<Job>& all = work.*jobs;
  [[maybe_unused]] static const bool warm = [&] {
    for (int round = 0; round < 40; ++round) (shared_engine().*operation)(all);
    return true;
  }();

  std::minstd_rand random;
  measure(state, kBatchSize, 0, [&] {
    for (size_t i = 0; i < kBatchSize; ++i) std::swap(all[i], all[i + random() % (kKeys - i)]);
    (shared_engine().*operation)(std::span(all).first(kBatchSize));
  });
  require_all_ok(all);
  work.check();
}

template <class Job>
void add_cases(const std::string& name, Operation<Job> operation,
               std::vector<Job> Sm2Work::* jobs) {
  const std::string prefix = "sm2/" + name;
  benchmark::RegisterBenchmark((prefix + "/single").c_str(), with_distinct_keys<Job>, operation,
                               jobs, 1);
  benchmark::RegisterBenchmark((prefix + "/batch").c_str(), with_distinct_keys<Job>, operation,
                               jobs, kBatchSize);
  if constexpr (std::is_same_v<decltype(Job::key), const engine::PublicKey*>) {
    benchmark::RegisterBenchmark((prefix + "/cached").c_str(), with_frequent_keys<Job>, operation,
                                 jobs);
  }
}

[[maybe_unused]] const bool kRegistered = [] {
  add_cases("encrypt", &Engine::encrypt, &Sm2Work::encryptions);
  add_cases("decrypt", &Engine::decrypt, &Sm2Work::decryptions);
  add_cases("sign", &Engine::sign, &Sm2Work::signings);
  add_cases("verify", &Engine::verify, &Sm2Work::verifications);
  return true;
}();

}  // namespace
}  // namespace smgate::bench
