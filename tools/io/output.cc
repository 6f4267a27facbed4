#include "tools/io/output.h"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include <cerrno>
#include <cstdio>
#include <ctime>

#include "base/file.h"

namespace smgate::tools {
namespace {

size_t cells_of(std::string_view text) {
  // fmt pads by display width, so the padding that it leaves out is the text's width.
  const size_t room = 2 * text.size() + 1;
  return room - (fmt::formatted_size("{:<{}}", text, room) - text.size());
}

}  // namespace

Status print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return {};
  }
  return cannot("write to", "stdout");
}

void tell(std::string_view line) {
  std::string text(line);
  // It may quote a server, which must not get to drive the terminal.
  if (!is_plain_text(text)) {
    std::ranges::replace_if(text, [](char c) { return c != '\n' && (c < ' ' || c > '~'); }, '?');
  }
  std::fputs((text + '\n').c_str(), stderr);
}

void complain(const Error& error) {
  if (!error.is(kReported)) tell("smgate: " + error.message + " [" + error.reason + "]");
}

Status print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], cells_of(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) text += fmt::format("{:<{}}  ", row[i], widths[i]);
    text += row.back() + '\n';
  }
  return print(text);
}

std::string to_json(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::string text;
  return google::protobuf::util::MessageToJsonString(message, &text, options).ok() ? text : "null";
}

bool is_plain_text(std::string_view text) {
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    const auto next = static_cast<uint8_t>(i + 1 < text.size() ? text[i + 1] : 0);
    const bool spacing = byte == '\t' || byte == '\n' || (byte == '\r' && next == '\n');
    if ((byte < 0x20 && !spacing) || byte == 0x7f || (byte == 0xc2 && next < 0xa0)) return false;
  }
  return google::protobuf::internal::IsStructurallyValidUTF8(text.data(),
                                                             static_cast<int>(text.size()));
}

std::string with_commas(size_t number) {
  return number < 1000 ? std::to_string(number)
                       : fmt::format("{},{:03}", with_commas(number / 1000), number % 1000);
}

std::string count_of(size_t number, const std::string& noun) {
  return with_commas(number) + " " + noun + (number == 1 ? "" : "s");
}

std::string to_text(Time time) {
  const std::time_t seconds = to_unix_ms(time) / 1000;
  std::tm local{};
  std::array<char, 32> text{};
  localtime_r(&seconds, &local);
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &local)};
}

}  // namespace smgate::tools
