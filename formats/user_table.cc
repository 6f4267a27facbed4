#include "formats/user_table.h"

#include <map>
#include <span>

#include "base/search.h"
#include "formats/csv.h"
#include "formats/keys.h"
#include "formats/text.h"

namespace smgate::formats {
namespace {

enum Column : size_t { kUser, kDevice, kCustody, kSigningKey, kEncryptionKey, kColumnCount };

struct Heading {
  Column column;
  std::string_view names;  ///< As `folded` gives them, each between spaces.
};

/// Of two entries for one column the earlier wins, so "ID" beside "Username" is ignored.
constexpr std::array<Heading, 8> kHeadings{{
    {kUser, " userid 用户id 用户标识 "},
    {kUser, " user username account login 用户 用户名 账号 帐号 账户 用户账号 登录名 "},
    {kUser, " id uid 工号 用户编号 "},
    {kDevice, " device devicename 设备 设备名 设备名称 "},
    {kDevice, " deviceid 设备id "},
    {kCustody, " custody keycustody 托管 托管方式 密钥托管 "},
    {kSigningKey, " signingkey signingpublickey signkey 签名公钥 签名密钥 签名证书 "},
    {kEncryptionKey, " encryptionkey encryptionpublickey enckey 加密公钥 加密密钥 加密证书 "},
}};

/// How far down a header may stand.
constexpr size_t kMaxTitleRows = 20;

/// In lower case, with no spacing or marks, and no remark in brackets or after a colon.
std::string folded(std::string_view text) {
  for (const std::string_view mark : {"(", "（", ":", "："}) text = text.substr(0, text.find(mark));
  std::string word;
  for (const char c : text) {
    if (std::string_view(" \t\n_-*#").find(c) != std::string_view::npos) continue;
    word += lower_case(c);
  }
  for (const std::string_view space : {"\u00a0", "\u3000"}) {
    for (size_t at = 0; (at = word.find(space, at)) != word.npos;) word.erase(at, space.size());
  }
  return word;
}

bool is_among(std::string_view names, std::string_view text) {
  return names.find(' ' + folded(text) + ' ') != names.npos;
}

Error mistake_at(size_t line, const std::string& what) {
  return kBadText("line " + std::to_string(line) + ": " + what);
}

struct Header {
  CsvReader body;  ///< Stands after the header.
  CsvRow row;
  std::array<std::optional<size_t>, kColumnCount> positions{};
  std::optional<size_t> rival{};  ///< A cell with as good a claim to a column as another has.

  Header(CsvReader rest, CsvRow cells) : body(rest), row(std::move(cells)) {
    for (const Heading& heading : kHeadings) {
      if (positions[heading.column]) continue;
      for (size_t i = 0; i < row.cells.size(); ++i) {
        if (!is_among(heading.names, row.cells[i])) continue;
        (positions[heading.column] ? rival : positions[heading.column]) = i;
      }
    }
  }

  auto merit() const {
    return std::pair(kColumnCount - std::ranges::count(positions, std::optional<size_t>()),
                     row.cells.size());
  }

  std::string_view cell(const CsvRow& of, Column column) const {
    const size_t position = positions[column].value_or(SIZE_MAX);
    return position < of.cells.size() ? std::string_view(of.cells[position]) : "";
  }
};

/// The separator and the row that name the most columns. A title such as "User" names fewer.
Result<Header> find_header(std::string_view text) {
  std::optional<Header> best;
  for (const char separator : {',', ';', '\t', '|'}) {
    CsvReader reader(text, separator);
    for (size_t i = 0; i <= kMaxTitleRows; ++i) {
      Result<std::optional<CsvRow>> row = reader.next();
      if (!row || !*row) continue;
      Header header(reader, **std::move(row));
      if (header.positions[kUser] && (!best || header.merit() > best->merit())) best = header;
    }
  }
  if (!best) {
    return mistake_at(1, "no header names a column of users. Head it \"user\" or \"用户名\".");
  }
  if (best->rival) {
    return mistake_at(best->row.line, "the column \"" + best->row.cells[*best->rival] +
                                          "\" means the same as an earlier one. Rename either.");
  }
  return *std::move(best);
}

/// What reports and pasted tables have under their last row.
bool is_remark(std::string_view first_cell) {
  return is_among(" total subtotal grandtotal 合计 总计 小计 注 备注 说明 ", first_cell) ||
         first_cell.starts_with("# ") || first_cell.starts_with("```");
}

/// What Excel makes of a long number: 1.38E+10.
bool is_rounded_number(std::string_view cell) {
  const size_t mark = cell.find("E+");
  return mark != cell.npos && mark > 0 && cell.find_first_not_of("0123456789.,") == mark &&
         cell.find_first_not_of("0123456789", mark + 2) == cell.npos;
}

Result<std::optional<engine::PublicKey>> key_in(const engine::Engine& engine, std::string_view cell,
                                                const std::string& column) {
  if (cell.empty()) return std::optional<engine::PublicKey>();
  const Result<engine::PublicKey> key = read_public_key(engine, cell);
  if (!key) return kBadText("the " + column + " is refused. " + key.error().message);
  return std::optional(*key);
}

Result<UserRow> read_row(const engine::Engine& engine, const Header& header, const CsvRow& cells) {
  if (cells.cells.size() > header.row.cells.size()) {
    return kBadText("it has more cells than the header. Quote any cell that holds the separator.");
  }
  UserRow row{cells.line, std::string(header.cell(cells, kUser)),
              std::string(header.cell(cells, kDevice))};
  if (row.user.empty()) return kBadText("the user is missing.");
  if (is_remark(cells.cells.front()) || row.user.starts_with('#')) {
    return kBadText("\"" + cells.cells.front() +
                    "\" looks like a total or a remark. Delete the row.");
  }
  for (const std::string& name : {row.user, row.device}) {
    if (!is_rounded_number(name)) continue;
    return kBadText("\"" + name + "\" is a number that a spreadsheet has rounded. Format the " +
                    "column as text, and enter it again.");
  }

  const std::string_view custody = header.cell(cells, kCustody);
  row.gateway_custody = is_among(" gateway 网关 网关托管 ", custody);
  if (!row.gateway_custody && !custody.empty() && !is_among(" device 设备 设备托管 ", custody)) {
    return kBadText(R"(the custody must be "device" or "gateway", or empty.)");
  }
  SMGATE_ASSIGN(row.signing_key, key_in(engine, header.cell(cells, kSigningKey), "signing key"));
  SMGATE_ASSIGN(row.encryption_key,
                key_in(engine, header.cell(cells, kEncryptionKey), "encryption key"));
  if (row.gateway_custody && (row.signing_key || row.encryption_key)) {
    return kBadText("the gateway makes the keys that it holds. Empty the keys, or the custody.");
  }
  if (row.signing_key.has_value() != row.encryption_key.has_value()) {
    return kBadText("a device needs both a signing key and an encryption key.");
  }
  return row;
}

std::vector<std::string> notes_on(const Text& text, const Header& header) {
  std::vector<std::string> notes;
  if (text.was_gbk) notes.emplace_back("The file is not UTF-8, and was read as GBK.");
  if (header.row.line > 1) {
    notes.push_back("The header is on line " + std::to_string(header.row.line) +
                    ". What stands above it is ignored.");
  }
  for (size_t i = 0; i < header.row.cells.size(); ++i) {
    if (std::ranges::count(header.positions, std::optional(i)) == 0 &&
        !header.row.cells[i].empty()) {
      notes.push_back("The column \"" + header.row.cells[i] + "\" is ignored.");
    }
  }
  return notes;
}

}  // namespace

Result<UserTable> read_user_table(const engine::Engine& engine, ByteView file,
                                  std::string_view default_device) {
  if (file.chars().starts_with("PK\3\4") || file.chars().starts_with("\xd0\xcf\x11\xe0")) {
    return mistake_at(1, "this is a workbook. Save its sheet as \"CSV UTF-8\".");
  }
  SMGATE_ASSIGN(const Text text, decode_text(file));
  SMGATE_ASSIGN(Header header, find_header(text.utf8));
  UserTable table{.notes = notes_on(text, header)};
  std::map<std::pair<std::string, std::string>, size_t> first_lines;
  for (;;) {
    const Result<std::optional<CsvRow>> next = header.body.next();
    if (!next) {
      table.mistakes.push_back(next.error());
      continue;
    }
    if (!*next) return table;
    const CsvRow& cells = **next;
    if (cells.cells == header.row.cells) {
      table.notes.push_back("Line " + std::to_string(cells.line) + " repeats the header.");
      continue;
    }
    Result<UserRow> row = read_row(engine, header, cells);
    if (!row) {
      table.mistakes.push_back(mistake_at(cells.line, row.error().message));
      continue;
    }
    if (row->device.empty()) row->device = default_device;
    const auto [first, is_new] = first_lines.try_emplace({row->user, row->device}, cells.line);
    if (is_new) {
      table.rows.push_back(*std::move(row));
    } else {
      table.mistakes.push_back(mistake_at(cells.line, row->user + "/" + row->device +
                                                          " is on line " +
                                                          std::to_string(first->second) + " too."));
    }
  }
}

}  // namespace smgate::formats
