#include "gateway/app/data_folder.h"

#include "base/file.h"
#include "base/reasons.h"
#include "gateway/app/serve.h"
#include "gateway/store/kvrocks/kvrocks_store.h"
#include "gateway/store/rocks/rocks_store.h"

namespace smgate::gateway {
namespace {

namespace fs = std::filesystem;

bool holds_tables(const fs::path& store) {
  std::error_code error;
  return std::ranges::any_of(fs::directory_iterator(store, error), [](const auto& entry) {
    return entry.path().extension() == ".sst" || entry.path().extension() == ".log";
  });
}

Result<std::unique_ptr<MasterKey>> first_master_key(const engine::Engine& engine,
                                                    const std::string& source) {
  if (is_missing_key_file(source)) SMGATE_TRY(MasterKey::create(source));
  return MasterKey::open(engine, source);
}

/// A gateway that has had a store does not begin another in Kvrocks unasked.
Status check_may_begin_in_kvrocks(const Config& config, const RecordStore& records) {
  SMGATE_ASSIGN(const uint64_t version, records.version(kDeployment));
  if (version != 0) return {};
  const fs::path& data = config.server.data;
  if (rocks_store_exists(data / kStoreFolder)) {
    return reason::kStoreFailed("Kvrocks is empty, and " + data.string() +
                                " has an embedded store. Move that with `smgate migrate`; to begin "
                                "again with nothing, use an empty data folder.");
  }
  if (!may_exist(data / kOperatorFile)) return {};
  return reason::kStoreFailed("A gateway has used " + data.string() +
                              ", but Kvrocks is empty. Put back its data; to begin again with "
                              "nothing, use an empty data folder.");
}

/// Leaves a store that has records as it is.
Status give_first_key(const Config& config, const engine::Engine& engine, RecordStore& records) {
  SMGATE_ASSIGN(const bool is_new, awaits_first_key(config, records));
  if (!is_new) return {};
  const std::string source = master_key_source(config);
  SMGATE_ASSIGN(const auto master, first_master_key(engine, source));
  SMGATE_TRY(WrappedKey::create(engine, records, *master));
  const std::string place = key_file_of(source) ? " in " + source : "";
  log::warning("This is a new store, under the master key " + master->name() + place +
               ". Back that key up now, apart from the store: no backup holds it, and without it "
               "nothing stored can be read.");
  return {};
}

}  // namespace

Result<DataFolder> open_data_folder(const Config& config, const engine::Engine& engine,
                                    Opening opening) {
  const std::string source = master_key_source(config);
  const bool may_create = opening == Opening::kOrCreate;
  if (may_create) SMGATE_TRY(make_private_folder(config.server.data));
  if (config.store.engine == StoreEngine::kRocksDb) {
    SMGATE_ASSIGN(const bool exists, has_embedded_store(config));
    if (!exists && !may_create) return no_store_in(config);
    // So a key that cannot be had leaves no new store behind.
    if (!exists) SMGATE_TRY(first_master_key(engine, source));
  }

  DataFolder folder;
  SMGATE_ASSIGN(folder.store, open_store(config, opening));
  RecordStore& records = folder.store->records();
  if (config.store.engine == StoreEngine::kKvrocks) {
    SMGATE_TRY(check_may_begin_in_kvrocks(config, records));
  }
  if (may_create) SMGATE_TRY(give_first_key(config, engine, records));
  SMGATE_ASSIGN(const WrappedKey wrapped, WrappedKey::load(records));
  SMGATE_ASSIGN(folder.key, unwrap_with(engine, source, wrapped));
  return folder;
}

Result<std::unique_ptr<Store>> open_store(const Config& config, Opening opening) {
  if (config.store.engine == StoreEngine::kKvrocks) return open_kvrocks_store(config.kvrocks);
  return open_rocks_store({.folder = config.server.data / kStoreFolder,
                           .cache_bytes = config.store.cache_bytes,
                           .read_only = opening == Opening::kReadOnly});
}

std::string master_key_source(const Config& config) {
  const Config::Server& server = config.server;
  return server.master_key.empty() ? (server.data / "master.key").string() : server.master_key;
}

Result<DataKey> unwrap_with(const engine::Engine& engine, const std::string& source,
                            const WrappedKey& wrapped) {
  const auto attempt = [&](const std::string& place) -> Result<DataKey> {
    SMGATE_ASSIGN(const auto master, MasterKey::open(engine, place));
    return wrapped.unwrap(*master);
  };
  Result<DataKey> key = attempt(source);
  if (key || !key_file_of(source)) return key;
  const std::string successor = source + std::string(kNextKeySuffix);
  Result<DataKey> rotated = attempt(successor);
  if (!rotated) return key;
  log::warning("A rotation was cut short, and the master key is in " + successor +
               ". Run `smgate master-key rotate` to finish it.");
  return rotated;
}

Result<bool> awaits_first_key(const Config& config, const RecordStore& records) {
  SMGATE_ASSIGN(const uint64_t version, records.version(kDeployment));
  if (version != 0 || !may_exist(config.server.data / kOperatorFile)) return version == 0;
  return reason::kStoreFailed(
      "A gateway has used " + config.server.data.string() +
      ", but the configured store is empty. Name the right one, restore it, "
      "or run `smgate migrate`; to begin again with nothing, use an empty data folder.");
}

Error no_store_in(const Config& config) {
  return kFileError("There is no store in " + config.server.data.string() +
                    ". Name the gateway's folder with --data or --config.");
}

Result<bool> has_embedded_store(const Config& config) {
  const fs::path& data = config.server.data;
  const fs::path store = data / kStoreFolder;
  if (may_exist(store / "CURRENT")) return true;
  if (!holds_tables(store) && !may_exist(data / kOperatorFile) &&
      !may_exist(data / kRestoringFolder)) {
    return false;
  }
  return reason::kStoreFailed("A gateway has used " + data.string() + ", but its store " +
                              store.string() +
                              " is missing or incomplete. Mount its disk, or run `smgate restore`; "
                              "to begin again with nothing, use an empty data folder.");
}

}  // namespace smgate::gateway
