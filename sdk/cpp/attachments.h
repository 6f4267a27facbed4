#pragma once

#include <filesystem>

#include "sdk/cpp/connection.h"

namespace smgate::sdk {

/// Uploads and downloads one device's attachments, in a few MiB of memory whatever their size. A
/// transfer rides out an outage for as long as the connection's patience allows; after that, or a
/// crash, `upload_prepared` and `download` resume it, and `upload` starts afresh. A v1::Attachment
/// holds its key, so keep it as a secret. Thread-safe.
class Attachments {
 public:
  /// Told how many of the file's bytes have been moved. Its error ends the transfer.
  using OnProgress = std::function<Status(uint64_t bytes)>;

  Attachments(Connection connection, Address device)
      : connection_(std::move(connection)), device_(std::move(device)) {}

  /// Encrypts and uploads a file under a new id and key, for `Outgoing::attachments`.
  Result<v1::Attachment> upload(const std::filesystem::path& file,
                                const OnProgress& on_progress = {}) const;

  /// Draws the id and key, and reads the file for its digest, sending nothing. Keep the result for
  /// an upload that has to be resumable.
  static Result<v1::Attachment> prepare(const std::filesystem::path& file);
  /// Uploads whatever the gateway lacks of a prepared file. It gives FILE_CHANGED, and sends no
  /// chunk that differs, if the file is not as it was.
  Status upload_prepared(const std::filesystem::path& file, const v1::Attachment& attachment,
                         const OnProgress& on_progress = {}) const;

  /// Makes `file`, which must not exist, once all of it has passed its checks and is on disk. Until
  /// then the pieces are in the same folder, in `.smgate-ID.part`.
  Status download(const v1::Attachment& attachment, const std::filesystem::path& file,
                  const OnProgress& on_progress = {}) const;

 private:
  Connection connection_;
  Address device_;
};

}  // namespace smgate::sdk
