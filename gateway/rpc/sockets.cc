#include "gateway/rpc/sockets.h"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netdb.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <memory>

namespace smgate::gateway {
namespace {

void set_option(int fd, int level, int name, int value) {
  setsockopt(fd, level, name, &value, sizeof value);
}

struct Numeric {
  std::string host;
  std::string port;
};

Numeric numeric(const sockaddr_storage& address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(reinterpret_cast<const sockaddr*>(&address), size, host.data(), host.size(),
              port.data(), port.size(), NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), port.data()};
}

/// The host's addresses as numbers, each once.
std::vector<std::string> addresses_of(const std::string& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return {};
  std::vector<std::string> addresses;
  for (const addrinfo* at = found; at != nullptr; at = at->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(at->ai_addr, at->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    if (std::ranges::find(addresses, text.data()) == addresses.end()) {
      addresses.emplace_back(text.data());
    }
  }
  freeaddrinfo(found);
  return addresses;
}

/// Gives `errno`, or zero. A port of 0 is filled in.
int add_listener(const std::string& address, ListeningSockets& listening) {
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(address.c_str(), std::to_string(listening.port).c_str(), &hints, &found) != 0) {
    return EAFNOSUPPORT;
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> where(found, freeaddrinfo);
  Descriptor listener(socket(where->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (listener.get() < 0) return errno;
  set_option(listener.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  set_option(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);

  sockaddr_storage bound{};
  socklen_t size = sizeof bound;
  if (bind(listener.get(), where->ai_addr, where->ai_addrlen) != 0 ||
      listen(listener.get(), INT_MAX) != 0 ||
      getsockname(listener.get(), reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
    return errno;
  }
  listening.port = static_cast<uint16_t>(std::stoi(numeric(bound, size).port));
  listening.sockets.push_back(std::move(listener));
  return 0;
}

}  // namespace

std::optional<ListeningSockets> listen_on(const Endpoint& address) {
  ListeningSockets listening{.port = address.port};
  // Either wildcard means both IPv6 and IPv4, where the machine has both.
  const std::vector<std::string> addresses = address.is_wildcard()
                                                 ? std::vector<std::string>{"::", "0.0.0.0"}
                                                 : addresses_of(address.host);
  for (const std::string& one : addresses) {
    const int error = add_listener(one, listening);
    if (error == EADDRINUSE) return std::nullopt;
    if (error == 0 && address.is_wildcard()) break;
  }
  if (listening.sockets.empty()) return std::nullopt;
  return listening;
}

std::optional<LentSocket::Accepted> LentSocket::accept_from(const Descriptor& listener) {
  const int fd = accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (fd < 0) return std::nullopt;
  set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  return of(fd);
}

LentSocket::Accepted LentSocket::of(int fd) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  getpeername(fd, reinterpret_cast<sockaddr*>(&address), &size);
  struct stat file{};
  fstat(fd, &file);

  auto [host, port] = numeric(address, size);
  constexpr std::string_view kMappedIpv4 = "::ffff:";
  if (host.starts_with(kMappedIpv4)) host.erase(0, kMappedIpv4.size());
  return Accepted{{fd, file.st_ino}, host.substr(0, host.find('%')) + ":" + port};
}

bool LentSocket::is_same_file(int fd) const {
  struct stat file{};
  return fstat(fd, &file) == 0 && S_ISSOCK(file.st_mode) && file.st_ino == inode_;
}

std::optional<uint64_t> LentSocket::bytes_received() const {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(fd_, IPPROTO_TCP, TCP_INFO, &info, &size) != 0 || !is_open()) return std::nullopt;
  return info.tcpi_bytes_received;
}

bool LentSocket::has_unread_bytes() const {
  int bytes = 0;
  return is_open() && ioctl(fd_, FIONREAD, &bytes) == 0 && bytes > 0;
}

void LentSocket::hang_up() const {
  if (!is_open()) return;
  // The copy cannot become another file between the look and the deed.
  const Descriptor copy(fcntl(fd_, F_DUPFD_CLOEXEC, 0));
  if (!is_same_file(copy.get())) return;
  // Closing then resets it. Otherwise a client that is still sending could wait for minutes.
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(copy.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  shutdown(copy.get(), SHUT_RDWR);
}

std::string peer_of(std::string_view uri) {
  const size_t port = uri.rfind(':');
  const size_t scheme = uri.find(':');
  if (port == scheme) return std::string(uri);
  std::string_view host = uri.substr(scheme + 1, port - scheme - 1);
  for (const std::string_view bracket : {"[", "%5B"}) {
    if (host.starts_with(bracket)) host.remove_prefix(bracket.size());
  }
  return std::string(host.substr(0, host.find_first_of("%]"))).append(uri.substr(port));
}

}  // namespace smgate::gateway
