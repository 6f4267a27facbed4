#pragma once

#include "base/random.h"
#include "tools/bench/bench.h"

namespace smgate::bench {

/// Messages with their own keys and nonces, and the jobs that seal them. They start out sealed by
/// the engine, so that a peer can be checked against it.
struct GcmWork {
  GcmWork(size_t count, size_t size)
      : keys(count),
        nonces(random_messages(count, engine::kGcmNonceSize)),
        plaintexts(random_messages(count, size)),
        sealed(count, Bytes(size + engine::kGcmTagSize, '\0')),
        jobs(count) {
    for (size_t i = 0; i < count; ++i) {
      keys[i] = engine::Sm4Key::random();
      jobs[i] = {&keys[i], nonces[i], {}, plaintexts[i], writable(sealed[i])};
    }
    shared_engine().seal(jobs);
    require(jobs.back().outcome == engine::Outcome::kOk, "Sealing failed.");
  }

  /// Times `seal_all`, which must give what the engine gave.
  template <class SealAll>
  void measure_sealing(benchmark::State& state, SealAll seal_all) {
    const std::vector<Bytes> expected = sealed;
    for (Bytes& each : sealed) wipe(each);
    measure(state, jobs.size(), size_of(state), seal_all);
    require(sealed == expected, "Two runs of SM4-GCM disagree.");
  }

  std::vector<engine::Sm4Key> keys;
  std::vector<Bytes> nonces;
  std::vector<Bytes> plaintexts;
  std::vector<Bytes> sealed;
  std::vector<engine::GcmJob> jobs;
};

}  // namespace smgate::bench
