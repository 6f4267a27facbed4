#include "tests/gateway/access/web_client.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <csignal>

namespace smgate::test {

std::string admin_root(const GatewayProcess& gateway) {
  return gateway.operator_credential().contact().tls_root();
}

std::string WebResponse::header(const std::string& name) const {
  const size_t line = head.find("\r\n" + name + ": ");
  if (line == std::string::npos) return {};
  const size_t start = line + name.size() + 4;
  return head.substr(start, head.find('\r', start) - start);
}

WebConnection::WebConnection(const GatewayProcess& gateway)
    : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  std::signal(SIGPIPE, SIG_IGN);
  const timeval patience{.tv_sec = 60};
  const int yes = 1;
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  const std::string text = gateway.admin_address();
  sockaddr_in address{.sin_family = AF_INET};
  address.sin_port = htons(static_cast<uint16_t>(std::stoi(text.substr(text.rfind(':') + 1))));
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  if (connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw std::runtime_error("cannot connect to " + text);
  }
}

WebConnection::WebConnection(const GatewayProcess& gateway, const std::string& root,
                             std::string_view offered)
    : WebConnection(gateway) {
  SSL_CTX* context = SSL_CTX_new(TLS_client_method());
  BIO* pem = BIO_new_mem_buf(root.data(), static_cast<int>(root.size()));
  X509* certificate = PEM_read_bio_X509(pem, nullptr, nullptr, nullptr);
  X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  tls_ = SSL_new(context);
  X509_free(certificate);
  BIO_free(pem);
  SSL_CTX_free(context);

  const ByteView protocols(offered);
  SSL_set_alpn_protos(tls_, protocols.data(), static_cast<unsigned>(protocols.size()));
  SSL_set_fd(tls_, socket_);
  if (SSL_connect(tls_) != 1) throw std::runtime_error("the TLS handshake failed");
}

WebConnection::~WebConnection() {
  SSL_free(tls_);
  close(socket_);
}

bool WebConnection::write(std::string_view bytes) {
  const ssize_t written = tls_ != nullptr
                              ? SSL_write(tls_, bytes.data(), static_cast<int>(bytes.size()))
                              : ::write(socket_, bytes.data(), bytes.size());
  return std::cmp_equal(written, bytes.size());
}

WebResponse WebConnection::read(bool head_only) {
  while (unread_.find("\r\n\r\n") == std::string::npos) {
    if (!read_more()) return {};
  }
  WebResponse response{.head = unread_.substr(0, unread_.find("\r\n\r\n") + 4)};
  unread_.erase(0, response.head.size());
  const size_t size = head_only ? 0 : std::stoul(response.header("Content-Length"));
  while (unread_.size() < size) {
    if (!read_more()) return {};
  }
  response.status = std::stoi(response.head.substr(response.head.find(' ')));
  response.body = unread_.substr(0, size);
  unread_.erase(0, size);
  return response;
}

bool WebConnection::read_more() {
  std::array<char, 16384> buffer{};
  errno = 0;
  const ssize_t size = tls_ != nullptr ? SSL_read(tls_, buffer.data(), buffer.size())
                                       : ::read(socket_, buffer.data(), buffer.size());
  if (size <= 0 && errno == EINTR) return true;
  if (size <= 0 && errno == EAGAIN) throw std::runtime_error("the gateway has kept silent");
  if (size > 0) unread_.append(buffer.data(), static_cast<size_t>(size));
  return size > 0;
}

WebResponse Browser::log_in(const std::string& name, const std::string& password) {
  WebResponse response =
      call("AccessService/LogIn", nlohmann::json{{"name", name}, {"password", password}}.dump());
  if (response.status != 200) return response;
  const std::string cookie = response.header("Set-Cookie");
  headers["Cookie"] = "before=1; " + cookie.substr(0, cookie.find(';')) + "; after=2";
  headers["X-CSRF-Token"] = response.json()["session"]["csrf_token"].get<std::string>();
  return response;
}

WebResponse Browser::send(const std::string& start, const std::string& body) const {
  std::string request = start + " HTTP/1.1\r\nHost: " + gateway_.admin_address() + "\r\n";
  for (const auto& [name, value] : headers) request.append(name + ": ").append(value + "\r\n");
  request += "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
  return WebConnection(gateway_, admin_root(gateway_)).exchange(request);
}

}  // namespace smgate::test
