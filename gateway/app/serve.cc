#include "gateway/app/serve.h"

#include <google/protobuf/util/json_util.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "base/file.h"
#include "gateway/app/admin_listener.h"
#include "gateway/app/data_folder.h"
#include "gateway/app/tls.h"
#include "gateway/config/tunables.h"
#include "gateway/rpc/server.h"

namespace smgate::gateway {
namespace {

using SteadyClock = std::chrono::steady_clock;

constexpr auto kSweepInterval = std::chrono::seconds(30);

Result<Config> configure(const ServeOptions& options) {
  Config config;
  if (options.config) {
    SMGATE_ASSIGN(config, load_config(*options.config));
  }
  if (options.data) config.server.data = *options.data;
  if (options.listen) {
    SMGATE_ASSIGN(config.server.listen, Endpoint::parse(*options.listen));
  }
  if (options.admin_listen) {
    SMGATE_ASSIGN(config.server.admin_listen, Endpoint::parse(*options.admin_listen));
  }
  return config;
}

Result<engine::Engine> start_engine(const Config::Engine& settings) {
  const engine::Options options{.key_table_bytes = settings.key_table_bytes,
                                .gpu = {.use = settings.gpu,
                                        .plugins = settings.gpu_plugins,
                                        .tuning = gpu_tuning(settings),
                                        .timeout = settings.gpu_timeout}};
  SMGATE_ASSIGN(auto engine, engine::Engine::create(options));
  log::info("The engine passed its known-answer tests: " + engine.description());
  log::info(engine.gpu_description());
  return engine;
}

/// Blocks the signals that stop the gateway, here and in every thread started from here on.
sigset_t block_stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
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

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

/// Where clients are told to connect. A port of 0 is filled in once it is known.
std::vector<Endpoint> public_addresses(const Config::Server& server) {
  if (!server.public_addresses.empty()) return server.public_addresses;
  return {{server.listen.is_wildcard() ? host_name() : server.listen.host, server.listen.port}};
}

TlsSource unchanging(const TlsIdentity& identity) {
  return [shared = std::make_shared<const TlsIdentity>(identity)] { return shared; };
}

/// Both listeners, serving the core.
class Listeners {
 public:
  Status start(Core& core, const DataKey& key) {
    const Services services = core.services();
    const Config& config = services.context.config;
    const Config::Server& server = config.server;
    std::vector<Endpoint> addresses = public_addresses(server);
    Endpoint admin = server.admin_listen;
    if (admin.is_wildcard()) admin.host = "localhost";

    std::vector<std::string> hosts{admin.host};
    for (const Endpoint& address : addresses) hosts.push_back(address.host);
    const engine::Engine& engine = services.context.engine;
    SMGATE_ASSIGN(const TlsFace own, self_made_tls(engine, core.deployment_vault(), hosts));
    SMGATE_ASSIGN(const TlsFace shown, configured_tls(engine, config.tls, own));

    const auto announce = [&] {
      core.identity().set_front({contact_for(addresses, shown.root), shown.certificate_hashes});
    };
    announce();
    SMGATE_ASSIGN(tenants_, RpcServer::start(services, server.listen, unchanging(shown.identity)));
    if (addresses.front().port == 0) addresses.front().port = tenants_->port();
    announce();
    core.identity().set_gateway_name(Endpoint{host_name(), tenants_->port()}.to_string());
    core.cluster().introduce();
    SMGATE_ASSIGN(operator_, AdminListener::start(core, key, unchanging(own.identity),
                                                  unchanging(own.identity)));
    admin.port = operator_->port();

    SMGATE_TRY(write_operator_file(server.data, core.identity(), contact_for({admin}, own.root)));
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
  static v1::Contact contact_for(const std::vector<Endpoint>& addresses, const std::string& root) {
    v1::Contact contact;
    for (const Endpoint& address : addresses) contact.add_addresses(address.to_string());
    contact.set_tls_root(root);
    return contact;
  }

  static Status write_operator_file(const std::filesystem::path& data, const Identity& identity,
                                    v1::Contact contact) {
    v1::Credential credential;
    *credential.mutable_contact() = std::move(contact);
    credential.mutable_contact()->set_gateway_key(identity.key().public_key.copy());
    credential.set_token(identity.operator_token());
    google::protobuf::util::JsonPrintOptions style;
    style.add_whitespace = true;
    style.preserve_proto_field_names = true;
    std::string json;
    if (!google::protobuf::util::MessageToJsonString(credential, &json, style).ok()) {
      return kFileError("Cannot write the operator's credential as JSON.");
    }
    return write_private_file(data / kOperatorFile, json, IfExists::kReplace);
  }

  std::unique_ptr<RpcServer> tenants_;
  std::unique_ptr<AdminListener> operator_;
};

/// On a thread of its own, since a long sweep must not hold up the watch.
void sweep_until(const std::stop_token& stop, Retention& retention) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any wake;
  for (auto last = SteadyClock::now(); !stop.stop_requested();) {
    const auto now = SteadyClock::now();
    retention.enforce(std::chrono::ceil<std::chrono::milliseconds>(now - std::exchange(last, now)),
                      stop);
    wake.wait_for(lock, stop, kSweepInterval, [] { return false; });
  }
}

void keep_house_until(const sigset_t& signals, Core& core, Listeners& listeners) {
  const std::jthread sweeper(sweep_until, std::ref(core.retention()));
  const std::jthread scrubber([&](const std::stop_token& stop) { core.scrub().run(stop); });
  const timespec half_a_second{.tv_nsec = 500'000'000};
  while (sigtimedwait(&signals, nullptr, &half_a_second) < 0) {
    core.watch();
    listeners.keep_awake();
  }
}

}  // namespace

Status serve(const ServeOptions& options) {
  SMGATE_ASSIGN(const Config config, configure(options));
  log::set_level(config.log.level);
  const sigset_t signals = block_stop_signals();
  allow_many_connections();

  SMGATE_ASSIGN(const auto engine, start_engine(config.engine));
  SMGATE_ASSIGN(DataFolder folder, open_data_folder(config));
  SMGATE_ASSIGN(auto core, Core::open(config, engine, std::move(folder.store), folder.master_key));
  {
    Listeners listeners;
    SMGATE_TRY(listeners.start(*core, folder.master_key));
    keep_house_until(signals, *core, listeners);
    log::info("Draining");
    listeners.drain(*core);
  }
  core.reset();
  log::info("Stopped");
  return {};
}

}  // namespace smgate::gateway
