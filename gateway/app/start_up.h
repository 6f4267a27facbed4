#pragma once

// The first steps of a start, which the commands that check one share.

#include "engine/engine.h"
#include "gateway/app/serve.h"
#include "gateway/config/config.h"

namespace smgate::gateway {

/// The file's settings, or the defaults, under those of the command line.
Result<Config> configure(const ServeOptions& options);

Result<engine::Engine> start_engine(const Config::Engine& settings);

}  // namespace smgate::gateway
