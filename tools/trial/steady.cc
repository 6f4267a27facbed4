#include <future>

#include "sdk/cpp/outbox.h"
#include "tools/io/progress.h"
#include "tools/trial/load_run.h"

namespace smgate::tools {
namespace {

/// One tenant's backend, which sends a round of mail and waits for its last receipt.
class SteadyLane {
 public:
  SteadyLane(const Workload& workload, size_t tenant)
      : workload_(workload),
        tenant_(tenant),
        connection_(workload.population().tenants[tenant].backend, kTrialConnection),
        outbox_(connection_),
        feed_(connection_),
        collector_(workload, tenant, feed_) {}

  LoadRun run_until(Instant end) {
    const size_t round = workload_.options().messages_within(512, size_t{4} << 20);
    Status& status = run_.first_failure;
    for (size_t first = 0; status && instant_now() < end; first += round) {
      std::vector<Parcel> parcels = workload_.address(first, round, tenant_);
      workload_.seal(parcels);
      status = send(parcels);
      if (status) status = collect(parcels);
      run_.tally += workload_.check(parcels);
    }
    if (status) status = feed_.settle();
    run_.anomalies = collector_.anomalies();
    return std::move(run_);
  }

 private:
  Status send(std::span<Parcel> parcels) {
    Status status;
    for (Parcel& parcel : parcels) {
      parcel.sent_at = instant_now();
      outbox_.add(parcel.submission, [&](const Result<v1::Acceptance>& answer) {
        parcel.accepted = answer.ok();
        if (answer) return;
        ++run_.refused;
        status = answer.error();
      });
    }
    outbox_.flush();
    return status;
  }

  Status collect(std::span<Parcel> parcels) {
    for (size_t owed = parcels.size() * workload_.options().legs(); owed > 0;) {
      const Instant deadline = instant_now() + kLongestStall;
      SMGATE_ASSIGN(v1::SubscribeResponse response, feed_.next(deadline));
      if (instant_now() >= deadline) return stalled();
      SMGATE_ASSIGN(const size_t receipts, collector_.take(response, parcels));
      owed -= receipts;
    }
    return {};
  }

  const Workload& workload_;
  const size_t tenant_;
  sdk::Connection connection_;
  sdk::Outbox outbox_;
  sdk::Feed feed_;
  Collector collector_;
  LoadRun run_;
};

}  // namespace

Result<LoadRun> run_steadily(const Workload& workload, const sdk::Operator& admin) {
  const LoadOptions& options = workload.options();
  LoadRun total;
  SMGATE_ASSIGN(total.before, admin.stats());
  const Instant start = instant_now();
  const auto elapsed = [&] { return seconds_between(start, instant_now()); };
  std::vector<std::future<LoadRun>> lanes(options.tenants);
  for (size_t tenant = 0; tenant < lanes.size(); ++tenant) {
    lanes[tenant] = std::async(std::launch::async, [&, tenant] {
      return SteadyLane(workload, tenant).run_until(start + std::chrono::seconds(options.seconds));
    });
  }

  Progress progress("Sending, in seconds", options.seconds);
  for (std::future<LoadRun>& lane : lanes) {
    while (lane.wait_for(std::chrono::seconds(1)) != std::future_status::ready) {
      progress.update(std::min(options.seconds, static_cast<size_t>(elapsed())));
    }
    const LoadRun run = lane.get();
    total.tally += run.tally;
    total.anomalies += run.anomalies;
    total.refused += run.refused;
    if (total.first_failure) total.first_failure = run.first_failure;
  }
  total.seconds = elapsed();
  SMGATE_ASSIGN(total.after, admin.stats());
  return total;
}

}  // namespace smgate::tools
