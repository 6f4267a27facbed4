#pragma once

#include "gateway/tuning/bench.h"

namespace smgate::gateway {

/// A second core for the auto-tune to measure, with a RocksDB, keys, tenants and key tables of its
/// own. It shares only the GPUs with the live one, and listens nowhere.
Result<std::unique_ptr<tune::Bench>> open_scratch_gateway(const tune::BenchSpec& spec);

}  // namespace smgate::gateway
