#include "tools/io/input.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "base/file.h"
#include "base/reasons.h"

namespace smgate::tools {

Result<Bytes> read_message(const std::string& name, size_t limit) {
  const bool is_stdin = name == "-";
  const std::string shown = is_stdin ? "stdin" : name;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> opened(
      is_stdin ? nullptr : std::fopen(name.c_str(), "rbe"), std::fclose);
  std::FILE* file = is_stdin ? stdin : opened.get();
  Bytes content;
  std::array<char, 16384> chunk{};
  while (file != nullptr && std::ferror(file) == 0) {
    if (content.size() > limit) {
      return reason::kTooLarge(shown + " is too large: one message holds " + std::to_string(limit) +
                               " bytes at most.");
    }
    if (std::feof(file) != 0) return content;
    content.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file));
  }
  return cannot("read", shown);
}

}  // namespace smgate::tools
