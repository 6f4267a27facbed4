#include "gateway/app/start_up.h"

#include "gateway/config/tunables.h"

namespace smgate::gateway {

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

}  // namespace smgate::gateway
