#include <cstdlib>
#include <iostream>
#include <map>

#include "base/random.h"
#include "engine/cpu/features.h"
#include "tools/bench/bench.h"

namespace smgate::bench {

const engine::Engine& shared_engine() {
  static const Result<engine::Engine> engine = engine::Engine::create();
  if (!engine) require(false, engine.error().message.c_str());
  return *engine;
}

void require(bool condition, const char* what) {
  if (condition) return;
  std::cerr << "smgate-bench: " << what << '\n';
  std::_Exit(EXIT_FAILURE);
}

std::vector<Bytes> random_messages(size_t count, size_t size) {
  std::vector<Bytes> messages(count);
  for (Bytes& message : messages) message = random_bytes(size);
  return messages;
}

void batch_sizes(benchmark::internal::Benchmark* cases) {
  cases->Arg(64)->Arg(256)->Arg(300)->Arg(1024)->Arg(8192);
}

void single_sizes(benchmark::internal::Benchmark* cases) {
  cases->RangeMultiplier(2)->Range(8, 128 << 10);
}

namespace {

void print_help() {
  std::cout
      << "Times the engine and its peers on one thread. For example:\n"
         "  SMGATE_ISA=avx2 smgate-bench --without=gfni --benchmark_filter=sm4gcm/batch\n\n"
         "--without=aes|vaes|gfni|ifma runs the engine as on a CPU that lacks the feature.\n\n";
  benchmark::PrintDefaultHelp();
}

/// From the arguments that Google Benchmark has left.
engine::cpu::Features features_to_hide(std::span<char*> arguments) {
  const std::map<std::string_view, engine::cpu::Features> options{
      {"--without=aes", engine::cpu::kAes},
      {"--without=vaes", engine::cpu::kVaes},
      {"--without=gfni", engine::cpu::kGfni},
      {"--without=ifma", engine::cpu::kIfma},
  };
  engine::cpu::Features hidden = 0;
  for (const std::string argument : arguments) {
    require(options.contains(argument),
            ("There is no option " + argument + ". See --help.").c_str());
    hidden |= options.at(argument);
  }
  return hidden;
}

}  // namespace
}  // namespace smgate::bench

// NOLINTNEXTLINE(bugprone-exception-escape): running out of memory may abort the benchmark.
int main(int argc, char** argv) {
  using namespace smgate;
  benchmark::Initialize(&argc, argv, bench::print_help);
  const engine::cpu::HiddenFeatures hidden(bench::features_to_hide({argv + 1, argv + argc}));
  benchmark::AddCustomContext("isa", std::string(name_of(bench::shared_engine().isa())));
  benchmark::AddCustomContext("engine", bench::shared_engine().description());
  bench::require(benchmark::RunSpecifiedBenchmarks() != 0, "No case matches the filter.");
  benchmark::Shutdown();
}
