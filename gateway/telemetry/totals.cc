#include "gateway/telemetry/totals.h"

#include <algorithm>
#include <numeric>

namespace smgate::gateway {
namespace {

Totals::Batches total_of(const BatchCounter& counter) {
  return {counter.batches, counter.items, counter.squares};
}

Totals::Stage total_of(const StageCounter& counter) {
  return {counter.items, counter.held_microseconds, counter.busy_nanoseconds};
}

Stages<Totals::Stage> total_of(const Stages<StageCounter>& stages) {
  return {total_of(stages.queued),        total_of(stages.hashing),
          total_of(stages.verifying),     total_of(stages.sealing),
          total_of(stages.committing),    total_of(stages.queued_to_open),
          total_of(stages.decapsulating), total_of(stages.delivering)};
}

/// Zero where there is nothing to divide by.
double ratio_of(auto part, auto whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

/// Counters are read one after another, so a part can seem a little more than its whole.
double share_of(auto part, auto whole) { return std::min(1.0, ratio_of(part, whole)); }

/// Averaged over the items, so that quiet tenants' many batches of one do not hide the full ones.
double usual_batch(const Totals::Batches& from, const Totals::Batches& to) {
  return ratio_of(to.squares - from.squares, to.items - from.items);
}

double mean_batch(const Totals::Batches& from, const Totals::Batches& to) {
  return ratio_of(to.items - from.items, to.batches - from.batches);
}

v1::Latency latency_of(const Histogram::Counts& counts) {
  v1::Latency latency;
  latency.set_p50_ms(1e3 * counts.quantile(0.5));
  latency.set_p99_ms(1e3 * counts.quantile(0.99));
  return latency;
}

void add_stages(const Interval& interval, v1::Sample& sample) {
  using Of = Stages<Totals::Stage>;
  const auto add = [&](v1::Stage stage, std::initializer_list<Totals::Stage Of::*> parts) {
    v1::StageTime time;
    for (const auto part : parts) {
      const Totals::Stage& from = interval.from.stages.*part;
      const Totals::Stage& to = interval.to.stages.*part;
      if (to.items == from.items) continue;
      time.set_stage(stage);
      time.set_mean_ms(time.mean_ms() + ratio_of(to.held_microseconds - from.held_microseconds,
                                                 1000 * (to.items - from.items)));
      time.set_workers(
          ratio_of(to.busy_nanoseconds - from.busy_nanoseconds, 1e9 * interval.seconds()));
    }
    if (time.stage() == stage) *sample.add_stages() = std::move(time);
  };
  add(v1::STAGE_QUEUED, {&Of::queued, &Of::queued_to_open});
  add(v1::STAGE_HASHING, {&Of::hashing});
  add(v1::STAGE_VERIFYING, {&Of::verifying});
  add(v1::STAGE_SEALING, {&Of::sealing});
  add(v1::STAGE_COMMITTING, {&Of::committing});
  add(v1::STAGE_DECAPSULATING, {&Of::decapsulating});
  add(v1::STAGE_DELIVERING, {&Of::delivering});
}

}  // namespace

Totals::Totals(const Counters& counters, const Vitals& vitals, Instant now)
    : taken(now),
      accepted(counters.accepted),
      delivered(counters.delivered),
      throttled(counters.throttled),
      refused(counters.refused.counts()),
      faults(counters.faults.counts()),
      acceptance(counters.acceptance.counts()),
      delivery(counters.delivery.counts()),
      admission(total_of(counters.admission)),
      opening(total_of(counters.opening)),
      commits(total_of(counters.commits)),
      sm2_jobs(counters.sm2_jobs),
      sm2_lanes(counters.sm2_lanes),
      stages(total_of(counters.stages)),
      copies(counters.traffic.copies),
      backlog(vitals.backlog),
      cores(vitals.cpu.cores()),
      workers(vitals.cpu.workers()),
      workers_busy(vitals.workers_busy),
      cpu_seconds(vitals.cpu_seconds),
      host(vitals.host),
      cpu_checked_bytes(vitals.cpu.checked_bytes()) {
  std::ranges::copy(counters.traffic.messages, messages_by_size.begin());
  std::ranges::copy(counters.traffic.bytes, bytes_by_size.begin());
  for (const v1::Processor& gpu : vitals.gpus) gpu_checked_bytes.push_back(gpu.checked_bytes());
}

uint64_t Totals::accepted_bytes() const {
  return std::reduce(bytes_by_size.begin(), bytes_by_size.end());
}

Tally::Counts Interval::rise(Tally::Counts Totals::* tally) const {
  Tally::Counts risen = to.*tally;
  for (const auto& [name, count] : from.*tally) risen[name] -= count;
  std::erase_if(risen, [](const auto& entry) { return entry.second == 0; });
  return risen;
}

uint64_t Interval::checked_by_gpu(size_t device) const {
  const auto of = [device](const Totals& totals) {
    return device < totals.gpu_checked_bytes.size() ? totals.gpu_checked_bytes[device] : 0;
  };
  return of(to) - std::min(of(to), of(from));
}

v1::Sample Interval::sample() const {
  const auto rate = [&](uint64_t count) { return ratio_of(count, seconds()); };
  v1::Sample sample;
  sample.set_at_ms(to_unix_ms(to.wall_time));
  sample.set_seconds(seconds());
  sample.set_accepted_per_second(rate(to.accepted - from.accepted));
  sample.set_bytes_per_second(rate(to.accepted_bytes() - from.accepted_bytes()));
  sample.set_delivered_per_second(rate(to.delivered - from.delivered));
  sample.set_throttled_per_second(rate(to.throttled - from.throttled));
  for (const auto& [reason, count] : rise(&Totals::refused)) {
    (*sample.mutable_refused_per_second())[reason] = rate(count);
  }
  if (const Histogram::Counts counts = to.acceptance - from.acceptance; counts.total() > 0) {
    *sample.mutable_acceptance() = latency_of(counts);
  }
  if (const Histogram::Counts counts = to.delivery - from.delivery; counts.total() > 0) {
    *sample.mutable_delivery() = latency_of(counts);
  }
  sample.set_backlog(to.backlog);

  add_stages(*this, sample);
  sample.set_admission_batch(usual_batch(from.admission, to.admission));
  sample.set_opening_batch(usual_batch(from.opening, to.opening));
  sample.set_commit_batch(mean_batch(from.commits, to.commits));
  sample.set_lane_fill(share_of(to.sm2_jobs - from.sm2_jobs, to.sm2_lanes - from.sm2_lanes));

  const std::chrono::duration<double> busy = to.workers_busy - from.workers_busy;
  sample.set_worker_load(share_of(busy.count(), seconds() * to.workers));
  sample.set_cpu_load(share_of(to.cpu_seconds - from.cpu_seconds, seconds() * to.cores));
  sample.set_host_load(share_of(to.host.busy - from.host.busy, to.host.all - from.host.all));
  sample.set_cpu_bytes_per_second(rate(to.cpu_checked_bytes - from.cpu_checked_bytes));
  uint64_t by_gpus = 0;
  for (size_t i = 0; i < to.gpu_checked_bytes.size(); ++i) by_gpus += checked_by_gpu(i);
  sample.set_gpu_bytes_per_second(rate(by_gpus));
  return sample;
}

v1::TrafficMix Interval::mix() const {
  Totals::SizeClasses counts{};
  std::ranges::transform(to.messages_by_size, from.messages_by_size, counts.begin(),
                         std::minus<>());
  const uint64_t messages = std::reduce(counts.begin(), counts.end());
  v1::TrafficMix mix;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 0) continue;
    v1::TrafficMix::Size& size = *mix.add_sizes();
    size.set_bytes(
        static_cast<uint32_t>((to.bytes_by_size[i] - from.bytes_by_size[i]) / counts[i]));
    size.set_share(ratio_of(counts[i], messages));
  }
  const uint64_t copies = to.copies - from.copies;
  mix.set_fan_out(ratio_of(copies, messages));
  mix.set_gateway_custody_share(share_of(to.opening.items - from.opening.items, copies));
  return mix;
}

}  // namespace smgate::gateway
