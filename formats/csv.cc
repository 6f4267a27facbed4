#include "formats/csv.h"

#include <algorithm>
#include <array>
#include <utility>

#include "formats/text.h"

namespace smgate::formats {
namespace {

std::string_view trimmed(std::string_view cell) {
  constexpr std::array<std::string_view, 7> kSpaces{" ",      "\t",     "\n",    "\u00a0",
                                                    "\u200b", "\u3000", "\ufeff"};
  for (size_t before = 0; before != cell.size();) {
    before = cell.size();
    for (const std::string_view space : kSpaces) {
      if (cell.starts_with(space)) cell.remove_prefix(space.size());
      if (cell.ends_with(space)) cell.remove_suffix(space.size());
    }
  }
  return cell;
}

/// `="007"` is how exports keep Excel from making a number of it.
std::string plain(std::string_view cell) {
  cell = trimmed(cell);
  if (cell.size() >= 3 && cell.starts_with("=\"") && cell.ends_with('"')) {
    cell = cell.substr(2, cell.size() - 3);
  }
  return std::string(cell);
}

}  // namespace

std::string_view CsvReader::take(size_t size) {
  const std::string_view taken = rest_.substr(0, size);
  rest_.remove_prefix(taken.size());
  line_ += static_cast<size_t>(std::ranges::count(taken, '\n'));
  return taken;
}

Result<std::string> CsvReader::take_cell() {
  const auto take_bare = [&] { return take(rest_.find_first_of(std::string{separator_, '\n'})); };
  take(rest_.find_first_not_of(' '));
  if (!rest_.starts_with('"')) return plain(take_bare());

  const std::string where = "line " + std::to_string(line_) + ": ";
  std::string cell;
  for (bool first = true; rest_.starts_with('"'); first = false) {
    take(1);
    if (!first) cell += '"';
    cell += take(rest_.find('"'));
    if (take(1).empty()) return kBadText(where + "a quote opens here and never closes.");
  }
  if (!trimmed(take_bare()).empty()) {
    return kBadText(where + "text follows a closing quote. Write a quote inside a cell as \"\".");
  }
  return plain(cell);
}

Result<std::optional<CsvRow>> CsvReader::next() {
  while (!rest_.empty()) {
    CsvRow row{.line = line_};
    do {
      Result<std::string> cell = take_cell();
      if (!cell) {
        take(rest_.find('\n'));
        return cell.error();
      }
      row.cells.push_back(*std::move(cell));
    } while (take(1) == std::string_view(&separator_, 1));
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) return std::optional(std::move(row));
  }
  return std::optional<CsvRow>();
}

}  // namespace smgate::formats
