#include "envelope/header.h"

#include <bit>
#include <optional>

#include "base/byte_io.h"
#include "base/reasons.h"
#include "envelope/fields.h"

namespace smgate::envelope {
namespace {

/// The end of the year 9999. Bounding times keeps all arithmetic on them from overflowing.
constexpr int64_t kLatestTimeMs = 253'402'300'799'999;

/// Three times what this version can fill.
constexpr size_t kMaxHeaderFields = 256;

Error malformed(const std::string& problem) {
  return reason::kMalformedEnvelope("The header " + problem + ".");
}

/// The next character of UTF-8 as RFC 3629 has it: in its shortest form, and not a surrogate.
std::optional<char32_t> read_character(ByteReader& text) {
  constexpr std::array<char32_t, 5> kLeastOfLength{0, 0, 0x80, 0x800, 0x10000};
  const uint8_t lead = text.u8();
  const int length = std::countl_one(lead);
  if (length == 0) return lead;
  if (length == 1 || length > 4) return std::nullopt;
  char32_t character = lead & (0x7f >> length);
  for (int i = 1; i < length; ++i) {
    const uint8_t byte = text.u8();
    if (std::countl_one(byte) != 1) return std::nullopt;
    character = character << 6 | (byte & 0x3f);
  }
  const bool surrogate = character >= 0xd800 && character <= 0xdfff;
  if (character < kLeastOfLength[length] || character > 0x10ffff || surrogate) return std::nullopt;
  return character;
}

/// C0, DEL and C1.
bool is_control(char32_t character) {
  return character < 0x20 || (character >= 0x7f && character < 0xa0);
}

Status check_suite(const v1::Header& header) {
  switch (header.suite()) {
    case v1::SUITE_SM2_SM4_GCM:
      if (header.has_direct()) return malformed("names a direct recipient in the wrong suite");
      if (header.key_commitment().size() != engine::Digest::kSize) {
        return malformed("needs a key commitment of 32 bytes");
      }
      return {};
    case v1::SUITE_SM2_DIRECT:
      if (!header.key_commitment().empty()) return malformed("has a key commitment but no key");
      if (header.has_group()) return malformed("addresses a group in a suite for one device");
      if (header.direct().key_version() == 0 ||
          header.direct().receipt_hash().size() != engine::Digest::kSize) {
        return malformed("needs a direct recipient, with a key version and a 32-byte receipt hash");
      }
      return check_name("direct recipient's device", header.direct().device());
    default:
      return reason::kUnsupportedVersion("Suite " + std::to_string(header.suite()) +
                                         " is unknown; use SM2_SM4_GCM or SM2_DIRECT.");
  }
}

Status check_class(const v1::Header& header) {
  switch (header.delivery_class()) {
    case v1::DELIVERY_CLASS_DURABLE:
      return {};
    case v1::DELIVERY_CLASS_TRANSIENT:
      if (!header.receipt_wanted() && header.attachment_ids().empty()) return {};
      return malformed("is transient, and so can have no receipt and no attachment");
    default:
      return reason::kUnsupportedVersion("Delivery class " +
                                         std::to_string(header.delivery_class()) +
                                         " is unknown; use DURABLE or TRANSIENT.");
  }
}

Status check_attachment_ids(const v1::Header& header) {
  if (header.attachment_ids_size() > kMaxAttachments) {
    return reason::kTooLarge("A message may have at most 64 attachments.");
  }
  for (const Bytes& id : header.attachment_ids()) {
    if (id.size() != AttachmentId::kSize) return malformed("needs attachment ids of 16 bytes");
  }
  return {};
}

}  // namespace

Result<v1::Header> parse_header(ByteView bytes) {
  if (bytes.size() > kMaxHeaderBytes) return malformed("is longer than 8,192 bytes");
  if (has_more_fields(bytes, *v1::Header::descriptor(), kMaxHeaderFields)) {
    return malformed("has over 256 fields");
  }
  v1::Header header;
  if (!header.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return malformed("is not a serialised smgate.v1.Header");
  }
  SMGATE_TRY(check_header(header));
  return header;
}

Status check_header(const v1::Header& header) {
  if (header.version() != kVersion) {
    return reason::kUnsupportedVersion("The envelope has version " +
                                       std::to_string(header.version()) + "; only 1 is known.");
  }
  SMGATE_TRY(check_suite(header));
  SMGATE_TRY(check_class(header));
  SMGATE_TRY(check_name("tenant", header.tenant()));
  SMGATE_TRY(check_name("sending user", header.sender().user()));
  SMGATE_TRY(check_name("sending device", header.sender().device()));
  SMGATE_TRY(check_name("addressee", header.has_group() ? header.group() : header.user()));
  if (header.signing_key_version() == 0) return malformed("names no signing key");
  if (header.message_id().size() != MessageId::kSize) {
    return malformed("needs a message id of 16 bytes");
  }
  if (header.sent_at_ms() <= 0 || header.expires_at_ms() <= header.sent_at_ms() ||
      header.expires_at_ms() > kLatestTimeMs) {
    return malformed("needs a send time and a later expiry, in milliseconds since 1970");
  }
  if (header.metadata().size() > kMaxMetadataBytes) {
    return reason::kTooLarge("The metadata is longer than 1,024 bytes; put it in the message.");
  }
  return check_attachment_ids(header);
}

Status check_name(std::string_view what, std::string_view name, size_t max_bytes) {
  const auto bad = [&](const std::string& problem) {
    return reason::kBadName("The name of the " + std::string(what) + " " + problem + ".");
  };
  if (name.empty()) return bad("is empty");
  if (name.size() > max_bytes) return bad("is longer than " + std::to_string(max_bytes) + " bytes");
  if (std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; })) return {};
  for (ByteReader text(name); !text.empty();) {
    const std::optional<char32_t> character = read_character(text);
    if (!character) return bad("is not UTF-8");
    if (is_control(*character)) return bad("has a control character");
  }
  return {};
}

size_t body_overhead(v1::Suite suite) {
  return suite == v1::SUITE_SM2_DIRECT ? engine::kSm2Overhead + kDirectPrefixSize
                                       : engine::kGcmTagSize;
}

v1::Role role_of(const v1::Header& header, std::string_view user) {
  if (header.has_user() && user == header.user()) return v1::ROLE_RECIPIENT;
  if (user == header.sender().user()) return v1::ROLE_SENDER_COPY;
  return header.has_group() ? v1::ROLE_RECIPIENT : v1::ROLE_UNSPECIFIED;
}

v1::Address make_address(std::string_view user, std::string_view device) {
  v1::Address address;
  address.set_user(user.data(), user.size());
  address.set_device(device.data(), device.size());
  return address;
}

bool same_address(const v1::Address& a, const v1::Address& b) {
  return a.user() == b.user() && a.device() == b.device();
}

std::string to_string(const v1::Address& address) {
  return address.user() + "/" + address.device();
}

}  // namespace smgate::envelope
