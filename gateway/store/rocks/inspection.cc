#include "gateway/store/rocks/inspection.h"

#include <rocksdb/convenience.h>

#include "gateway/store/rocks/blob_files.h"
#include "gateway/store/rocks/blob_plan.h"
#include "gateway/store/rocks/keys.h"

namespace smgate::gateway {
namespace {

Result<std::unique_ptr<rocks::Database>> open_to_inspect(RocksOptions store) {
  store.read_only = true;
  return rocks::Database::open(store);
}

}  // namespace

Result<Bytes> wrapped_key_in(RocksOptions store) {
  SMGATE_ASSIGN(const auto database, open_to_inspect(std::move(store)));
  Bytes stored;
  SMGATE_TRY(database->scan(database->meta(),
                            rocks::key::records(kDeployment, RecordKind::kWrappedKey),
                            [&](ByteView /*id*/, ByteView value) {
                              stored = value.copy();
                              return Status();
                            }));
  return stored;
}

Result<std::map<std::string, uint64_t>> attachment_files_in(RocksOptions store) {
  SMGATE_ASSIGN(const auto database, open_to_inspect(std::move(store)));
  std::map<std::string, uint64_t> files;
  rocks::BlobCatalogue catalogue;
  SMGATE_TRY(rocks::load_blobs(*database, catalogue, [&](TenantId tenant, const Blob& blob) {
    if (blob.stored > 0) files[rocks::BlobFiles::name_of(tenant, blob)] = blob.stored;
  }));
  return files;
}

Result<std::vector<std::string>> damaged_tables_in(RocksOptions store) {
  const std::filesystem::path folder = store.folder;
  SMGATE_ASSIGN(const auto database, open_to_inspect(std::move(store)));
  std::vector<rocksdb::LiveFileMetaData> tables;
  database->db().GetLiveFilesMetaData(&tables);
  const rocksdb::Options options = database->db().GetOptions();
  std::vector<std::string> damage;
  for (const rocksdb::LiveFileMetaData& table : tables) {
    const rocksdb::Status status =
        rocksdb::VerifySstFileChecksum(options, {}, folder / table.relative_filename);
    if (status.ok()) continue;
    damage.push_back("The table " + table.relative_filename + " of the family \"" +
                     table.column_family_name + "\" is damaged: " + status.ToString());
  }
  return damage;
}

}  // namespace smgate::gateway
