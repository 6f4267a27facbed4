#pragma once

// HTTP's messages in plain types, which keep Beast within one source.

#include <functional>
#include <map>
#include <string>

namespace smgate::gateway::http {

struct Request {
  std::string method;
  std::string path;                                         ///< Without the query.
  std::map<std::string, std::string, std::less<>> headers;  ///< By name in lower case.
  std::string body;
  std::string peer;  ///< Its IP address.
  bool from_loopback = false;
  bool over_tls = false;

  /// Empty if there is none.
  std::string_view header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }
};

struct Response {
  unsigned status = 200;
  std::string body{};
  std::string content_type = "text/plain; charset=utf-8";
  std::map<std::string, std::string> headers{};
};

/// To be called once, from any thread.
using Reply = std::function<void(Response)>;
/// Runs on the server's only thread, which it must not keep waiting.
using Handler = std::function<void(Request, Reply)>;

}  // namespace smgate::gateway::http
