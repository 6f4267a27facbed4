#include "gateway/telemetry/diagnosis.h"

#include <algorithm>

#include "base/reasons.h"

namespace smgate::gateway {
namespace {

constexpr uint64_t kLowDiskInReserves = 4;
constexpr std::chrono::days kCertificateNotice{30};

constexpr double kSaturated = 0.85;
/// A stage that holds a message for less than this is no bottleneck, even if it is the slowest.
constexpr double kSlowStageMs = 10;
/// Under this, a batch shares its inversions and its calls among too few.
constexpr size_t kEfficientBatch = 64;
constexpr uint64_t kNotableBacklog = 1000;

bool is_disk_full(const Vitals& vitals) {
  return vitals.store.free_bytes() < vitals.store.reserve_bytes();
}

v1::Problem problem(v1::Problem::Kind kind, v1::Health health, std::string sentence) {
  v1::Problem made;
  made.set_kind(kind);
  made.set_health(health);
  made.set_sentence(std::move(sentence));
  return made;
}

v1::Diagnosis finding(v1::Bottleneck bottleneck, std::string sentence,
                      v1::Stage stage = v1::STAGE_UNSPECIFIED, std::string setting = {}) {
  v1::Diagnosis made;
  made.set_bottleneck(bottleneck);
  made.set_sentence(std::move(sentence));
  made.set_stage(stage);
  made.set_setting(std::move(setting));
  return made;
}

/// The stage with the most of something. Unspecified if there is none.
const v1::StageTime& stage_with_most(const v1::Sample& sample,
                                     double (v1::StageTime::*figure)() const) {
  const auto found = std::ranges::max_element(sample.stages(), {}, figure);
  return found == sample.stages().end() ? v1::StageTime::default_instance() : *found;
}

bool is_held_by_tenant_limits(const v1::Sample& sample) {
  double held = sample.throttled_per_second();
  for (const auto& [name, rate] : sample.refused_per_second()) {
    for (const Reason& limit :
         {reason::kRateLimited, reason::kQuotaExceeded, reason::kMailboxFull}) {
      if (name == limit.name) held += rate;
    }
  }
  return held > 0.1 * sample.accepted_per_second();
}

v1::Diagnosis diagnose_cpu(const Vitals& vitals, const v1::Sample& sample) {
  double in_engine = 0;
  for (const v1::StageTime& time : sample.stages()) in_engine += time.workers();
  if (in_engine < sample.cpu_load() * vitals.cpu.cores() / 3) {
    return finding(v1::BOTTLENECK_CPU,
                   "The CPU is the limit, mostly outside the engine: have clients send and "
                   "acknowledge in larger batches, or add cores.");
  }
  const v1::Stage stage = stage_with_most(sample, &v1::StageTime::workers).stage();
  switch (stage) {
    case v1::STAGE_VERIFYING:
      return finding(v1::BOTTLENECK_CPU,
                     "The CPU is the limit, mostly verifying signatures: raise "
                     "engine.key_table_bytes if many devices send, or add cores.",
                     stage, "engine.key_table_bytes");
    case v1::STAGE_HASHING:
      if (vitals.gpus.empty()) {
        return finding(v1::BOTTLENECK_CPU,
                       "The CPU is the limit, mostly hashing: add cores, or a GPU.", stage);
      }
      return finding(v1::BOTTLENECK_CPU,
                     "The CPU is the limit, mostly hashing: lower engine.gpu_min_batch_bytes to "
                     "give the GPU more, or add cores.",
                     stage, "engine.gpu_min_batch_bytes");
    default:
      return finding(v1::BOTTLENECK_CPU,
                     "The CPU is the limit, mostly sealing and opening mail: move busy devices "
                     "out of gateway custody, or add cores.",
                     stage);
  }
}

v1::Diagnosis diagnose_saturation(const Vitals& vitals, const v1::Sample& sample) {
  if (vitals.batch_items < kEfficientBatch &&
      sample.admission_batch() >= kSaturated * static_cast<double>(vitals.batch_items)) {
    return finding(v1::BOTTLENECK_BATCH_LIMIT,
                   "The workers are busy with batches that are cut short: raise "
                   "engine.batch_items.",
                   v1::STAGE_QUEUED, "engine.batch_items");
  }
  if (vitals.cpu.workers() < vitals.cpu.cores() && sample.cpu_load() < kSaturated) {
    return finding(v1::BOTTLENECK_WORKERS,
                   "Messages wait for a worker while cores are free: raise engine.workers.",
                   v1::STAGE_QUEUED, "engine.workers");
  }
  return diagnose_cpu(vitals, sample);
}

v1::Diagnosis diagnose_commits(const Vitals& vitals, double mean_ms) {
  if (std::chrono::duration<double, std::milli>(vitals.commit_window).count() > mean_ms / 3) {
    return finding(v1::BOTTLENECK_COMMIT,
                   "Messages mostly wait out the commit window: lower store.commit_window_us.",
                   v1::STAGE_COMMITTING, "store.commit_window_us");
  }
  return finding(v1::BOTTLENECK_COMMIT,
                 "Messages mostly wait for the store to sync: give it a faster disk, or one of "
                 "its own.",
                 v1::STAGE_COMMITTING);
}

bool is_backlog_growing(const v1::Sample& sample, uint64_t before) {
  if (sample.backlog() < before + kNotableBacklog) return false;
  const auto growth = static_cast<double>(sample.backlog() - before);
  return growth > sample.accepted_per_second() * sample.seconds() / 4;
}

}  // namespace

std::vector<v1::Problem> problems_of(const Vitals& vitals, const Tally::Counts& recent_faults,
                                     Time certificate_ends, Time now) {
  std::vector<v1::Problem> problems;
  if (vitals.draining) {
    problems.push_back(
        problem(v1::Problem::KIND_DRAINING, v1::HEALTH_FAILING, "The gateway is shutting down."));
  }
  if (!vitals.store_health) {
    problems.push_back(problem(v1::Problem::KIND_STORE_FAILING, v1::HEALTH_FAILING,
                               vitals.store_health.error().message));
  }
  if (is_disk_full(vitals)) {
    problems.push_back(problem(v1::Problem::KIND_DISK_FULL, v1::HEALTH_FAILING,
                               "Free space is under store.reserve_bytes, so new mail is refused. "
                               "Free some, or enlarge the disk."));
  } else if (vitals.store.free_bytes() / kLowDiskInReserves < vitals.store.reserve_bytes()) {
    problems.push_back(problem(v1::Problem::KIND_DISK_LOW, v1::HEALTH_DEGRADED,
                               "The disk is nearly full. Free some space before mail is refused."));
  }
  for (const v1::StoreGroup& group : vitals.store.groups()) {
    if (!vitals.store_health || group.trouble().empty()) continue;
    problems.push_back(
        problem(v1::Problem::KIND_STORE_FAILING, v1::HEALTH_DEGRADED, group.trouble()));
  }
  if (!recent_faults.empty()) {
    std::string names;
    for (const auto& [name, count] : recent_faults) names += (names.empty() ? "" : ", ") + name;
    problems.push_back(problem(v1::Problem::KIND_FAULTS, v1::HEALTH_DEGRADED,
                               "Faults in the last five minutes: " + names + ". See the log."));
  }
  if (certificate_ends != Time() && certificate_ends < now + kCertificateNotice) {
    problems.push_back(problem(v1::Problem::KIND_CERTIFICATE_ENDING, v1::HEALTH_DEGRADED,
                               "A TLS certificate ends within 30 days. Replace it, and reload."));
  }
  return problems;
}

Status readiness_of(const Vitals& vitals) {
  const std::vector<v1::Problem> problems = problems_of(vitals, {}, {}, {});
  if (problems.empty() || problems.front().health() != v1::HEALTH_FAILING) return {};
  const v1::Problem& worst = problems.front();
  if (worst.kind() == v1::Problem::KIND_DRAINING) return reason::kShuttingDown(worst.sentence());
  if (worst.kind() == v1::Problem::KIND_DISK_FULL) return reason::kDiskFull(worst.sentence());
  return vitals.store_health;
}

v1::Diagnosis diagnose(const Vitals& vitals, const v1::Sample& sample, uint64_t backlog_before) {
  if (!vitals.store_health || is_disk_full(vitals)) {
    return finding(v1::BOTTLENECK_STORE,
                   "The store is full or failing, so new mail is refused: see to that first.",
                   v1::STAGE_COMMITTING);
  }
  const v1::StageTime& slowest = stage_with_most(sample, &v1::StageTime::mean_ms);
  const auto is_slow = [&](v1::Stage stage) {
    return slowest.stage() == stage && slowest.mean_ms() >= kSlowStageMs;
  };
  // Then any stage may look slow, for want of a core to notice that it is done.
  if (slowest.mean_ms() >= kSlowStageMs && sample.host_load() >= kSaturated &&
      sample.cpu_load() < sample.host_load() / 2) {
    return finding(v1::BOTTLENECK_BUSY_HOST,
                   "Other programs are taking most of this machine's CPU: move them elsewhere, or "
                   "add cores.");
  }
  const bool is_saturated = std::max(sample.worker_load(), sample.cpu_load()) >= kSaturated;
  if (!sample.stages().empty() && (is_saturated || is_slow(v1::STAGE_QUEUED))) {
    return diagnose_saturation(vitals, sample);
  }
  if (is_held_by_tenant_limits(sample)) {
    return finding(v1::BOTTLENECK_TENANT_LIMITS,
                   "Tenants' own limits hold mail back, and the gateway has room: raise their "
                   "rates, quotas or mailbox depths.");
  }
  if (sample.stages().empty()) return finding(v1::BOTTLENECK_IDLE, "There is no traffic.");
  if (is_slow(v1::STAGE_COMMITTING)) return diagnose_commits(vitals, slowest.mean_ms());
  if (is_slow(v1::STAGE_DELIVERING) || is_backlog_growing(sample, backlog_before)) {
    return finding(v1::BOTTLENECK_READERS,
                   "Mail comes faster than its readers take it: check that they are online, and "
                   "widen their windows or add workers to their feeds.",
                   v1::STAGE_DELIVERING);
  }
  return finding(v1::BOTTLENECK_NONE,
                 "Nothing limits the gateway: it keeps up, with room to spare.");
}

v1::GpuIdleReason why_gpus_idle(const Vitals& vitals, const v1::Sample& sample) {
  if (sample.gpu_bytes_per_second() > 0) return v1::GPU_IDLE_REASON_UNSPECIFIED;
  if (vitals.gpu_unusable != v1::GPU_IDLE_REASON_UNSPECIFIED) return vitals.gpu_unusable;
  return sample.cpu_bytes_per_second() > 0 ? v1::GPU_IDLE_REASON_SMALL_BATCHES
                                           : v1::GPU_IDLE_REASON_NO_TRAFFIC;
}

}  // namespace smgate::gateway
