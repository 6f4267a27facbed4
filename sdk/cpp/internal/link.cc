#include "sdk/cpp/internal/link.h"

#include "base/sleep.h"

namespace smgate::sdk::internal {
namespace {

using namespace std::chrono;

constexpr milliseconds kFirstBackOff{20};
constexpr int kMostDoublings = 7;

// Pings find a connection that was silently cut. Devices are many, and each ping costs the gateway.
constexpr seconds kBetweenPings{30};
constexpr seconds kBetweenDevicePings{90};

/// Nothing after one failure, which is usually a stale connection or token. Then it doubles, to
/// about two seconds, with jitter so that devices do not all come back at once.
milliseconds back_off(int failures) {
  if (failures < 2) return {};
  const auto most = static_cast<uint64_t>(kFirstBackOff.count())
                    << std::min(failures - 2, kMostDoublings);
  return milliseconds(most / 2 + random_u64() % (most / 2));
}

/// gRPC ends the process on metadata that is not printable ASCII.
bool is_printable(std::string_view token) {
  return std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace

bool is_transient(const Error& error) {
  return error.code == Code::kUnavailable || error.is(reason::kOverloaded) ||
         error.is(reason::kRateLimited) || error.is(reason::kLoginTimedOut);
}

Result<std::shared_ptr<Route>> Link::route() {
  const std::scoped_lock lock(mutex_);
  if (route_) return route_;
  // With no root of its own, gRPC would trust every public certificate authority.
  if (contact_.addresses().empty() || contact_.tls_root().empty()) {
    return kOffline("No gateway's address and TLS root are known, so there is nobody to ask.");
  }
  const auto turn = static_cast<int>(routes_tried_++ % contact_.addresses().size());
  Route route{Channel(contact_.addresses(turn), contact_.tls_root(),
                      can_log_in() ? kBetweenDevicePings : kBetweenPings)};
  if (can_log_in()) {
    SMGATE_ASSIGN(route.session, std::get<LogIn>(token_)(route.channel));
  } else {
    route.session.token = std::get<std::string>(token_);
  }
  if (!is_printable(route.session.token)) {
    return kBadCredential("The token has a character that none has.");
  }
  route_ = std::make_shared<Route>(std::move(route));
  return route_;
}

void Link::abandon(const Route* route) {
  const std::scoped_lock lock(mutex_);
  if (route_.get() == route) route_.reset();
}

std::optional<v1::Limits> Link::limits_of(const Route& route) {
  const std::scoped_lock lock(mutex_);
  return route.limits;
}

void Link::set_limits(Route& route, const v1::Limits& limits) {
  const std::scoped_lock lock(mutex_);
  route.limits = limits;
}

Status Caller::connect() {
  SMGATE_ASSIGN(route_, link_->route());
  return {};
}

Status Caller::learn_limits() {
  SMGATE_TRY(connect());
  if (auto known = link_->limits_of(*route_)) {
    limits_ = *std::move(known);
    return {};
  }
  v1::GetLimitsResponse response;
  SMGATE_TRY(call_once("RelayService/GetLimits", v1::GetLimitsRequest(), response));
  limits_ = response.limits();
  if (limits_.max_batch_items() == 0) return kBadAnswer("The gateway takes batches of no items.");
  link_->set_limits(*route_, limits_);
  return {};
}

Status Caller::call_once(std::string_view method, const Proto& request, Proto& response,
                         size_t response_bytes) {
  SMGATE_TRY(connect());
  Bytes bytes = request.SerializeAsString();
  const Deadline deadline = steady_clock::now() + time_allowed_for(bytes.size() + response_bytes);
  const std::unique_ptr<Stream> stream = open(method);
  stream->write(std::move(bytes));
  stream->close_writes();
  SMGATE_TRY(stream->expect(response, deadline));
  SMGATE_TRY(stream->read(response, deadline));
  return {};
}

std::unique_ptr<Stream> Caller::open(std::string_view method) const {
  const Session& session = route_->session;
  return std::make_unique<Stream>(route_->channel, method,
                                  Metadata{session.token, tenant_, session.certificate});
}

Status Caller::failed(const Error& error) {
  const bool renewable =
      link_->can_log_in() && (error.is(reason::kTokenExpired) || error.is(reason::kBadToken));
  // Another gateway may still reach the store that this one has lost.
  const bool is_cut_off = error.is(reason::kStoreFailed) || error.is(reason::kOutcomeUnknown);
  if (renewable || error.is(kUnreachable) || error.is(reason::kShuttingDown) ||
      (is_cut_off && link_->has_other_gateways())) {
    link_->abandon(route_.get());
  }
  if (!renewable && !is_transient(error)) {
    succeeded();
    return error;
  }
  const Deadline now = steady_clock::now();
  const bool first = !failing_since_;
  if (first) failing_since_ = now;
  const auto left = link_->options().patience - duration_cast<milliseconds>(now - *failing_since_);
  // Giving up keeps the back-off, for a caller that starts again at once.
  const milliseconds delay = back_off(++failures_);
  next_attempt_ = now + std::max(left > 0ms ? std::min(delay, left) : delay, error.retry_after);
  if (!first && left <= 0ms) {
    failing_since_.reset();
    return error;
  }
  if (!renewable && link_->options().on_retry) link_->options().on_retry(error);
  return {};
}

void Caller::succeeded() {
  failures_ = 0;
  failing_since_.reset();
}

bool Caller::wait(Deadline deadline, const std::stop_token& stop) const {
  return sleep_until(stop, std::min(deadline, next_attempt_)) &&
         steady_clock::now() >= next_attempt_;
}

Status Caller::persist(const std::function<Status()>& attempt) {
  for (Status status = attempt(); !status; status = attempt()) {
    SMGATE_TRY(failed(status.error()));
    wait();
  }
  succeeded();
  return {};
}

Status Caller::watch(std::string_view method, const Proto& request, Proto& response,
                     const std::function<Result<bool>()>& take, const Until& until) {
  std::unique_ptr<Stream> stream;
  const auto read = [&]() -> Result<bool> {
    if (!stream) {
      SMGATE_TRY(connect());
      stream = open(method);
      stream->write(request.SerializeAsString());
      stream->close_writes();
    }
    SMGATE_ASSIGN(const auto event, stream->read(response, until.deadline, until.stop));
    if (event == Stream::Event::kEnded) return kUnreachable("The gateway ended the stream.");
    return event == Stream::Event::kMessage;
  };
  bool outlasts_outages = false;
  while (wait(until.deadline, until.stop) && steady_clock::now() < until.deadline) {
    const Result<bool> answered = read();
    if (!answered) {
      stream.reset();
      Status going_on = failed(answered.error());
      if (!going_on && !(outlasts_outages && is_transient(answered.error()))) return going_on;
    } else if (*answered) {
      succeeded();
      outlasts_outages = !until.caught_up;
      SMGATE_ASSIGN(const bool caught_up, take());
      if (caught_up && until.caught_up) break;
    }
  }
  return {};
}

}  // namespace smgate::sdk::internal
