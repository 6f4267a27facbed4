#pragma once

// What the benchmark's cases share. A peer's case is named peer/LIBRARY/ and then as ours is, and
// does the same work on the same kind of input.

#include <benchmark/benchmark.h>

#include <vector>

#include "engine/engine.h"

namespace smgate::bench {

/// The jobs in one call of a batch case.
inline constexpr size_t kBatchSize = 256;

/// With the default options, on the path that `SMGATE_ISA` names.
const engine::Engine& shared_engine();

/// Ends the program if a case did not do its work, since its figure would then mean nothing.
void require(bool condition, const char* what);

/// The case's first argument.
inline size_t size_of(const benchmark::State& state) { return static_cast<size_t>(state.range(0)); }

/// Times `work`, which handles `items` things of `bytes_each` bytes a call.
template <class Work>
void measure(benchmark::State& state, size_t items, size_t bytes_each, Work work) {
  for ([[maybe_unused]] auto iteration : state) {
    work();
    benchmark::ClobberMemory();
  }
  const int64_t done = state.iterations() * static_cast<int64_t>(items);
  state.SetItemsProcessed(done);
  if (bytes_each != 0) state.SetBytesProcessed(done * static_cast<int64_t>(bytes_each));
}

/// `count` separate strings of `size` random bytes.
std::vector<Bytes> random_messages(size_t count, size_t size);

// The sizes of a family of cases, for `Apply`.
void batch_sizes(benchmark::internal::Benchmark* cases);
void single_sizes(benchmark::internal::Benchmark* cases);  ///< 8 B to 128 KiB.

}  // namespace smgate::bench
