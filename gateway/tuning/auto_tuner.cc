#include "gateway/tuning/auto_tuner.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/reasons.h"
#include "gateway/tuning/live_guard.h"
#include "gateway/tuning/scratch_mail.h"

namespace smgate::gateway::tune {
namespace {

constexpr Reason kTuneCancelled{Code::kCancelled, "CANCELLED"};

constexpr double kUsualBudgetMs = 50;
constexpr double kGreatestBudgetMs = 60'000;
constexpr uint32_t kUsualSeconds = 60;
constexpr uint32_t kMostSeconds = 3600;

/// Free space above the reserve: what it takes to start, and to go on.
constexpr uint64_t kRoomToStart = kGiB;
constexpr uint64_t kRoomToGoOn = 256 * kMiB;

/// Linux keeps this for each thread, and a new thread inherits it. So every scratch thread gives
/// way to the live ones, and is no slower when those are idle.
void give_way() {
  constexpr int kNicer = 5;
  const auto self = static_cast<id_t>(gettid());
  setpriority(PRIO_PROCESS, self, getpriority(PRIO_PROCESS, self) + kNicer);
}

}  // namespace

bool has_ended(const v1::AutoTune& tune) { return tune.state() >= v1::AutoTune::STATE_DONE; }

AutoTuner::AutoTuner(const Context& context, const Monitor& monitor, LiveSettings& settings,
                     OpenBench open_bench)
    : context_(context),
      monitor_(monitor),
      settings_(settings),
      open_bench_(std::move(open_bench)),
      folder_(context.config.server.data / kScratchFolder) {}

void AutoTuner::clean_up() const {
  std::error_code error;
  std::filesystem::remove_all(folder_, error);
  if (error) log::warning("Cannot remove " + folder_.string() + ": " + error.message());
}

Result<v1::AutoTune> AutoTuner::plan(const v1::StartAutoTuneRequest& request) const {
  const double budget = request.p99_budget_ms();
  const bool is_in_bounds = budget >= 0 && budget <= kGreatestBudgetMs;  // Which NaN is not.
  if (!is_in_bounds) return reason::kBadRequest("The p99 budget must be from 0 to 60,000 ms.");
  if (request.duration_seconds() > kMostSeconds) {
    return reason::kBadRequest("An auto-tune may last 3,600 seconds at the most.");
  }
  v1::AutoTune tune;
  tune.set_state(v1::AutoTune::STATE_PREPARING);
  tune.set_started_at_ms(to_unix_ms(context_.now()));
  tune.set_p99_budget_ms(budget != 0 ? budget : kUsualBudgetMs);
  tune.set_duration_seconds(request.duration_seconds() != 0 ? request.duration_seconds()
                                                            : kUsualSeconds);

  const uint64_t longest = context_.config.limits.max_body_bytes;
  SMGATE_TRY(check_mix(request.mix(), longest));
  v1::TrafficMix mix = monitor_.traffic_mix();
  tune.set_mix_source(mix.sizes().empty() ? v1::AutoTune::MIX_SOURCE_DEFAULT
                                          : v1::AutoTune::MIX_SOURCE_LAST_HOUR);
  if (request.has_mix()) {
    const v1::TrafficMix& given = request.mix();
    tune.set_mix_source(v1::AutoTune::MIX_SOURCE_REQUEST);
    if (!given.sizes().empty()) *mix.mutable_sizes() = given.sizes();
    if (given.fan_out() != 0) mix.set_fan_out(given.fan_out());
    if (given.has_gateway_custody_share()) {
      mix.set_gateway_custody_share(given.gateway_custody_share());
    }
  }
  *tune.mutable_mix() = completed(std::move(mix), longest);
  return tune;
}

Status AutoTuner::check_room(uint64_t wanted) const {
  std::error_code unknown;  // Then the space is the greatest number, and a write will tell.
  const uint64_t free = std::filesystem::space(context_.config.server.data, unknown).available;
  if (free >= context_.config.store.reserve_bytes + wanted) return {};
  return reason::kDiskFull("An auto-tune needs " + std::to_string(wanted / kMiB) +
                           " MiB free in the data folder, besides store.reserve_bytes. There are " +
                           std::to_string(free / kMiB) + " MiB in all.");
}

Result<v1::AutoTune> AutoTuner::start(const std::string& actor,
                                      const v1::StartAutoTuneRequest& request) {
  SMGATE_ASSIGN(v1::AutoTune tune, plan(request));
  const SearchSpace space{.present = settings_.values(),
                          .cores = workers_for(0),
                          .has_commit_window = settings_.controls().has_commit_window(),
                          .has_gpu = !context_.engine.gpu_state().devices.empty()};

  const std::scoped_lock lock(mutex_);
  if (stopped_) return reason::kShuttingDown("The gateway is shutting down.");
  if (latest_.id() != 0 && !has_ended(latest_)) {
    return reason::kTuneRunning("An auto-tune is running already. Wait for it, or cancel it.");
  }
  SMGATE_TRY(check_room(kRoomToStart));
  tune.set_id(latest_.id() + 1);
  tune.set_actor(actor);
  // The thread before it takes no lock after showing its end, so this may wait for it.
  thread_ =
      std::jthread([this, tune, space](const std::stop_token& stop) { run(stop, tune, space); });
  latest_ = tune;
  measured_ = space.present;
  return tune;
}

void AutoTuner::run(const std::stop_token& stop, v1::AutoTune tune, const SearchSpace& space) {
  pthread_setname_np(pthread_self(), "tuner");
  give_way();
  const std::string name = "Auto-tune " + std::to_string(tune.id());
  log::info(name + " has started");
  Status status;
  try {
    status = measure(stop, tune, space);
  } catch (const std::exception& error) {
    // Running out of threads or memory for a second gateway must not end the first.
    status = reason::kOverloaded(std::string("The scratch gateway failed: ") + error.what());
  }
  clean_up();

  if (status) {
    tune.set_state(v1::AutoTune::STATE_DONE);
    tune.set_progress(1);
  } else if (status.error().is(kTuneCancelled)) {
    tune.set_state(v1::AutoTune::STATE_CANCELLED);
  } else {
    tune.set_state(status.error().is(kLiveTrafficSuffers) ? v1::AutoTune::STATE_YIELDED
                                                          : v1::AutoTune::STATE_FAILED);
    tune.set_detail(status.error().message);
  }
  log::info(name + " has ended. " + (status ? tune.result().sentence() : status.error().message));
  publish(tune);
}

Status AutoTuner::measure(const std::stop_token& stop, v1::AutoTune& tune,
                          const SearchSpace& space) {
  LiveGuard guard(monitor_.recent(std::chrono::seconds(30)), tune.p99_budget_ms());
  const Permit permit = [&]() -> Status {
    if (stop.stop_requested()) return kTuneCancelled("It was cancelled.");
    SMGATE_TRY(guard.check(monitor_.recent(std::chrono::seconds(1))));
    return check_room(kRoomToGoOn);
  };

  clean_up();
  if (std::error_code error; !std::filesystem::create_directory(folder_, error)) {
    return kFileError("Cannot make " + folder_.string() + ": " + error.message() + ".");
  }
  SMGATE_ASSIGN(const std::unique_ptr<Bench> bench,
                open_bench_({with_values(context_.config, space.present), context_.engine, folder_,
                             tune.mix(), permit}));
  return search(*bench, space, tune, [&] { publish(tune); });
}

void AutoTuner::publish(const v1::AutoTune& tune) {
  const std::scoped_lock lock(mutex_);
  latest_ = tune;
}

v1::AutoTune AutoTuner::latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

void AutoTuner::cancel(uint64_t id) {
  const std::scoped_lock lock(mutex_);
  if (id == 0 || id == latest_.id()) thread_.request_stop();
}

Result<v1::SettingChange> AutoTuner::apply(const std::string& actor, uint64_t id) {
  std::unique_lock lock(mutex_);
  const v1::AutoTune tune = latest_;
  const Values measured = measured_;
  lock.unlock();
  if (id == 0 || id != tune.id()) {
    return reason::kNoTuneResult("Only the latest auto-tune can be applied, by its id.");
  }
  if (tune.result().offer().empty()) {
    return reason::kNoTuneResult("That auto-tune has no change to offer.");
  }
  Values offered = measured;
  for (const auto& [key, value] : tune.result().offer()) {
    SMGATE_ASSIGN(const size_t index, index_of(key));
    offered[index] = value;
  }
  return settings_.adopt(actor, measured, offered);
}

void AutoTuner::stop() {
  std::jthread thread;  // Stopped and joined after the lock is let go.
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  thread = std::move(thread_);
}

}  // namespace smgate::gateway::tune
