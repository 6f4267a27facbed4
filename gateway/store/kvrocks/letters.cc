#include "gateway/store/kvrocks/letters.h"

namespace smgate::gateway::kvrocks {
namespace {

/// What a copy's slot and its entry in a mailbox count for against the quota.
constexpr size_t kBytesPerCopy = 48;

}  // namespace

void describe_letter(const Letter& letter, ByteWriter& description, std::vector<Bytes>& arguments) {
  const size_t copies = letter.copies.size();
  const size_t shared = letter.cover.size() + letter.body.size();
  size_t parts = 0;
  size_t bytes = copies * kBytesPerCopy;
  for (size_t start = 0; start < copies; start += kCopiesPerPiece) {
    ByteWriter piece(start == 0 ? shared + 256 : 0);
    if (start == 0) {
      piece.raw(letter.id).u64(encode_time(letter.accepted_at)).u64(encode_time(letter.expires_at));
      piece.field(letter.cover).field(letter.body);
    }
    for (size_t i = start; i < std::min(copies, start + kCopiesPerPiece); ++i) {
      piece.field(letter.copies[i].part);
      parts += letter.copies[i].part.size();
    }
    bytes += piece.size();
    arguments.push_back(piece.take());
  }

  description.u64(encode_time(letter.accepted_at)).u64(encode_time(letter.expires_at));
  description.u32(static_cast<uint32_t>(bytes));
  description.u32(static_cast<uint32_t>(shared + parts / std::max<size_t>(copies, 1)));
  description.u32(static_cast<uint32_t>(copies));
  for (const Copy& copy : letter.copies) {
    description.u64(number_of(copy.mailbox)).u8(copy.archive ? 1 : 0);
  }
}

std::optional<Piece> Piece::decode(ByteView bytes, bool is_first) {
  ByteReader reader(bytes);
  Piece piece;
  if (is_first) {
    piece.letter = {reader.fixed<LetterId>(), decode_time(reader.u64()), decode_time(reader.u64()),
                    reader.field().copy(), reader.field().copy()};
  }
  while (!reader.empty()) piece.parts.push_back(reader.field());
  if (!reader.ok()) return std::nullopt;
  return piece;
}

}  // namespace smgate::gateway::kvrocks
