#include "formats/text.h"

#include <iconv.h>

namespace smgate::formats {
namespace {

/// As much of the input as could be read.
struct Converted {
  std::string utf8;
  bool whole = false;
};

Converted to_utf8(ByteView bytes, const char* charset) {
  iconv_t converter = iconv_open("UTF-8", charset);
  if (reinterpret_cast<intptr_t>(converter) == -1) return {};
  std::string utf8(2 * bytes.size(), '\0');  // Two bytes of GB 18030 give at most four.
  char* in = const_cast<char*>(bytes.chars().data());
  char* out = utf8.data();
  size_t unread = bytes.size();
  size_t room = utf8.size();
  if (unread > 0) iconv(converter, &in, &unread, &out, &room);
  iconv_close(converter);
  utf8.resize(utf8.size() - room);
  return {std::move(utf8), unread == 0};
}

void unify_line_ends(std::string& text) {
  size_t kept = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\r' || text[i + 1] != '\n') text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
}

}  // namespace

Result<Text> decode_text(ByteView bytes) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  const std::string_view chars = bytes.chars();
  const bool is_utf16 = chars.starts_with("\xff\xfe") || chars.starts_with("\xfe\xff");
  Converted text = to_utf8(bytes, is_utf16 ? "UTF-16" : "UTF-8");
  bool was_gbk = false;
  if (!text.whole && !is_utf16 && !chars.starts_with(kMark)) {
    Converted gbk = to_utf8(bytes, "GB18030");
    // If neither reading is whole, the one that got further points at the bad line.
    was_gbk = gbk.whole || gbk.utf8.size() > text.utf8.size();
    if (was_gbk) text = std::move(gbk);
  }
  unify_line_ends(text.utf8);
  if (const size_t nul = text.utf8.find('\0'); !text.whole || nul != std::string::npos) {
    const auto line = std::ranges::count(std::string_view(text.utf8).substr(0, nul), '\n') + 1;
    return kBadText("line " + std::to_string(line) +
                    ": this is not text in UTF-8, GBK or UTF-16 with a byte order mark. Save the "
                    "file as UTF-8.");
  }
  size_t marks = 0;
  while (text.utf8.compare(marks, kMark.size(), kMark) == 0) marks += kMark.size();
  text.utf8.erase(0, marks);
  return Text{std::move(text.utf8), was_gbk};
}

}  // namespace smgate::formats
