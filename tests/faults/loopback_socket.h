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
  /// Connects.
  explicit LoopbackSocket(const std::string& address) { EXPECT_EQ(apply(connect, address), 0); }
  LoopbackSocket(const LoopbackSocket&) = delete;
  LoopbackSocket& operator=(const LoopbackSocket&) = delete;
  ~LoopbackSocket() { close(fd_); }

  static bool is_taken(const std::string& address) {
    return LoopbackSocket().apply(bind, address) != 0;
  }

  bool is_closed() const {
    pollfd event{fd_, POLLRDHUP, 0};
    return poll(&event, 1, 0) > 0;
  }

 private:
  LoopbackSocket() = default;

  int apply(int (*call)(int, const sockaddr*, socklen_t), const std::string& address) const {
    const auto port = static_cast<uint16_t>(std::stoi(address.substr(address.find(':') + 1)));
    const sockaddr_in where{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    return call(fd_, reinterpret_cast<const sockaddr*>(&where), sizeof where);
  }

  int fd_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

}  // namespace smgate::test
