#include <cmath>
#include <limits>
#include <random>
#include <utility>

#include "engine/gpu/bench/bench.h"

namespace smgate::engine::gpu::bench {
namespace {

bool is_damaged(size_t job) { return job % 61 == 7; }

}  // namespace

Workload::Workload(const Engine& cpu, ByteView pool, const Sizes& sizes, size_t count) {
  std::minstd_rand random;
  std::uniform_real_distribution<double> share;
  const double ratio = static_cast<double>(sizes.most) / static_cast<double>(sizes.least);
  std::vector<DigestJob> distinct;
  for (ByteView rest = pool; distinct.size() < count && rest.size() >= sizes.most;) {
    const auto size =
        static_cast<size_t>(static_cast<double>(sizes.least) * std::pow(ratio, share(random)));
    distinct.push_back({{rest.first(size)}});
    rest = rest.subspan(size);
  }
  cpu.digest(distinct);

  jobs_.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    const DigestJob& source = distinct[i % distinct.size()];
    IntegrityJob& job =
        jobs_.emplace_back(IntegrityJob{source.message, source.digest, is_damaged(i)});
    if (is_damaged(i)) job.expected[i % kDigestBytes] ^= 1;
    sorted_.emplace_back(job);
    bytes_ += size_of(job.message);
  }
  sort_by_length(sorted_);
}

Status Workload::audit() {
  for (size_t i = 0; i < jobs_.size(); ++i) {
    if (std::exchange(jobs_[i].intact, is_damaged(i)) == is_damaged(i)) {
      return kDeviceWrong("message " + std::to_string(i) + " got the wrong verdict");
    }
  }
  return {};
}

Result<double> best_time(const Bench& bench, Workload& workload,
                         const std::function<Result<double>()>& run) {
  double best = std::numeric_limits<double>::max();
  for (int i = 0; i < bench.runs; ++i) {
    SMGATE_ASSIGN(const double milliseconds, run());
    SMGATE_TRY(workload.audit());
    best = std::min(best, milliseconds);
  }
  return best;
}

}  // namespace smgate::engine::gpu::bench
