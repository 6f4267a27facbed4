#pragma once

// A letter is stored in pieces. The first has what its copies share, and each has the parts of 64
// copies, so that reading one copy of a letter to thousands does not read them all.

#include "gateway/store/kvrocks/layout.h"

namespace smgate::gateway::kvrocks {

inline constexpr uint32_t kCopiesPerPiece = 64;

/// Writes what the script needs to know of a letter, and adds its pieces to a job's arguments.
void describe_letter(const Letter& letter, ByteWriter& description, std::vector<Bytes>& arguments);

/// A stored piece. It borrows the bytes.
struct Piece {
  Letter letter;  ///< Without copies, and only in the first piece.
  std::vector<ByteView> parts;

  static std::optional<Piece> decode(ByteView bytes, bool is_first);
};

}  // namespace smgate::gateway::kvrocks
