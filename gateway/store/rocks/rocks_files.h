#pragma once

#include "gateway/store/rocks/blob_files.h"
#include "gateway/store/rocks/database.h"
#include "gateway/store/store_files.h"

namespace smgate::gateway::rocks {

class RocksFiles final : public StoreFiles {
 public:
  RocksFiles(const Database& database, const BlobFiles& blobs)
      : database_(database), blobs_(blobs) {}

  Status snapshot(const std::filesystem::path& folder) override;
  Status purge_wrapped_key() override;

 private:
  const Database& database_;
  const BlobFiles& blobs_;
};

}  // namespace smgate::gateway::rocks
