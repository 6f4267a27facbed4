#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/result.h"

namespace google::protobuf {
class Message;
}

namespace smgate::tools {

/// For a command that has already told of each thing that went wrong.
inline constexpr Reason kReported{Code::kAborted, "REPORTED"};

/// Writes to stdout and flushes, so that success means that the bytes have left the process.
Status print(std::string_view text);
/// A line for the person, on stderr.
void tell(std::string_view line);
void complain(const Error& error);

/// Columns that line up, with CJK characters counted as two cells.
Status print_table(const std::vector<std::vector<std::string>>& rows);

/// One line, with the fields' names as in the .proto files.
std::string to_json(const google::protobuf::Message& message);

template <class Proto>
Status print_json_array(const std::vector<Proto>& messages) {
  std::string text;
  for (const Proto& message : messages) text += (text.empty() ? "" : ",") + to_json(message);
  return print("[" + text + "]\n");
}

/// UTF-8 with no control character but tab and line ends, and so safe to show on a terminal.
bool is_plain_text(std::string_view text);

/// 1,234,567.
std::string with_commas(size_t number);
/// "1 byte", "1,024 bytes".
std::string count_of(size_t number, const std::string& noun);

/// Local time, to the second.
std::string to_text(Time time);

}  // namespace smgate::tools
