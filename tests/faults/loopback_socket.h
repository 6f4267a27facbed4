#pragma once

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <string>

namespace smgate::test {

/// A TCP socket that never says anything. Addresses are a test gateway's "127.0.0.1:PORT".
class LoopbackSocket {
 public:
  LoopbackSocket() = default;
  /// Connects.
  explicit LoopbackSocket(const std::string& address) { EXPECT_EQ(apply(connect, address), 0); }
  LoopbackSocket(const LoopbackSocket&) = delete;
  LoopbackSocket& operator=(const LoopbackSocket&) = delete;
  ~LoopbackSocket() { close(fd_); }

  /// Keeps a stopped gateway's port from being given to another test. It can still listen there.
  void reserve(const std::string& address) const {
    const int on = 1;
    setsockopt(fd_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    EXPECT_EQ(apply(bind, address), 0);
  }

  bool is_closed() const {
    pollfd event{fd_, POLLRDHUP, 0};
    return poll(&event, 1, 0) > 0;
  }

 private:
  int apply(int (*call)(int, const sockaddr*, socklen_t), const std::string& address) const {
    const auto port = static_cast<uint16_t>(std::stoi(address.substr(address.find(':') + 1)));
    const sockaddr_in where{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    return call(fd_, reinterpret_cast<const sockaddr*>(&where), sizeof where);
  }

  int fd_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

}  // namespace smgate::test
