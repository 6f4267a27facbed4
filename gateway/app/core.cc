#include "gateway/app/core.h"

#include "base/reasons.h"
#include "gateway/app/scratch_gateway.h"
#include "gateway/app/vitals.h"
#include "gateway/telemetry/process.h"
#include "gateway/tuning/tuning.h"

namespace smgate::gateway {
namespace {

constexpr size_t kReaders = 4;
constexpr size_t kReadersPerTenant = 2;
/// A tenant has one at a time, since its changes take turns anyway.
constexpr size_t kClerks = 8;
constexpr size_t kBackroomThreads = 2;
constexpr size_t kPorters = 6;
constexpr size_t kPortersPerTenant = 3;

}  // namespace

Result<std::unique_ptr<Core>> Core::open(Config config, const engine::Engine& engine,
                                         std::unique_ptr<Store> store, const DataKey& key,
                                         Clock clock) {
  std::unique_ptr<Core> core(
      new Core(std::move(config), engine, std::move(store), key, std::move(clock)));
  SMGATE_TRY(core->load());
  return core;
}

Core::Core(Config config, const engine::Engine& engine, std::unique_ptr<Store> store,
           const DataKey& key, Clock clock)
    : config_(std::move(config)),
      engine_(engine.reporting_to(
          [this](std::string_view name, std::string_view line) { counters_.fault(name, line); })),
      store_(std::move(store)),
      context_{config_, engine_, *store_, counters_, std::move(clock)},
      workers_("crypto", config_.engine.workers != 0 ? config_.engine.workers : usable_cores(),
               WorkerPool::Duty::kHeavy),
      readers_("reader", kReaders, kReadersPerTenant),
      clerks_("clerk", kClerks, 1),
      backroom_("backroom", kBackroomThreads, 1),
      porters_("porter", kPorters, kPortersPerTenant),
      deployment_(engine_, store_->records(), kDeployment, key),
      tenants_(context_, deployment_),
      access_(context_, tenants_, identity_),
      registrar_(context_, identity_),
      administration_(context_, identity_, tenants_, access_),
      crypto_(context_, workers_),
      logins_(context_, {identity_, tenants_, access_, registrar_, workers_, clerks_}),
      relay_(context_, workers_, side_lane_, readers_),
      attachments_(context_, workers_, porters_),
      scrub_(context_, tenants_),
      retention_(context_, tenants_, relay_),
      cluster_(context_, deployment_, identity_, tenants_, relay_),
      monitor_(counters_, [this] { return vitals(); }),
      tuning_(std::make_unique<Tuning>(context_, workers_, monitor_, open_scratch_gateway)) {
  const Rule reading{kAnyRole, Pool::kReader, Audit::kIfRefused};
  methods_.add(reading, monitor_, &Monitor::get_status);
  methods_.add(reading, monitor_, &Monitor::get_history);
  tuning_->add_to(methods_);
}

Core::~Core() {
  // Each of these may wait for the ones after it, and never for one before.
  cluster_.stop();
  tuning_->tuner().stop();
  porters_.stop();
  backroom_.stop();
  clerks_.stop();
  readers_.stop();
  side_lane_.stop();
  workers_.stop();
  store_.reset();
}

Status Core::load() {
  SMGATE_TRY(deployment_.open());
  SMGATE_TRY(identity_.load(engine_, deployment_));
  SMGATE_TRY(tenants_.load());
  tuning_->load();

  cluster_.start();
  watch();
  return {};
}

Services Core::services() {
  return {context_, access_, tenants_,     registrar_, administration_, crypto_,
          logins_,  relay_,  attachments_, readers_,   clerks_,         backroom_};
}

void Core::watch() {
  logins_.end_overdue(std::chrono::steady_clock::now());
  relay_.watch();
  for (const auto& [fault, line] : store_->take_incidents()) counters_.fault(fault, line);
  monitor_.sample();
}

Vitals Core::vitals() const {
  Vitals vitals = take_vitals(context_, workers_);
  vitals.gateways = cluster_.roster().list();
  vitals.draining = draining_;
  return vitals;
}

void Core::drain() {
  draining_ = true;
  tuning_->tuner().cancel(0);
  logins_.drain();
  relay_.drain();
}

}  // namespace smgate::gateway
