#include "gateway/store/kvrocks/group.h"

#include <pthread.h>

#include "base/await.h"
#include "base/sleep.h"

namespace smgate::gateway::kvrocks {
namespace {

constexpr Duration kRetryPause{50};
/// An idle writer looks this often for the end of its session.
constexpr Duration kIdleLook{100};
/// A round takes no further job once it has so much. It keeps all of Kvrocks waiting, and so
/// Sentinel too, which must not take that for a failure.
constexpr size_t kRoundBytes = 8 * kMiB;
constexpr size_t kRoundItems = 2048;
constexpr size_t kMostBroadcastBytes = 32 * kMiB;

/// It may reach a client, so it names no server. The log and `health` do.
Error unconfirmed() {
  return reason::kOutcomeUnknown(
      "The store could not confirm the change, which may or may not have been made; retry with "
      "the same id.");
}

}  // namespace

Group::Group(GroupOptions options, Peers::Listener listener)
    : options_(std::move(options)),
      listener_(std::move(listener)),
      lookout_(options_),
      status_(reason::kStoreFailed("It has not confirmed a write yet.")),
      failing_since_(std::chrono::steady_clock::now()),
      writer_([this](const std::stop_token& stop) { write(stop); }),
      subscriber_([this](const std::stop_token& stop) { listen(stop); }) {}

void Group::stop() {
  if (!writer_.joinable()) return;
  writer_.request_stop();
  subscriber_.request_stop();
  if (const auto session = view().session; session && !health()) session->close();
  writer_.join();
  if (const auto session = view().session) session->close();
  subscriber_.join();
}

Status Group::await_ready() {
  for (;; std::this_thread::sleep_for(Duration(5))) {
    Status status = health();
    if (status || !status.error().is(reason::kStoreFailed)) return status;
    const std::scoped_lock lock(mutex_);
    // Twice, since the first write's own wait for replicas says best what is wrong.
    if (std::chrono::steady_clock::now() > failing_since_ + 2 * options_.timeout) return status;
  }
}

Status Group::health() const {
  Status status = view().problem;
  if (const std::scoped_lock lock(mutex_); status) status = status_;
  if (status) return {};
  Error error = status.error();
  error.message = "Kvrocks group " + name() + " cannot be used. " + error.message;
  return error;
}

void Group::submit(Job job, Completion<Outcome> done) {
  std::unique_lock lock(mutex_);
  if (stopped_) {
    lock.unlock();
    return done(unconfirmed());
  }
  queue_.push_back({std::move(job), std::move(done)});
  wake_.notify_one();
}

Result<Outcome> Group::run(Job job) {
  if (has_given_up()) return unconfirmed();
  return await<Result<Outcome>>([&](const auto& done) { submit(std::move(job), done); });
}

void Group::broadcast(TenantId tenant, const Bytes& message) {
  const std::scoped_lock lock(mutex_);
  if (broadcasts_.size() > kMostBroadcastBytes) return;
  broadcasts_.u64(number_of(tenant)).field(message);
  wake_.notify_one();
}

void Group::write(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "kv-writer");
  while (!stop.stop_requested()) {
    Result<RoundWriter> writer = open_writer();
    Status status = writer ? Status() : writer.error();
    if (status) set_status({});
    while (status) status = write_round(*writer, stop);
    if (stop.stop_requested()) break;
    set_status(status);
    give_up(false);
    sleep_for(stop, kRetryPause);
  }
  give_up(true);
}

// An empty round goes first, so that no job is sent to a server that cannot have it confirmed.
Result<RoundWriter> Group::open_writer() {
  const Lookout::View now = view();
  SMGATE_TRY(now.problem);
  if (!now.session || now.session->is_closed()) {
    return reason::kStoreFailed("The link to its primary has ended.");
  }
  if (now.replicas < options_.replicas) {
    return reason::kStoreFailed(
        now.session->address().to_string() + " has " + std::to_string(now.replicas) +
        " replicas, and kvrocks.replicas is " + std::to_string(options_.replicas) + ".");
  }
  SMGATE_ASSIGN(RoundWriter writer, RoundWriter::open(now.session, options_.timeout,
                                                      [this] { return view().required; }));
  SMGATE_ASSIGN(const RoundWriter::Written written, writer.write({}, {}, witness()));
  const std::scoped_lock lock(mutex_);
  witness_ = written.position;
  return writer;
}

Status Group::write_round(RoundWriter& writer, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const bool has_work = wake_.wait_for(lock, stop, kIdleLook,
                                       [&] { return !queue_.empty() || broadcasts_.size() > 0; });
  if (writer.session().is_closed() || (!has_work && stop.stop_requested())) {
    return reason::kStoreFailed("The link to its primary has ended.");
  }
  if (!has_work) return {};

  std::vector<Job> jobs;
  std::vector<Completion<Outcome>> completions;
  for (size_t bytes = 0, items = 0; !queue_.empty() && bytes < kRoundBytes && items < kRoundItems;
       queue_.pop_front()) {
    items += queue_.front().job.items;
    for (const Bytes& argument : queue_.front().job.arguments) bytes += argument.size();
    jobs.push_back(std::move(queue_.front().job));
    completions.push_back(std::move(queue_.front().done));
  }
  Bytes broadcasts = broadcasts_.take();
  const Position seen = witness_;
  lock.unlock();
  if (jobs.empty()) return writer.publish(std::move(broadcasts));

  const Instant started = std::chrono::steady_clock::now();
  Result<RoundWriter::Written> written = writer.write(std::move(jobs), std::move(broadcasts), seen);
  if (written) {
    lock.lock();
    witness_ = written->position;
    lock.unlock();
  } else {
    set_status(written.error());
    lock.lock();
    failing_since_ = started;
    lock.unlock();
  }
  for (size_t i = 0; i < completions.size(); ++i) {
    completions[i](written ? std::move(written->outcomes[i]) : Result<Outcome>(unconfirmed()));
  }
  SMGATE_TRY(written);
  return {};
}

void Group::set_status(Status status) {
  lookout_.set_troubled(!status);
  const std::scoped_lock lock(mutex_);
  if (status_ && !status) failing_since_ = std::chrono::steady_clock::now();
  const bool is_news =
      status ? !status_ : status_ || status.error().message != status_.error().message;
  // Until the first write, `await_ready` does the telling.
  if (is_news && has_worked_) {
    log::warning(
        "Kvrocks group " + name() +
        (status ? " takes writes again." : " cannot take writes. " + status.error().message));
  }
  has_worked_ |= status.ok();
  status_ = std::move(status);
}

bool Group::has_given_up() const {
  const std::scoped_lock lock(mutex_);
  return !status_ && std::chrono::steady_clock::now() >= failing_since_ + options_.timeout;
}

void Group::give_up(bool regardless) {
  if (!regardless && !has_given_up()) return;
  std::unique_lock lock(mutex_);
  stopped_ = regardless;
  broadcasts_ = ByteWriter();
  const std::deque<Waiting> failed = std::exchange(queue_, {});
  lock.unlock();
  for (const Waiting& waiting : failed) waiting.done(unconfirmed());
}

void Group::listen(const std::stop_token& stop) const {
  pthread_setname_np(pthread_self(), "kv-listener");
  for (; !stop.stop_requested(); sleep_for(stop, kRetryPause)) {
    const std::shared_ptr<Session> session = view().session;
    while (session && !session->is_closed() && !stop.stop_requested()) {
      if (!session->subscriber().has_reply(kIdleLook)) continue;
      const Result<Reply> message = session->subscriber().receive();
      if (!message) {
        session->close();
        break;
      }
      for (ByteReader reader((*message)[2].text); !reader.empty();) {
        const TenantId tenant{reader.u64()};
        const ByteView body = reader.field();
        if (reader.ok()) listener_(tenant, body.copy());
      }
    }
  }
}

Position Group::witness() const {
  const std::scoped_lock lock(mutex_);
  return witness_;
}

}  // namespace smgate::gateway::kvrocks
