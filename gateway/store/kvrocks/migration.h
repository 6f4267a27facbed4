#pragma once

#include "gateway/config/config.h"
#include "gateway/store/rocks/rocks_store.h"

namespace smgate::gateway {

inline constexpr Reason kCannotMigrate{Code::kFailedPrecondition, "CANNOT_MIGRATE"};

struct Migration {
  enum class Start { kAfresh, kResumed, kOver, kAlreadyDone };
  enum class Phase { kCopying, kVerifying };
  /// Is told, after each step, the bytes of its phase so far. An error ends the run.
  using OnStep = std::function<Status(Phase phase, uint64_t bytes)>;

  Start start = Start::kAfresh;

  // What was found to be the same in both stores.
  uint64_t tenants = 0;
  uint64_t records = 0;
  uint64_t message_ids = 0;
  uint64_t deliveries = 0;
  uint64_t attachments = 0;
  uint64_t bytes = 0;
};

/// Copies an embedded store, which nobody may have open, into an empty Kvrocks store, and reads it
/// all back. No gateway starts on that until this has succeeded. A run that is cut short can be
/// repeated: it goes on from where it was, or starts over if the embedded store has changed.
Result<Migration> migrate_to_kvrocks(const RocksOptions& from, const Config::Kvrocks& to,
                                     const Migration::OnStep& on_step);

}  // namespace smgate::gateway
