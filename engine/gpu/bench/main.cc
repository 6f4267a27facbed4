// Checks each device against the CPU, and then times it. See bench.sh.

#include <unistd.h>

#include <cstdio>
#include <random>

#include "engine/gpu/bench/bench.h"
#include "engine/gpu/discovery.h"

namespace smgate::engine::gpu::bench {
namespace {

/// As CTest and Automake take it: the test could not run here.
constexpr int kNoDevice = 77;
constexpr size_t kMiB = size_t{1} << 20;

Bytes random_pool(size_t size) {
  Bytes pool(size, '\0');
  std::mt19937_64 random;
  for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
    const uint64_t word = random();
    std::memcpy(&pool[at], &word, sizeof word);
  }
  return pool;
}

size_t host_memory() {
  return static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

Status check_correctness(const Bench& bench) {
  SMGATE_ASSIGN(const auto pipeline, Pipeline::open(bench.target, Capacity(), kPatience));
  const auto check = [&](const Sizes& sizes, size_t count) -> Status {
    Workload workload(bench.cpu, bench.pool, sizes, count);
    SMGATE_TRY(pipeline->run(workload.sorted()));
    return workload.audit();
  };
  for (size_t size = 1; size <= 300; ++size) SMGATE_TRY(check({"", size, size}, 8));
  SMGATE_TRY(check({"", 1, bench.pool.size() / 64}, 512));
  std::puts("Its verdicts are the CPU's. So must those of every timed run be.");
  return {};
}

Result<std::unique_ptr<Lab>> open_lab(const std::filesystem::path& folder, const Target& target) {
  const std::string plugin = target.name.substr(0, target.name.find(':'));
  SMGATE_ASSIGN(void* const entry,
                load_symbol(folder / ("smgate-lab-" + plugin + ".so"), kLabSymbol));
  Lab* lab = nullptr;
  SMGATE_TRY(status_of(reinterpret_cast<OpenLab*>(entry)(target.index, target.properties, lab)));
  return std::unique_ptr<Lab>(lab);
}

Status run(const std::filesystem::path& folder, const std::vector<Target>& targets, bool quick) {
  SMGATE_ASSIGN(const Engine cpu, Engine::create());
  const Bytes pool = random_pool(quick ? kMiB / 4 : 1024 * kMiB);
  std::printf("CPU: %s\n", cpu.description().c_str());
  for (const Target& target : targets) {
    std::printf("\n%s, %u multiprocessors\n", target.name.c_str(),
                target.properties.multiprocessors);
    SMGATE_ASSIGN(auto lab, open_lab(folder, target));
    const size_t room = std::min<size_t>(target.properties.memory_bytes / 4, host_memory() / 4);
    const Bench bench{target,      std::move(lab), cpu, pool, quick ? kMiB : room,
                      pool.size(), quick ? 1 : 5};
    SMGATE_TRY(check_correctness(bench));
    SMGATE_TRY(report_resident(bench));
    SMGATE_TRY(report_transfers(bench));
  }

  SMGATE_ASSIGN(const Engine engine,
                Engine::create({.gpu = {.use = GpuUse::kRequired, .plugins = folder}}));
  std::printf("\n%s\n", engine.gpu_description().c_str());
  return {};
}

int run_command(std::span<char*> arguments) {
  const bool quick = !arguments.empty() && arguments.front() == std::string_view("--quick");
  if (quick) arguments = arguments.subspan(1);
  if (arguments.size() > 1 || (!arguments.empty() && arguments.front()[0] == '-')) {
    std::fputs(
        "Usage: smgate-gpu-bench [--quick] [PLUGIN FOLDER]\n"
        "--quick checks the verdicts on small batches, whose times mean nothing.\n",
        stderr);
    return EXIT_FAILURE;
  }
  const std::filesystem::path folder = arguments.empty() ? program_folder() : arguments.front();
  const Discovery found = discover(folder);
  for (const std::string& problem : found.problems) std::fprintf(stderr, "%s\n", problem.c_str());
  if (found.targets.empty()) return kNoDevice;

  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const Status status = run(folder, found.targets, quick);
  if (!status) std::fprintf(stderr, "\nFAILED: %s\n", status.error().message.c_str());
  return status ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace smgate::engine::gpu::bench

// NOLINTNEXTLINE(bugprone-exception-escape): running out of memory may abort the benchmark.
int main(int argc, char** argv) {
  return smgate::engine::gpu::bench::run_command({argv + 1, argv + argc});
}
