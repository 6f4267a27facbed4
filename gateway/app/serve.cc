#include "gateway/app/serve.h"

#include <sys/resource.h>

#include <csignal>
#include <iostream>

#include "base/sleep.h"
#include "gateway/allocator.h"
#include "gateway/app/admin_listener.h"
#include "gateway/app/data_folder.h"
#include "gateway/app/maintenance.h"
#include "gateway/app/start_up.h"
#include "gateway/app/systemd.h"
#include "gateway/rpc/server.h"

namespace smgate::gateway {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr auto kSweepInterval = std::chrono::seconds(30);

/// Enough for what busy senders need in their first second: buffers, batches and key tables.
constexpr size_t kMostPrefaultedBytes = 96 * kMiB;

/// Blocks the signals that the gateway waits for, here and in every thread started from here on.
sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return signals;
}

/// Every connection is a file, and the usual soft limit is 1,024.
void allow_many_connections() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

void prefault(const Config& config) {
  const size_t done =
      prefault_heap(std::min<size_t>(kMostPrefaultedBytes, config.store.cache_bytes / 2));
  log::info("Faulted in " + std::to_string(done / kMiB) + " MiB of heap ahead of its use");
}

/// Both listeners, serving the core.
class Listeners {
 public:
  Status start(Core& core, const DataKey& key, Certificates& certificates,
               Maintenance& maintenance) {
    const Services services = core.services();
    const Config::Server& server = services.context.config.server;
    SMGATE_ASSIGN(tenants_, RpcServer::start(services, server.listen, certificates.front()));
    certificates.listening_on(tenants_->port());
    core.identity().set_gateway_name(Endpoint{host_name(), tenants_->port()}.to_string());
    core.cluster().introduce();
    SMGATE_ASSIGN(operator_,
                  AdminListener::start(core, key, certificates.admin(), certificates.console()));
    const Endpoint admin{admin_address(server).host, operator_->port()};

    SMGATE_TRY(maintenance.publish_operator_file(admin));
    const std::string welcome = operator_->welcome(admin);
    std::cout << "smgate is ready on " << Endpoint{server.listen.host, tenants_->port()}.to_string()
              << " (admin " << admin.to_string() << ", data " << server.data.string() << ")\n"
              << welcome << std::flush;
    return {};
  }

  void keep_awake() {
    tenants_->keep_awake();
    tenants_->follow_health();
    operator_->follow_health();
  }

  void drain(Core& core) {
    const auto timeout = core.services().context.config.server.drain_timeout;
    const auto deadline = std::chrono::system_clock::now() + timeout;
    tenants_->announce_drain();
    operator_->announce_drain();
    core.drain();
    tenants_->shut_down(deadline);
    operator_->shut_down(deadline);
  }

 private:
  std::unique_ptr<RpcServer> tenants_;
  std::unique_ptr<AdminListener> operator_;
};

/// On a thread of its own, since a long sweep must not hold up the watch.
void sweep_until(const std::stop_token& stop, Retention& retention) {
  for (auto last = SteadyClock::now(); !stop.stop_requested();) {
    const auto now = SteadyClock::now();
    retention.enforce(std::chrono::ceil<std::chrono::milliseconds>(now - std::exchange(last, now)),
                      stop);
    sleep_for(stop, kSweepInterval);
  }
}

void keep_house_until(const sigset_t& signals, Core& core, Listeners& listeners,
                      Maintenance& maintenance) {
  const std::jthread sweeper(sweep_until, std::ref(core.retention()));
  const std::jthread scrubber([&](const std::stop_token& stop) { core.scrub().run(stop); });
  const std::jthread keeper([&](const std::stop_token& stop) { maintenance.run(stop); });
  const timespec half_a_second{.tv_nsec = 500'000'000};
  for (;;) {
    const int signal = sigtimedwait(&signals, nullptr, &half_a_second);
    if (signal == SIGTERM || signal == SIGINT) return;
    if (signal == SIGHUP) static_cast<void>(maintenance.reload_tls({}));
    core.watch();
    listeners.keep_awake();
  }
}

}  // namespace

Status serve(const ServeOptions& options) {
  const sigset_t signals = block_signals();
  SMGATE_ASSIGN(const Config config, configure(options));
  log::set_level(config.log.level);
  allow_many_connections();

  SMGATE_ASSIGN(const auto engine, start_engine(config.engine));
  SMGATE_ASSIGN(DataFolder folder, open_data_folder(config, engine));
  SMGATE_ASSIGN(auto core, Core::open(config, engine, std::move(folder.store), folder.key));
  {
    const Services services = core->services();
    const Context& context = services.context;
    SMGATE_ASSIGN(const auto certificates,
                  Certificates::open(context, core->identity(), core->deployment_vault()));
    Maintenance maintenance(context, {core->identity(), core->deployment_vault(), *certificates,
                                      folder.key, [&] { return configure(options); }});
    maintenance.add_to(core->methods());
    prefault(config);
    Listeners listeners;
    SMGATE_TRY(listeners.start(*core, folder.key, *certificates, maintenance));
    notify_systemd("READY=1");
    keep_house_until(signals, *core, listeners, maintenance);
    notify_systemd("STOPPING=1");
    log::info("Draining");
    listeners.drain(*core);
  }
  core.reset();
  log::info("Stopped");
  return {};
}

}  // namespace smgate::gateway
