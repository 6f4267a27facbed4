#include "tools/trial/load_run.h"

#include <atomic>
#include <condition_variable>
#include <unordered_map>

#include "envelope/header.h"
#include "sdk/cpp/feed.h"
#include "sdk/cpp/outbox.h"
#include "tools/io/progress.h"

namespace smgate::tools {
namespace {

using namespace std::chrono;

constexpr seconds kLongestStall{30};
constexpr milliseconds kBetweenLooks{100};

/// One connection, with a stream each way: a tenant's backend's, or one device's.
struct Lane {
  sdk::Connection connection;
  std::vector<sdk::Address> mailboxes{};
  std::vector<size_t> to_send{};
};

/// What the thread that reads one lane keeps between deliveries.
struct Reading {
  v1::Header header;  ///< Reused, to spare allocations.
  std::unordered_map<const Lane*, const Parcel*> latest_from;
};

class Driver {
 public:
  Driver(Workload& workload, const LoadOptions& options) : workload_(workload), options_(options) {
    if (options.stream_per_device) {
      for (const LoadUser& user : workload.users) lanes_.push_back(lane_for(user));
    } else {
      for (const v1::Credential& backend : workload.backends) {
        lanes_.push_back({sdk::Connection(backend, kTrialConnection)});
      }
    }
    for (size_t i = 0; i < workload.parcels.size(); ++i) {
      lane_of(workload.parcels[i].sender).to_send.push_back(i);
    }
  }

  ~Driver() { stop_and_join(); }

  Result<LoadRun> run(const sdk::Operator& admin) {
    SMGATE_TRY(connect());
    SMGATE_ASSIGN(run_.before, admin.stats());
    change([this] { start_ = steady_clock::now(); }, started_);
    const size_t count = workload_.parcels.size();
    Progress progress("Sending", count);
    await(progress, receipts_, [&] { return receipts_ + refused_ >= count; });
    stop_and_join();
    run_.seconds = seconds_between(*start_, steady_clock::now());
    SMGATE_ASSIGN(run_.after, admin.stats());
    run_.refused = refused_;
    run_.wrong = wrong_;
    run_.repeated = repeated_;
    run_.out_of_order = out_of_order_;
    return run_;
  }

 private:
  /// A device in gateway custody cannot log in, so a backend connects for it.
  Lane lane_for(const LoadUser& user) const {
    const v1::Credential& backend = workload_.backends[user.tenant];
    if (user.held) return {sdk::Connection(backend, kTrialConnection), {user.identity.address}};
    return {sdk::Connection(backend.contact(), user.identity, kTrialConnection)};
  }

  Lane& lane_of(size_t user) {
    return lanes_[options_.stream_per_device ? user : workload_.users[user].tenant];
  }

  /// A few at a time, since a crowd of handshakes would outlast the gateway's limit on a login.
  Status connect() {
    constexpr size_t kMostConnecting = 32;
    Progress progress("Connecting", lanes_.size());
    for (size_t i = 0; i < lanes_.size(); ++i) {
      const Lane& lane = lanes_[i];
      threads_.emplace_back([this, &lane] { fail_on(read(lane)); });
      if (!lane.to_send.empty()) threads_.emplace_back([this, &lane] { send(lane); });
      const size_t slack = i + 1 < lanes_.size() ? kMostConnecting : 0;
      await(progress, connected_, [&] { return connected_ + slack > i; });
      if (stop_.stop_requested()) break;
    }
    const std::scoped_lock lock(mutex_);
    return run_.first_failure;
  }

  void send(const Lane& lane) {
    const std::stop_token stop = stop_.get_token();
    if (std::unique_lock lock(mutex_);
        !started_.wait(lock, stop, [&] { return start_.has_value(); })) {
      return;
    }
    sdk::Outbox outbox(lane.connection);
    for (const size_t index : lane.to_send) {
      Parcel& parcel = workload_.parcels[index];
      parcel.sent_at = steady_clock::now();
      if (options_.rate > 0) {
        const Instant due = *start_ + nanoseconds(index * std::nano::den / options_.rate);
        if (due > parcel.sent_at) {
          outbox.run_until(due);
          sleep_until(due);
        }
        parcel.sent_at = due;
      }
      if (stop.stop_requested()) break;
      outbox.add(parcel.submission, [this, &parcel](const Result<v1::Acceptance>& answer) {
        parcel.accepted = answer.ok();
        if (!answer) refuse(answer.error());
      });
    }
  }

  void sleep_until(Instant due) const {
    while (!stop_.stop_requested() && steady_clock::now() < due) {
      std::this_thread::sleep_until(std::min(due, steady_clock::now() + seconds(1)));
    }
  }

  Status read(const Lane& lane) {
    sdk::Feed feed(lane.connection, lane.mailboxes, stop_.get_token());
    Reading reading;
    for (bool connected = false; !stop_.stop_requested();) {
      SMGATE_ASSIGN(v1::SubscribeResponse response, feed.next());
      if (response.caught_up() && !std::exchange(connected, true)) {
        change([this] { ++connected_; }, changed_);
      }
      wrong_ += static_cast<size_t>(response.ack_failures_size());
      const Instant now = steady_clock::now();
      for (v1::Delivery& delivery : *response.mutable_deliveries()) {
        v1::Ack ack;
        *ack.mutable_position() = delivery.position();
        if (delivery.has_notice()) {
          // No receipt will come for that message, so there is no use in waiting for the rest.
          return kTrialFailed(envelope::to_string(delivery.notice().recipient()) +
                              " will never read a message: it expired, or could not be opened.");
        }
        const bool right = delivery.has_receipt() ? take_receipt(lane, delivery)
                                                  : take_message(lane, delivery, now, reading, ack);
        if (!right) ++wrong_;
        feed.acknowledge(std::move(ack));
      }
      if (receipts_ + refused_ >= workload_.parcels.size()) change([] {}, changed_);
    }
    return feed.settle();
  }

  /// The parcel that a delivery is about, if it has come to the mailbox of that parcel's `end`.
  Parcel* parcel_for(const Lane& lane, const v1::Delivery& delivery, ByteView message_id,
                     size_t Parcel::* end) {
    const size_t index = index_of(message_id);
    if (index >= workload_.parcels.size()) return nullptr;
    Parcel& parcel = workload_.parcels[index];
    const bool right =
        &lane == &lane_of(parcel.*end) &&
        envelope::same_address(delivery.mailbox(), workload_.users[parcel.*end].recipient.address);
    return right ? &parcel : nullptr;
  }

  bool take_message(const Lane& lane, v1::Delivery& delivery, Instant now, Reading& reading,
                    v1::Ack& ack) {
    const bool opened = delivery.has_opened();
    if (!opened && !reading.header.ParseFromString(delivery.envelope().header())) return false;
    const v1::Header& header = opened ? delivery.opened().header() : reading.header;
    Parcel* parcel = parcel_for(lane, delivery, header.message_id(), &Parcel::recipient);
    if (parcel == nullptr) return false;
    ack.set_receipt(opened ? delivery.opened().receipt() : parcel->receipt.copy());
    if (parcel->delivery.has_position()) {
      ++repeated_;
    } else {
      if (parcel < std::exchange(reading.latest_from[&lane_of(parcel->sender)], parcel))
        ++out_of_order_;
      parcel->delivered_at = now;
      parcel->delivery = std::move(delivery);
    }
    return true;
  }

  bool take_receipt(const Lane& lane, const v1::Delivery& delivery) {
    Parcel* parcel = parcel_for(lane, delivery, delivery.receipt().message_id(), &Parcel::sender);
    if (parcel == nullptr || parcel->receipt.view() != delivery.receipt().value()) return false;
    if (!std::exchange(parcel->answered, true)) ++receipts_;
    return true;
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

  /// Until `done`, a failure, or a stall of the `counter`.
  void await(Progress& progress, const std::atomic<size_t>& counter,
             const std::function<bool()>& done) {
    size_t last = counter;
    for (Instant moved = steady_clock::now(); !stop_.stop_requested();) {
      if (std::unique_lock lock(mutex_);
          changed_.wait_for(lock, stop_.get_token(), kBetweenLooks, done)) {
        return;
      }
      progress.update(counter);
      if (std::exchange(last, counter) != counter) moved = steady_clock::now();
      if (steady_clock::now() - moved > kLongestStall) {
        fail_on(kTrialFailed("Nothing came from the gateway for 30 seconds."));
      }
    }
  }

  void stop_and_join() {
    stop_.request_stop();
    threads_.clear();
  }

  Workload& workload_;
  const LoadOptions& options_;
  std::vector<Lane> lanes_;
  std::stop_source stop_;

  std::atomic<size_t> connected_ = 0;
  std::atomic<size_t> receipts_ = 0;
  std::atomic<size_t> refused_ = 0;
  std::atomic<size_t> wrong_ = 0;
  std::atomic<size_t> repeated_ = 0;
  std::atomic<size_t> out_of_order_ = 0;

  std::mutex mutex_;  ///< Guards `start_` until it is set, and `run_.first_failure`.
  std::condition_variable_any started_;
  std::condition_variable_any changed_;
  std::optional<Instant> start_;
  LoadRun run_;

  std::vector<std::jthread> threads_;
};

}  // namespace

Result<LoadRun> run_load(Workload& workload, const sdk::Operator& admin,
                         const LoadOptions& options) {
  return Driver(workload, options).run(admin);
}

}  // namespace smgate::tools
