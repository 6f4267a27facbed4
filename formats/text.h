#pragma once

#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/result.h"

namespace smgate::formats {

/// Its message starts "line N: ", to follow the file's name.
inline constexpr Reason kBadText{Code::kInvalidArgument, "BAD_TEXT"};

struct Text {
  std::string utf8;  ///< With no byte order mark, and with every line end as LF.
  bool was_gbk = false;
};

/// Reads what editors and spreadsheets save: UTF-16 with a byte order mark, UTF-8, or else GBK.
Result<Text> decode_text(ByteView bytes);

}  // namespace smgate::formats
