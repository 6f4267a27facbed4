#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "gateway/store/sealer.h"

namespace smgate::gateway {

/// What wraps the deployment's key, and does nothing else. It is named by its *source*: a file's
/// path, `credential:NAME` for a systemd credential, or a `pkcs11:` URI.
class MasterKey {
 public:
  static Result<std::unique_ptr<MasterKey>> open(const engine::Engine& engine,
                                                 const std::string& source);
  /// Makes a random key in a file or on a token. It never replaces one.
  static Status create(const std::string& source);

  virtual ~MasterKey() = default;

  /// Tells it from other keys, wherever it is kept, and is no secret.
  virtual std::string name() const = 0;
  virtual Result<Bytes> wrap(const DataKey& key) const = 0;
  /// Fails with WRONG_MASTER_KEY unless this key wrapped it.
  virtual Result<DataKey> unwrap(ByteView wrapped) const = 0;
};

/// The path, if that is what a source is.
std::optional<std::filesystem::path> key_file_of(const std::string& source);

/// Whether a source is a file that is not there.
bool is_missing_key_file(const std::string& source);

/// What is in a file or in `credential:NAME`, less any white space at its end.
Result<Bytes> read_secret(const std::string& source);

}  // namespace smgate::gateway
