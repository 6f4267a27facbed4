#include "base/random.h"
#include "tools/bench/bench.h"

namespace smgate::bench {
namespace {

template <size_t kCount>
void digest(benchmark::State& state) {
  const std::vector<Bytes> messages = random_messages(kCount, size_of(state));
  std::vector<engine::DigestJob> jobs(kCount);
  for (size_t i = 0; i < kCount; ++i) jobs[i].message = {messages[i]};
  measure(state, kCount, size_of(state), [&] { shared_engine().digest(jobs); });
}
BENCHMARK(digest<1>)->Name("sm3/single")->Apply(single_sizes);
BENCHMARK(digest<kBatchSize>)->Name("sm3/batch")->Apply(batch_sizes);

/// As an envelope's digest: a label, a header, a length and a body, of sizes that vary.
void digest_pieces(benchmark::State& state) {
  const std::vector<Bytes> messages = random_messages(kBatchSize, 2 * size_of(state));
  std::vector<engine::DigestJob> jobs(kBatchSize);
  for (size_t i = 0; i < kBatchSize; ++i) {
    const size_t size = size_of(state) + 2 * (i * 101 % kBatchSize) - (kBatchSize - 1);
    const ByteView all = ByteView(messages[i]).first(size);
    jobs[i].message = {all.first(24), all.subspan(24, 200), all.subspan(224, 4), all.subspan(228)};
  }
  measure(state, kBatchSize, size_of(state), [&] { shared_engine().digest(jobs); });
}
BENCHMARK(digest_pieces)->Name("sm3/pieces")->Arg(1300);

/// With one key.
template <size_t kCount>
void mac(benchmark::State& state) {
  const Bytes key = random_bytes(32);
  const std::vector<Bytes> messages = random_messages(kCount, size_of(state));
  std::vector<engine::MacJob> jobs(kCount);
  for (size_t i = 0; i < kCount; ++i) jobs[i] = {.key = key, .message = messages[i]};
  measure(state, kCount, size_of(state), [&] { shared_engine().mac(jobs); });
}
BENCHMARK(mac<1>)->Name("hmac/single")->Arg(50);
BENCHMARK(mac<kBatchSize>)->Name("hmac/batch")->Arg(50);

}  // namespace
}  // namespace smgate::bench
