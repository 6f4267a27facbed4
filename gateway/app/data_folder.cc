#include "gateway/app/data_folder.h"

#include "base/encoding.h"
#include "base/file.h"
#include "base/reasons.h"
#include "gateway/store/rocks/rocks_store.h"

namespace smgate::gateway {
namespace {

namespace fs = std::filesystem;

Status make_private_folder(const fs::path& folder) {
  std::error_code error;
  if (fs::create_directories(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
  if (!error) return {};
  return kFileError("Cannot create the data folder " + folder.string() + ": " + error.message() +
                    ".");
}

Result<DataKey> read_master_key(const fs::path& file) {
  SMGATE_ASSIGN(Bytes text, read_file(file));
  const size_t end = text.find_last_not_of(" \t\r\n") + 1;
  Bytes bytes = from_hex(std::string_view(text).substr(0, end)).value_or(Bytes());
  const std::optional<DataKey> key = DataKey::from(bytes);
  wipe(text);
  wipe(bytes);
  if (!key)
    return reason::kWrongMasterKey(file.string() + " is not a master key, which is 64 hex digits.");
  return *key;
}

Status create_master_key(const fs::path& file) {
  std::string text = to_hex(DataKey::random().expose());
  const Status written = write_private_file(file, text, IfExists::kFail);
  wipe(text);
  SMGATE_TRY(written);
  log::warning("Created the master key " + file.string() +
               ". Back it up, apart from the store: without it nothing stored can be read.");
  return {};
}

}  // namespace

Result<DataFolder> open_data_folder(const Config& config) {
  const Config::Server& server = config.server;
  const fs::path store_folder = server.data / "store";
  const fs::path key_file =
      server.master_key.empty() ? server.data / "master.key" : fs::path(server.master_key);
  SMGATE_TRY(make_private_folder(server.data));

  if (std::error_code error; !fs::exists(key_file, error) && !error) {
    if (rocks_store_exists(store_folder)) {
      return reason::kWrongMasterKey("There is a store in " + store_folder.string() +
                                     ", but its master key " + key_file.string() +
                                     " is missing. Put it back from your backup.");
    }
    SMGATE_TRY(create_master_key(key_file));
  }
  DataFolder folder;
  SMGATE_ASSIGN(folder.master_key, read_master_key(key_file));
  SMGATE_ASSIGN(folder.store, open_rocks_store({store_folder, config.store.cache_bytes}));
  return folder;
}

}  // namespace smgate::gateway
