#include "gateway/telemetry/monitor.h"

#include "gateway/telemetry/diagnosis.h"
#include "gateway/telemetry/exposition.h"
#include "gateway/telemetry/history.h"

namespace smgate::gateway {
namespace {

constexpr std::chrono::seconds kRecent{5};
constexpr std::chrono::minutes kFaultsMatterFor{5};

void add_processors(const Vitals& vitals, const Interval& recent, v1::GetStatusResponse& status) {
  v1::Processor& cpu = *status.add_processors();
  cpu = vitals.cpu;
  cpu.set_state(status.recent().stages().empty() ? v1::Processor::STATE_IDLE
                                                 : v1::Processor::STATE_WORKING);
  for (size_t i = 0; i < vitals.gpus.size(); ++i) {
    v1::Processor& gpu = *status.add_processors();
    gpu = vitals.gpus[i];
    if (gpu.state() == v1::Processor::STATE_IDLE && recent.checked_by_gpu(i) > 0) {
      gpu.set_state(v1::Processor::STATE_WORKING);
    }
  }
  status.set_gpu_idle_reason(why_gpus_idle(vitals, status.recent()));
  status.set_gpu_detail(vitals.gpu_detail);
}

}  // namespace

Monitor::Monitor(const Counters& counters, Probe probe)
    : counters_(counters),
      probe_(std::move(probe)),
      history_(std::make_unique<History>(Totals(counters_, probe_(), instant_now()))) {}

Monitor::~Monitor() = default;

void Monitor::sample(Instant now) {
  // Only this thread changes the history, so it may look without the lock.
  if (!history_->is_due(now)) return;
  Totals totals(counters_, probe_(), now);
  const std::scoped_lock lock(mutex_);
  history_->add(std::move(totals));
}

Result<v1::GetStatusResponse> Monitor::get_status(const v1::GetStatusRequest& /*request*/) const {
  const Vitals vitals = probe_();
  v1::GetStatusResponse status;
  status.set_version(vitals.version);
  status.set_started_at_ms(to_unix_ms(started_));
  *status.mutable_store() = vitals.store;
  status.mutable_store()->set_last_backup_at_ms(counters_.last_backup_at_ms);
  status.mutable_gateways()->Add(vitals.gateways.begin(), vitals.gateways.end());

  const std::scoped_lock lock(mutex_);
  const std::vector<v1::Problem> problems =
      problems_of(vitals, history_->last(kFaultsMatterFor).rise(&Totals::faults),
                  from_unix_ms(counters_.certificate_expires_at_ms), system_time());
  status.set_health(problems.empty() ? v1::HEALTH_OK : problems.front().health());
  status.mutable_problems()->Add(problems.begin(), problems.end());

  const Interval recent = history_->last(kRecent);
  *status.mutable_recent() = recent.sample();
  *status.mutable_diagnosis() = diagnose(vitals, status.recent(), recent.from.backlog);
  add_processors(vitals, recent, status);

  const Interval hour = history_->last(History::kKept);
  const Tally::Counts refused = hour.rise(&Totals::refused);
  const Tally::Counts faults = hour.rise(&Totals::faults);
  status.mutable_refused_last_hour()->insert(refused.begin(), refused.end());
  status.mutable_faults_last_hour()->insert(faults.begin(), faults.end());
  *status.mutable_mix() = hour.mix();
  return status;
}

Result<v1::GetHistoryResponse> Monitor::get_history(const v1::GetHistoryRequest& request) const {
  const std::chrono::seconds span(request.span_seconds());
  v1::GetHistoryResponse response;
  const std::scoped_lock lock(mutex_);
  for (const Interval& interval : history_->steps(span.count() == 0 ? History::kKept : span,
                                                  std::chrono::seconds(request.step_seconds()))) {
    *response.add_samples() = interval.sample();
  }
  return response;
}

v1::Sample Monitor::recent(std::chrono::seconds span) const {
  const std::scoped_lock lock(mutex_);
  return history_->last(span).sample();
}

v1::TrafficMix Monitor::traffic_mix() const {
  const std::scoped_lock lock(mutex_);
  return history_->last(History::kKept).mix();
}

Status Monitor::readiness() const { return readiness_of(probe_()); }

std::string Monitor::prometheus() const { return expose(counters_, probe_()); }

}  // namespace smgate::gateway
