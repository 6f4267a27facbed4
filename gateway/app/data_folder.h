#pragma once

#include "gateway/config/config.h"
#include "gateway/store/sealer.h"
#include "gateway/store/store.h"

namespace smgate::gateway {

struct DataFolder {
  std::unique_ptr<Store> store;
  DataKey master_key;
};

/// Opens the store and reads the master key. First start makes the folder, the key and the store;
/// a store without its key is refused, and never replaced.
Result<DataFolder> open_data_folder(const Config& config);

}  // namespace smgate::gateway
