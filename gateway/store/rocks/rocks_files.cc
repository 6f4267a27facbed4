#include "gateway/store/rocks/rocks_files.h"

#include <rocksdb/utilities/checkpoint.h>

#include "gateway/store/rocks/erasure.h"

namespace smgate::gateway::rocks {

Status RocksFiles::snapshot(const std::filesystem::path& folder) {
  // An attachment's bytes are on disk before the database counts them, and go only after it has
  // ceased to. So while none is removed, the files cover whatever the checkpoint counts.
  const auto no_removals = blobs_.hold_off_removals();
  {
    SMGATE_ASSIGN(const Database::Hold hold, database_.hold_for_writing());
    rocksdb::Checkpoint* made = nullptr;
    rocksdb::Status status = rocksdb::Checkpoint::Create(&database_.db(), &made);
    const std::unique_ptr<rocksdb::Checkpoint> checkpoint(made);
    if (status.ok()) status = checkpoint->CreateCheckpoint(folder);
    if (!status.ok()) {
      return reason::kStoreFailed("The store could not make a snapshot: " + status.ToString());
    }
  }
  return blobs_.link_all_into(BlobFiles::folder_of({folder}));
}

Status RocksFiles::purge_wrapped_key() {
  return purge_records_of(database_, kDeployment, RecordKind::kWrappedKey);
}

}  // namespace smgate::gateway::rocks
