#include "tools/bench/gcm_work.h"

namespace smgate::bench {
namespace {

template <size_t kCount>
void seal(benchmark::State& state) {
  GcmWork work(kCount, size_of(state));
  work.measure_sealing(state, [&] { shared_engine().seal(work.jobs); });
}
BENCHMARK(seal<1>)->Name("sm4gcm/single")->Apply(single_sizes);
BENCHMARK(seal<kBatchSize>)->Name("sm4gcm/batch")->Apply(batch_sizes);

void seal_with_one_key(benchmark::State& state) {
  GcmWork work(kBatchSize, size_of(state));
  for (engine::GcmJob& job : work.jobs) job.key = work.keys.data();
  measure(state, kBatchSize, size_of(state), [&] { shared_engine().seal(work.jobs); });
}
BENCHMARK(seal_with_one_key)->Name("sm4gcm/one_key")->Arg(300)->Arg(1024);

template <size_t kCount>
void open(benchmark::State& state) {
  GcmWork work(kCount, size_of(state));
  for (size_t i = 0; i < kCount; ++i) {
    work.jobs[i].input = work.sealed[i];
    work.jobs[i].output = writable(work.plaintexts[i]);
  }
  measure(state, kCount, size_of(state), [&] { shared_engine().open(work.jobs); });
  require(work.jobs.back().outcome == engine::Outcome::kOk, "Opening failed.");
}
BENCHMARK(open<1>)->Name("sm4gcm/open/single")->Apply(single_sizes);
BENCHMARK(open<kBatchSize>)->Name("sm4gcm/open/batch")->Arg(300)->Arg(1024);

}  // namespace
}  // namespace smgate::bench
