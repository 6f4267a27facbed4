#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace smgate::formats {

struct CsvRow {
  size_t line = 0;                 ///< Where it starts, counting from 1.
  std::vector<std::string> cells;  ///< Trimmed, and without the empty ones at the end.
};

/// Reads RFC 4180 rows from what `decode_text` gave, leaving out the blank ones.
class CsvReader {
 public:
  CsvReader(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// Empty at the end. A misplaced quote is BAD_TEXT; reading may go on after it.
  Result<std::optional<CsvRow>> next();

 private:
  Result<std::string> take_cell();
  std::string_view take(size_t size);

  std::string_view rest_;
  char separator_;
  size_t line_ = 1;
};

}  // namespace smgate::formats
