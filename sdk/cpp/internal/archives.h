#pragma once

#include "sdk/cpp/internal/peers.h"

namespace smgate::sdk::internal {

/// The tenant's archives as a device has pinned them: a serialised
/// smgate.v1.LookUpArchivesResponse, less the users' other devices, in one file that is replaced
/// whole. Thread-safe.
class Archives {
 public:
  using List = std::shared_ptr<const std::vector<v1::User>>;

  Archives(const Pinning& pinning, Peers& peers)
      : pinning_(pinning), peers_(peers), path_(pinning.folder / "archives") {}

  /// The pin, which the first call takes from the directory. With neither, there are none.
  Result<List> get();
  /// Has `learn` judge what the directory now lists.
  Status refresh();
  /// As `Peers::learn`.
  Status learn(std::span<const v1::User> listed);

  /// The pin as it is on disk, or null.
  Result<List> load();
  /// Also corrects the archive flags in these users' own pins, so that nobody is asked twice.
  Status pin(std::span<const v1::User> users);
  /// Unpins those of a user's archives that an accepted listing of the user does not bear out.
  Status narrow_to(const v1::User& accepted);

 private:
  Status write(std::span<const v1::User> users, IfExists if_exists);
  Status correct_flags(const std::string& user, std::span<const v1::User> archives);
  List remember(const v1::LookUpArchivesResponse& record);

  const Pinning& pinning_;
  Peers& peers_;
  const std::filesystem::path path_;

  std::mutex mutex_;
  List cache_;
};

}  // namespace smgate::sdk::internal
