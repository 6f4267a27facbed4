#pragma once

// Bytes written as text: hex, base64 and PEM.

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "formats/wiped.h"

namespace smgate::formats {

/// Either alphabet, padded or not, with any white space.
std::optional<Bytes> from_base64(std::string_view text);

struct PemBlock {
  std::string label;     ///< Letters, digits and spaces, so a message may quote it.
  std::string dek_info;  ///< The cipher and IV, if the block is encrypted as in RFC 1421.
  Wiped der;
};

/// Every block, whatever has become of its line breaks. None if the input is not PEM.
Result<std::vector<PemBlock>> read_pem(ByteView input);

}  // namespace smgate::formats
