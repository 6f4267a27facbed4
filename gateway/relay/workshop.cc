#include "gateway/relay/workshop.h"

#include "engine/meter.h"

namespace smgate::gateway {
namespace {

void run_admissions(const Context& context, std::span<Applicant* const> jobs) {
  const engine::Meter meter;
  admit(context, jobs);
  Counters& counters = context.counters;
  const auto& [hashing, verifying, ciphering, sm2_jobs, sm2_lanes] = meter.reading();
  counters.admission.count(jobs.size());
  counters.stages.hashing.worked(hashing, jobs.size());
  counters.stages.verifying.worked(verifying, jobs.size());
  counters.stages.sealing.worked(ciphering, jobs.size());
  counters.sm2_jobs += sm2_jobs;
  counters.sm2_lanes += sm2_lanes;
}

void run_openings(const Context& context, std::span<const OpeningJob> jobs) {
  const engine::Meter meter;
  open_deliveries(context, jobs);
  Counters& counters = context.counters;
  const auto& [hashing, verifying, ciphering, sm2_jobs, sm2_lanes] = meter.reading();
  counters.opening.count(jobs.size());
  counters.stages.decapsulating.worked(hashing + verifying + ciphering, jobs.size());
  counters.sm2_jobs += sm2_jobs;
  counters.sm2_lanes += sm2_lanes;
}

template <class Job, class Run>
typename Batcher<Counted<Job>>::Run runner(const Context& context, StageCounter& queue, Run run) {
  return [&context, &queue, run](std::span<Counted<Job>> batch) {
    const Instant now = instant_now();
    std::chrono::nanoseconds waited{};
    std::vector<Job> jobs;
    jobs.reserve(batch.size());
    for (const Counted<Job>& item : batch) {
      jobs.push_back(item.job);
      waited += now - item.countdown->started();
    }
    if (!batch.empty()) queue.waited(waited / std::ssize(batch), batch.size());
    run(context, jobs);
    for (const Counted<Job>& item : batch) item.countdown->item_done();
  };
}

}  // namespace

Workshop::Workshop(const Context& shared, WorkerPool& crypto_pool, SideLane& lane,
                   BlockingPool& read_pool)
    : context(shared),
      side_lane(lane),
      readers(read_pool),
      admissions(crypto_pool, batch_limits(context),
                 runner<Applicant*>(context, context.counters.stages.queued, run_admissions)),
      openings(crypto_pool, batch_limits(context),
               runner<OpeningJob>(context, context.counters.stages.queued_to_open, run_openings)) {}

}  // namespace smgate::gateway
