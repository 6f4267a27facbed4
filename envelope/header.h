#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "envelope/types.h"
#include "smgate/v1/envelope.pb.h"

namespace smgate::envelope {

/// Parses a header and checks every rule that needs nothing but the header.
Result<v1::Header> parse_header(ByteView bytes);

/// The same rules, for a header that is about to be sealed.
Status check_header(const v1::Header& header);

/// Checks the name of a tenant, user or device. `what` says which, for the error.
Status check_name(std::string_view what, std::string_view name, size_t max_bytes = kMaxNameBytes);

/// How much longer a body is than its message.
size_t body_overhead(v1::Suite suite);

/// Why `user`'s devices get this envelope, or ROLE_UNSPECIFIED if only an archive should. The
/// header does not show who is in a group, so anyone passes for a member.
v1::Role role_of(const v1::Header& header, std::string_view user);

inline bool is_transient(const v1::Header& header) {
  return header.delivery_class() == v1::DELIVERY_CLASS_TRANSIENT;
}

v1::Address make_address(std::string_view user, std::string_view device);
bool same_address(const v1::Address& a, const v1::Address& b);
/// `user/device`, for people to read.
std::string to_string(const v1::Address& address);

}  // namespace smgate::envelope
