#include "formats/encoding.h"

#include <openssl/evp.h>

#include "base/encoding.h"
#include "base/reasons.h"
#include "formats/internal/armour.h"
#include "formats/keys.h"
#include "formats/text.h"

namespace smgate::formats {
namespace {

using namespace std::literals;

/// Left by editors, web pages and string literals: white space, quotes, escaped line ends, a byte
/// order mark, and the no-break, zero-width and ideographic spaces.
constexpr std::array kFiller{" "sv,     "\n"sv,     "\r"sv,     "\t"sv,     R"(")"sv,  R"(\n)"sv,
                             R"(\r)"sv, "\ufeff"sv, "\u00a0"sv, "\u200b"sv, "\u3000"sv};

bool is_alphanumeric(char c) {
  return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

/// The letters, digits and `marks`. Empty if there is anything else but filler.
std::optional<Wiped> symbols_of(std::string_view text, std::string_view marks) {
  Wiped symbols;
  symbols->reserve(text.size() + 3);  // With room to pad, so that no copy is left behind.
  while (!text.empty()) {
    size_t size = 1;
    if (is_alphanumeric(text.front()) || marks.find(text.front()) != marks.npos) {
      *symbols += text.front();
    } else {
      const auto* filler =
          std::ranges::find_if(kFiller, [&](const auto& one) { return text.starts_with(one); });
      if (filler == kFiller.end()) return std::nullopt;
      size = filler->size();
    }
    text.remove_prefix(size);
  }
  return symbols;
}

std::optional<Bytes> from_loose_hex(std::string_view text) {
  std::optional<Wiped> symbols = symbols_of(text, ":");
  if (!symbols) return std::nullopt;
  Bytes& digits = **symbols;
  std::erase(digits, ':');
  if (digits.starts_with("0x") || digits.starts_with("0X")) digits.erase(0, 2);
  if (digits.size() % 2 != 0) digits.insert(0, 1, '0');  // BigInteger.toString(16) drops it.
  return from_hex(digits);
}

/// PowerShell's `>` writes UTF-16. Empty for any other input.
Wiped from_utf16(ByteView input) {
  if (!input.chars().starts_with("\xff\xfe") && !input.chars().starts_with("\xfe\xff")) return {};
  Result<Text> text = decode_text(input);
  return text ? std::move(text->utf8) : Bytes();
}

/// Removes from `text` all up to the end of `mark`, and returns what came before the mark.
std::optional<std::string_view> take_until(std::string_view& text, std::string_view mark) {
  const size_t at = text.find(mark);
  if (at == text.npos) return std::nullopt;
  return std::exchange(text, text.substr(at + mark.size())).substr(0, at);
}

/// Removes the headers from `body`.
std::string take_dek_info(std::string_view& body) {
  if (!take_until(body, "DEK-Info:")) return {};
  body.remove_prefix(std::min(body.find_first_not_of(' '), body.size()));
  const size_t size = std::min(body.find_first_of(" \t\r\n\\"), body.size());
  return std::string(std::exchange(body, body.substr(size)).substr(0, size));
}

}  // namespace

std::string_view name_of(Encoding encoding) {
  return std::array{"binary", "hex", "base64"}.at(static_cast<size_t>(encoding));
}

Bytes encode(ByteView bytes, Encoding encoding) {
  if (encoding == Encoding::kBinary) return bytes.copy();
  if (encoding == Encoding::kHex) return to_hex(bytes);
  Bytes text((bytes.size() + 2) / 3 * 4 + 1, '\0');  // OpenSSL adds a terminator.
  EVP_EncodeBlock(writable(text).data(), bytes.data(), static_cast<int>(bytes.size()));
  text.pop_back();
  return text;
}

std::optional<Bytes> from_base64(std::string_view text) {
  std::optional<Wiped> found = symbols_of(text, "+/-_=");
  if (!found || text.size() > INT32_MAX - 3) return std::nullopt;
  Bytes& symbols = **found;
  while (symbols.ends_with('=')) symbols.pop_back();
  if (symbols.size() % 4 == 1 || symbols.find('=') != symbols.npos) return std::nullopt;
  std::ranges::replace(symbols, '-', '+');
  std::ranges::replace(symbols, '_', '/');
  const size_t size = symbols.size() * 3 / 4;
  symbols.resize((symbols.size() + 3) / 4 * 4, 'A');
  Bytes bytes(symbols.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(writable(bytes).data(), ByteView(symbols).data(),
                      static_cast<int>(symbols.size())) < 0) {
    return std::nullopt;
  }
  bytes.resize(size);
  return bytes;
}

Decoded decode(ByteView input) {
  const Wiped narrowed = from_utf16(input);
  const std::string_view text = narrowed->empty() ? input.chars() : *narrowed;
  // Hex digits are base64 symbols too, but no key or ciphertext in base64 has only those.
  if (auto bytes = from_loose_hex(text)) return {*std::move(bytes), Encoding::kHex};
  if (auto bytes = from_base64(text)) return {*std::move(bytes), Encoding::kBase64};
  return {input.copy(), Encoding::kBinary};
}

Result<std::vector<PemBlock>> read_pem(ByteView input) {
  const Wiped narrowed = from_utf16(input);
  std::string_view text = narrowed->empty() ? input.chars() : *narrowed;
  std::vector<PemBlock> blocks;
  while (take_until(text, "-----BEGIN ")) {
    const std::string label(take_until(text, "-----").value_or(""));
    if (label.empty() || label.size() > 40 ||
        !std::ranges::all_of(label, [](char c) { return c == ' ' || is_alphanumeric(c); })) {
      return reason::kBadKey("A BEGIN line of the PEM is damaged. Copy the key again, whole.");
    }
    std::optional<std::string_view> body = take_until(text, "-----END ");
    if (!body) {
      return reason::kBadKey("The " + label + " block has no END line. Copy it again, whole.");
    }
    std::string dek_info = take_dek_info(*body);
    std::optional<Bytes> der = from_base64(*body);
    if (!der)
      return reason::kBadKey("The " + label + " block is not base64. Copy it again, whole.");
    blocks.push_back({label, std::move(dek_info), *std::move(der)});
  }
  return blocks;
}

std::string to_pem(ByteView der, std::string_view label) {
  constexpr size_t kColumns = 64;
  const Wiped body = encode(der, Encoding::kBase64);
  std::string pem = "-----BEGIN " + std::string(label) + "-----\n";
  pem.reserve(2 * (pem.size() + body->size()));
  for (size_t at = 0; at < body->size(); at += kColumns) pem.append(*body, at, kColumns) += '\n';
  pem.append("-----END ").append(label).append("-----\n");
  return pem;
}

}  // namespace smgate::formats
