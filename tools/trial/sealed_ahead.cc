#include <sys/prctl.h>

#include <atomic>
#include <condition_variable>

#include "base/sleep.h"
#include "gateway/allocator.h"
#include "sdk/cpp/outbox.h"
#include "tools/io/progress.h"
#include "tools/trial/load_run.h"

namespace smgate::tools {
namespace {

using namespace std::chrono;

constexpr milliseconds kBetweenLooks{100};

/// For the streams' buffers, whose page faults would otherwise count as the gateway's latency.
constexpr size_t kPrefaultedBytes = size_t{64} << 20;

/// Shares the parcels among all the cores, in batches that suit the engine.
void in_parallel(const char* label, std::span<Parcel> parcels, const LoadOptions& options,
                 const std::function<void(std::span<Parcel>)>& work) {
  const size_t batch = options.messages_within(256, size_t{4} << 20);
  Progress progress(label, parcels.size());
  std::atomic<size_t> next = 0;
  const auto take_batches = [&](Progress* shown) {
    gateway::share_arena();  // With the readers, which reuse the memory of what has been sent.
    for (size_t at = next.fetch_add(batch); at < parcels.size(); at = next.fetch_add(batch)) {
      work(parcels.subspan(at, std::min(batch, parcels.size() - at)));
      if (shown != nullptr) shown->update(at);
    }
  };
  std::vector<std::jthread> others;
  while (others.size() + 1 < std::thread::hardware_concurrency()) {
    others.emplace_back(take_batches, nullptr);
  }
  take_batches(&progress);
}

struct Lane {
  sdk::Connection connection;
  std::vector<sdk::Address> mailboxes{};
  std::vector<Parcel*> to_send{};
};

/// The timed part, with a thread for each stream.
class Driver {
 public:
  Driver(const Workload& workload, std::span<Parcel> parcels)
      : workload_(workload), options_(workload.options()), parcels_(parcels) {
    if (options_.stream_per_device) {
      for (const LoadUser& user : workload.population().users) lanes_.push_back(lane_for(user));
    } else {
      for (const LoadTenant& tenant : workload.population().tenants) {
        lanes_.push_back({sdk::Connection(tenant.backend, kTrialConnection)});
      }
    }
    for (Parcel& parcel : parcels) {
      lanes_[lane_of(workload, parcel.sender)].to_send.push_back(&parcel);
    }
  }

  ~Driver() { stop_and_join(); }

  Result<LoadRun> run(const sdk::Operator& admin) {
    if (!options_.backlog) SMGATE_TRY(start_reading());
    for (const Lane& lane : lanes_) {
      if (!lane.to_send.empty()) threads_.emplace_back([this, &lane] { send(lane); });
    }
    gateway::prefault_heap(kPrefaultedBytes);
    SMGATE_ASSIGN(run_.before, admin.stats());
    change([this] { start_ = instant_now(); }, started_);
    if (options_.backlog) {
      Progress progress("Building the backlog", parcels_.size());
      await(progress, accepted_, [this] { return accepted_ + refused_ == parcels_.size(); });
      run_.accepting_seconds = seconds_between(*start_, instant_now());
      SMGATE_TRY(start_reading());
    }
    Progress progress("Delivering", parcels_.size() * options_.legs());
    await(progress, receipts_, [this] { return is_over(); });
    stop_and_join();
    run_.seconds = seconds_between(*start_, instant_now());
    SMGATE_ASSIGN(run_.after, admin.stats());
    run_.refused = refused_;
    return run_;
  }

 private:
  /// A device in gateway custody cannot log in, so a backend connects for it.
  Lane lane_for(const LoadUser& user) const {
    const v1::Credential& backend = workload_.population().tenants[user.tenant].backend;
    if (user.held) return {sdk::Connection(backend, kTrialConnection), {user.identity.address}};
    return {sdk::Connection(backend.contact(), user.identity, kTrialConnection)};
  }

  bool is_over() const { return receipts_ >= (parcels_.size() - refused_) * options_.legs(); }

  /// A few at a time, since a crowd of handshakes would outlast the gateway's limit on a login.
  Status start_reading() {
    constexpr size_t kMostConnecting = 32;
    Progress progress("Connecting", lanes_.size());
    for (size_t i = 0; i < lanes_.size() && !stop_.stop_requested(); ++i) {
      threads_.emplace_back([this, i] { fail_on(read(i)); });
      const size_t slack = i + 1 < lanes_.size() ? kMostConnecting : 0;
      await(progress, connected_, [&] { return connected_ + slack > i; });
    }
    const std::scoped_lock lock(mutex_);
    return stop_.stop_requested() ? run_.first_failure : Status();
  }

  Instant due(const Parcel& parcel) const {
    return *start_ + nanoseconds(parcel.number * std::nano::den / options_.rate);
  }

  void send(const Lane& lane) {
    const std::stop_token stop = stop_.get_token();
    if (std::unique_lock lock(mutex_);
        !started_.wait(lock, stop, [&] { return start_.has_value(); })) {
      return;
    }
    prctl(PR_SET_TIMERSLACK, 1UL);  // Waking late for a message would count as its latency.
    sdk::Outbox outbox(lane.connection);
    const size_t batch = options_.messages_within(128, size_t{1} << 20);
    for (size_t i = 0; i < lane.to_send.size(); ++i) {
      Parcel* parcel = lane.to_send[i];
      parcel->sent_at = options_.rate > 0 ? due(*parcel) : instant_now();
      if (parcel->sent_at > instant_now()) {
        // Until it has its answer or a full batch the outbox sends nothing, so waking for each
        // message would only take the gateway's cores.
        outbox.run_until(due(*lane.to_send[std::min(i + batch, lane.to_send.size()) - 1]));
        sleep_until(stop, parcel->sent_at);
      }
      if (stop.stop_requested()) break;
      outbox.add(parcel->submission, [this, parcel](const Result<v1::Acceptance>& answer) {
        parcel->accepted = answer.ok();
        if (!answer) return refuse(answer.error());
        if (++accepted_ + refused_ == parcels_.size()) change([] {}, changed_);
      });
      // A delivery will take its place. New memory is slow to come by, most of all in a virtual
      // machine, and that time would be taken from the gateway.
      parcel->submission.clear_envelope();
    }
  }

  Status read(size_t lane) {
    gateway::share_arena();
    sdk::Feed feed(lanes_[lane].connection, lanes_[lane].mailboxes, stop_.get_token());
    Collector collector(workload_, lane, feed);
    for (bool connected = false; !stop_.stop_requested();) {
      SMGATE_ASSIGN(v1::SubscribeResponse response, feed.next());
      if (!std::exchange(connected, true)) change([this] { ++connected_; }, changed_);
      deliveries_ += static_cast<size_t>(response.deliveries_size());
      SMGATE_ASSIGN(const size_t receipts, collector.take(response, parcels_));
      receipts_ += receipts;
      if (is_over()) change([] {}, changed_);
    }
    change([&] { run_.anomalies += collector.anomalies(); }, changed_);
    return feed.settle();
  }

  template <class Change>
  void change(const Change& apply, std::condition_variable_any& waiters) {
    const std::scoped_lock lock(mutex_);
    apply();
    waiters.notify_all();
  }

  void note_failure(const Error& error) {
    change([&] { run_.first_failure = run_.first_failure ? error : run_.first_failure.error(); },
           changed_);
  }

  void refuse(const Error& error) {
    ++refused_;
    note_failure(error);
    if (error.code == Code::kUnavailable) stop_.request_stop();
  }

  void fail_on(const Status& status) {
    if (status) return;
    note_failure(status.error());
    stop_.request_stop();
  }

  /// Until `done`, a failure, or a stall of both the `counter` and the deliveries.
  void await(Progress& progress, const std::atomic<size_t>& counter,
             const std::function<bool()>& done) {
    size_t last = counter + deliveries_;
    for (Instant moved = instant_now(); !stop_.stop_requested();) {
      if (std::unique_lock lock(mutex_);
          changed_.wait_for(lock, stop_.get_token(), kBetweenLooks, done)) {
        return;
      }
      progress.update(counter);
      const size_t now = counter + deliveries_;
      if (std::exchange(last, now) != now) moved = instant_now();
      if (instant_now() - moved > kLongestStall) fail_on(stalled());
    }
  }

  void stop_and_join() {
    stop_.request_stop();
    threads_.clear();
  }

  const Workload& workload_;
  const LoadOptions& options_;
  const std::span<Parcel> parcels_;
  std::vector<Lane> lanes_;
  std::stop_source stop_;

  std::atomic<size_t> connected_ = 0;
  std::atomic<size_t> accepted_ = 0;
  std::atomic<size_t> refused_ = 0;
  std::atomic<size_t> deliveries_ = 0;  ///< A backlog is all delivered before its first receipt.
  std::atomic<size_t> receipts_ = 0;

  std::mutex mutex_;  ///< Guards `start_` until it is set, and what the threads write in `run_`.
  std::condition_variable_any started_;
  std::condition_variable_any changed_;
  std::optional<Instant> start_;
  LoadRun run_;

  std::vector<std::jthread> threads_;
};

}  // namespace

Result<LoadRun> run_sealed_ahead(const Workload& workload, const sdk::Operator& admin) {
  const LoadOptions& options = workload.options();
  std::vector<Parcel> parcels = workload.address(0, options.messages);
  in_parallel("Sealing", parcels, options, [&](std::span<Parcel> some) { workload.seal(some); });
  SMGATE_ASSIGN(LoadRun run, Driver(workload, parcels).run(admin));
  std::mutex mutex;
  in_parallel("Comparing", parcels, options, [&](std::span<Parcel> some) {
    const Tally tally = workload.check(some);
    const std::scoped_lock lock(mutex);
    run.tally += tally;
  });
  return run;
}

}  // namespace smgate::tools
