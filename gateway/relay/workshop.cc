#include "gateway/relay/workshop.h"

namespace smgate::gateway {
namespace {

template <class Job, class Run>
typename Batcher<Counted<Job>>::Run runner(const Context& context, BatchCounter& counter, Run run) {
  return [&context, &counter, run](std::span<Counted<Job>> batch) {
    std::vector<Job> jobs;
    jobs.reserve(batch.size());
    for (const Counted<Job>& item : batch) jobs.push_back(item.job);
    run(context, jobs);
    counter.count(batch.size());
    for (const Counted<Job>& item : batch) item.countdown->item_done();
  };
}

}  // namespace

Workshop::Workshop(const Context& shared, WorkerPool& crypto_pool, BlockingPool& read_pool)
    : context(shared),
      workers(crypto_pool),
      readers(read_pool),
      admissions(workers, batch_limits(context),
                 runner<Applicant*>(context, context.counters.admission, admit)),
      openings(workers, batch_limits(context),
               runner<OpeningJob>(context, context.counters.opening, open_deliveries)) {}

}  // namespace smgate::gateway
