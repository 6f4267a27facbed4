#include "engine/gpu/known_answers.h"

#include <random>

namespace smgate::engine::gpu {

Status check_known_answers(Pipeline& pipeline, const cpu::HashKernels& cpu,
                           const LaunchShape& launch) {
  // Several tiles, every length of padding, and a few messages that outlast a slice in each slot.
  constexpr size_t kMessages = 3 * kTileLanes + 7;
  constexpr size_t kLongMessages = 3;
  constexpr size_t kLongSize = 40'000;
  Bytes data(kLongSize + kMessages, '\0');
  std::ranges::generate(data, std::minstd_rand());

  std::vector<DigestJob> answers(kMessages);
  for (size_t i = 0; i < kMessages; ++i) {
    const size_t size = i < kMessages - kLongMessages ? i : kLongSize;
    answers[i].message[0] = ByteView(data).subspan(i, size);
  }
  cpu.digest(answers);

  const auto damaged = [](size_t i) { return i % 3 == 0; };
  std::vector<IntegrityJob> jobs;
  for (size_t i = 0; i < kMessages; ++i) {
    jobs.push_back({answers[i].message, answers[i].digest});
    if (damaged(i)) jobs[i].expected[i % kDigestBytes] ^= 1;
  }
  SMGATE_TRY(pipeline.run(pipeline.sort(jobs), launch));
  for (size_t i = 0; i < kMessages; ++i) {
    if (jobs[i].intact == damaged(i)) return kDeviceWrong("it failed the known-answer test");
  }
  return {};
}

}  // namespace smgate::engine::gpu
