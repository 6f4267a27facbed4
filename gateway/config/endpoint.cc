#include <algorithm>
#include <cctype>
#include <charconv>

#include "gateway/config/config.h"

namespace smgate::gateway {

Result<Endpoint> Endpoint::parse(std::string_view text) {
  const Error bad = kBadConfig("\"" + std::string(text) +
                               "\" is not HOST:PORT, such as 127.0.0.1:7443 or [::1]:7443.");
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return bad;
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const auto allowed = [&](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' || (c == ':' && bracketed);
  };
  if (host.empty() || !std::ranges::all_of(host, allowed)) return bad;

  Endpoint endpoint{std::string(host)};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, endpoint.port);
  if (error != std::errc() || stop != end) return bad;
  return endpoint;
}

std::string Endpoint::to_string() const {
  const bool ipv6 = host.find(':') != std::string::npos;
  return (ipv6 ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

}  // namespace smgate::gateway
