// Ways to arrange SM2's KDF and C3, without the curve arithmetic. Alone among the cases, these
// reach behind the public API, which offers only the fastest.

#include "base/random.h"
#include "engine/cpu/dispatch.h"
#include "engine/cpu/sm3/sm3.h"
#include "tools/bench/bench.h"

namespace smgate::bench {
namespace {

namespace cpu = engine::cpu;
namespace sm3 = cpu::sm3;

constexpr int kSize = 1 << 20;

cpu::Features features() { return cpu::features_of(shared_engine().isa()); }

template <class Encrypt>
void measure_payloads(benchmark::State& state, size_t count, Encrypt encrypt) {
  const auto point = cpu::SharedPoint::random();
  const std::vector<Bytes> inputs = random_messages(count, size_of(state));
  std::vector<Bytes> outputs = inputs;
  std::vector<cpu::PayloadJob> jobs(count);
  for (size_t i = 0; i < count; ++i) jobs[i] = {&point, inputs[i], writable(outputs[i])};
  measure(state, count, size_of(state), [&] { encrypt(jobs); });
}

void measure_core(benchmark::State& state, size_t count, const sm3::Core& core) {
  measure_payloads(state, count, [&](std::span<cpu::PayloadJob> jobs) {
    sm3::process_payloads(core, sm3::Direction::kEncrypt, jobs);
  });
}

/// ParaSM2's encryption, in the four lanes that the paper uses.
void bundles(benchmark::State& state) {
  const sm3::Core& core = cpu::sm3_core_for(features() & (cpu::kSse | cpu::kNeon));
  if (core.lanes < 3) return state.SkipWithError("A bundle needs a vector.");
  measure_payloads(state, 1, [&](auto& jobs) { sm3::encrypt_in_bundles(core, jobs[0]); });
}
BENCHMARK(bundles)->Name("arrangement/bundles")->Arg(kSize);

/// ParaSM2's decryption: the KDF in lanes, and then C3 with the three-word expansion.
void two_passes(benchmark::State& state) {
  sm3::Core core = cpu::sm3_core_for(features());
  core.apply_key_stream_and_hash = nullptr;
  measure_core(state, 1, core);
}
BENCHMARK(two_passes)->Name("arrangement/two_passes")->Arg(kSize);

template <size_t kCount>
void shipped(benchmark::State& state) {
  measure_core(state, kCount, cpu::sm3_core_for(features()));
}
BENCHMARK(shipped<1>)->Name("arrangement/shipped")->Arg(kSize);
BENCHMARK(shipped<32>)->Name("arrangement/lane_each")->Arg(64)->Arg(kSize);

}  // namespace
}  // namespace smgate::bench
