#pragma once

#include <atomic>
#include <cstdint>

namespace smgate::test {

/// What a test does to a gateway's machine. Both processes map it from a file.
struct Switches {
  /// Names the folder that has the two files below.
  static constexpr const char* kFolderVariable = "SMGATE_FAULTS";
  static constexpr const char* kFile = "/switches";
  /// A line for each sync of a file in the store: its name and its length.
  static constexpr const char* kLedger = "/synced";

  enum Syncs : uint8_t {
    kWork,
    kFail,          ///< With EIO, after the bytes have reached the file.
    kFailInTables,  ///< Likewise, but the logs' work.
    kHang,          ///< Until this changes.
    kLie,           ///< They succeed, and keep nothing from a power cut.
  };

  std::atomic<Syncs> syncs = kWork;
  /// The process dies in the sync that counts this down to zero.
  std::atomic<int64_t> syncs_to_live = 0;
  /// Bytes that the store may still write before ENOSPC. Negative means any number.
  std::atomic<int64_t> room = -1;
  /// Unless zero, the wall clock stands still at this many milliseconds since 1970.
  std::atomic<int64_t> clock_ms = 0;
};

}  // namespace smgate::test
