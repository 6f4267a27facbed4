#pragma once

#include <memory>

#include "gateway/config/config.h"
#include "gateway/store/store.h"

namespace smgate::gateway {

/// Opens the store that several gateways share, or creates it in Kvrocks groups that are empty.
/// Fails with BAD_CONFIG, and names each one, if a setting of Kvrocks or Sentinel is unsafe.
/// docs/kvrocks.md has its layout.
Result<std::unique_ptr<Store>> open_kvrocks_store(const Config::Kvrocks& config);

}  // namespace smgate::gateway
