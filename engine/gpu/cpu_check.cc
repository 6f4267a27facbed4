#include "engine/gpu/cpu_check.h"

#include <array>

namespace smgate::engine::gpu {

void settle_on_cpu(const cpu::HashKernels& cpu, std::span<IntegrityJob> jobs) {
  constexpr size_t kGroup = 256;
  std::array<DigestJob, kGroup> hashes;
  std::array<IntegrityJob*, kGroup> owners;
  for (auto job = jobs.begin(); job != jobs.end();) {
    size_t count = 0;
    for (; job != jobs.end() && count < kGroup; ++job) {
      if (job->intact) continue;
      hashes[count].message = job->message;
      owners[count++] = &*job;
    }
    if (count != 0) cpu.digest(std::span(hashes).first(count));
    for (size_t i = 0; i < count; ++i) owners[i]->intact = hashes[i].digest == owners[i]->expected;
  }
}

void forget_verdicts(std::span<IntegrityJob> jobs) {
  for (IntegrityJob& job : jobs) job.intact = false;
}

}  // namespace smgate::engine::gpu
