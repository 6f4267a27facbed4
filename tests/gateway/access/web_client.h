#pragma once

#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>

#include "tests/support/gateway_process.h"

struct ssl_st;

namespace smgate::test {

struct WebResponse {
  int status = 0;  ///< Zero if the connection ended first.
  std::string head;
  std::string body;

  /// Empty if there is none.
  std::string header(const std::string& name) const;
  nlohmann::json json() const { return nlohmann::json::parse(body); }
  /// OK, or the API's reason.
  std::string outcome() const { return status == 200 ? "OK" : json().value("reason", "none"); }
};

/// One connection to a gateway's admin address. It throws if it waits a minute for anything.
class WebConnection {
 public:
  /// With no TLS.
  explicit WebConnection(const GatewayProcess& gateway);
  /// Trusts the `root` alone. By default it offers the protocols that a browser does.
  WebConnection(const GatewayProcess& gateway, const std::string& root,
                std::string_view offered = "\x02h2\x08http/1.1");
  WebConnection(const WebConnection&) = delete;
  WebConnection& operator=(const WebConnection&) = delete;
  ~WebConnection();

  /// False if the gateway has closed the connection.
  bool write(std::string_view bytes);
  WebResponse read(bool head_only = false);
  WebResponse exchange(std::string_view request) {
    write(request);
    return read(request.starts_with("HEAD"));
  }

 private:
  bool read_more();

  int socket_ = -1;
  ssl_st* tls_ = nullptr;
  std::string unread_;
};

/// Keeps a cookie and a CSRF token, as the console does.
class Browser {
 public:
  explicit Browser(const GatewayProcess& gateway) : gateway_(gateway) {}

  WebResponse get(const std::string& path) const { return send("GET " + path, ""); }
  /// `method` is like "AdminService/ListTenants".
  WebResponse call(const std::string& method, const std::string& body = "{}") const {
    return send("POST /api/smgate.v1." + method, body);
  }
  WebResponse log_in(const std::string& name, const std::string& password);

  std::map<std::string, std::string> headers{{"Content-Type", "application/json"}};

 private:
  WebResponse send(const std::string& start, const std::string& body) const;

  const GatewayProcess& gateway_;
};

std::string admin_root(const GatewayProcess& gateway);

}  // namespace smgate::test
