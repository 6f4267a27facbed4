#pragma once

#include "gateway/config/config.h"
#include "gateway/keys/wrapped_key.h"
#include "gateway/maintenance/folders.h"
#include "gateway/store/store.h"

namespace smgate::gateway {

// What is in the data folder. docs/storage.md says what each is.
inline constexpr std::string_view kStoreFolder = "store";
inline constexpr std::string_view kSnapshotFolder = "snapshot";
inline constexpr std::string_view kRestoringFolder = "store.restoring";
inline constexpr std::string_view kLastBackupFile = "last-backup";

/// Beside a master key's file: its successor, while a rotation is under way.
inline constexpr std::string_view kNextKeySuffix = ".new";

enum class Opening {
  kOrCreate,  ///< First start makes the folder, the master key's file and the store.
  kExisting,
  kReadOnly,  ///< As `kExisting`, and no file of an embedded store changes.
};

struct DataFolder {
  std::unique_ptr<Store> store;
  DataKey key;  ///< The deployment's.
};

/// Opens the configured store, and unwraps its key. A store without its master key is refused, and
/// so is a folder that has lost its store: neither is ever replaced.
Result<DataFolder> open_data_folder(const Config& config, const engine::Engine& engine,
                                    Opening opening = Opening::kOrCreate);

/// The store alone, with none of those precautions.
Result<std::unique_ptr<Store>> open_store(const Config& config, Opening opening);

/// The configured one, or else the file in the data folder.
std::string master_key_source(const Config& config);

/// With the master key at `source`, or with the successor that a rotation has left beside it.
Result<DataKey> unwrap_with(const engine::Engine& engine, const std::string& source,
                            const WrappedKey& wrapped);

/// Whether the data folder has an embedded store. Fails if it has had one, which is gone.
Result<bool> has_embedded_store(const Config& config);
/// Whether an open store has no records yet. Fails if the data folder has served one that had.
Result<bool> awaits_first_key(const Config& config, const RecordStore& records);
Error no_store_in(const Config& config);

}  // namespace smgate::gateway
