#include "gateway/http/greeting.h"

#include "base/byte_io.h"

namespace smgate::gateway::http {
namespace {

constexpr uint8_t kHandshakeRecord = 22;
constexpr size_t kAlpnExtension = 16;

size_t u16(ByteReader& reader) {
  const size_t high = reader.u8();
  return high << 8 | reader.u8();
}

/// RFC 8446, 4.1.2, and RFC 7301, 3.1. Empty if it has none, or is malformed.
ByteView protocols_in(ByteView client_hello) {
  ByteReader hello(client_hello);
  hello.raw(4 + 2 + 32);  // Type and length, version, random.
  hello.raw(hello.u8());  // Session id.
  hello.raw(u16(hello));  // Cipher suites.
  hello.raw(hello.u8());  // Compression methods.
  ByteReader extensions(hello.raw(u16(hello)));
  while (!extensions.empty()) {
    const size_t type = u16(extensions);
    ByteReader content(extensions.raw(u16(extensions)));
    if (type == kAlpnExtension) return content.raw(u16(content));
  }
  return {};
}

}  // namespace

Greeting classify(ByteView first_bytes) {
  if (first_bytes.empty()) return Greeting::kIncomplete;
  ByteReader record(first_bytes);
  if (record.u8() != kHandshakeRecord) return Greeting::kPlain;
  record.raw(2);  // Version.
  const ByteView hello = record.raw(u16(record));
  if (!record.ok()) {
    return first_bytes.size() < kLongestGreeting ? Greeting::kIncomplete : Greeting::kHttps;
  }
  bool offers_h2 = false;
  for (ByteReader protocols(protocols_in(hello)); !protocols.empty();) {
    const std::string_view name = protocols.raw(protocols.u8()).chars();
    if (name == "http/1.1") return Greeting::kHttps;
    offers_h2 |= name == "h2";
  }
  return offers_h2 ? Greeting::kGrpc : Greeting::kHttps;
}

}  // namespace smgate::gateway::http
