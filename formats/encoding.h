#pragma once

#include <string_view>

#include "base/bytes.h"

namespace smgate::formats {

/// How bytes travel.
enum class Encoding { kBinary, kHex, kBase64 };

/// "binary", "hex" or "base64".
std::string_view name_of(Encoding encoding);

/// Lower-case hex, or padded base64, on one line with no line end.
Bytes encode(ByteView bytes, Encoding encoding);

struct Decoded {
  Bytes bytes;
  Encoding encoding = Encoding::kBinary;
};

/// Undoes hex or base64 as people save them; anything else is binary. For keys, ciphertexts and
/// signatures only: 32 random bytes pass for text once in 2^44 tries, but a message often would.
Decoded decode(ByteView input);

}  // namespace smgate::formats
