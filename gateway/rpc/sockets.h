#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/descriptor.h"
#include "gateway/config/config.h"

namespace smgate::gateway {

struct ListeningSockets {
  std::vector<Descriptor> sockets;  ///< One for each of the host's addresses. They do not block.
  uint16_t port = 0;
};

std::optional<ListeningSockets> listen_on(const Endpoint& address);

/// A connection that gRPC owns, and may close at any time without a word. Its number may then be
/// given to another file, which these calls notice and leave alone.
class LentSocket {
 public:
  struct Accepted;
  /// Empty if there is none waiting, or on failure, which `errno` tells apart.
  static std::optional<Accepted> accept_from(const Descriptor& listener);
  /// For a connection that has been accepted elsewhere.
  static Accepted of(int fd);

  int fd() const { return fd_; }
  bool is_open() const { return is_same_file(fd_); }
  /// Empty once it is closed.
  std::optional<uint64_t> bytes_received() const;
  bool has_unread_bytes() const;
  /// Ends the connection, so that its owner closes it.
  void hang_up() const;

 private:
  LentSocket(int fd, ino_t inode) : fd_(fd), inode_(inode) {}
  bool is_same_file(int fd) const;

  int fd_;
  ino_t inode_;
};

struct LentSocket::Accepted {
  LentSocket socket;
  std::string peer;  ///< As `peer_of` gives it.
};

/// HOST:PORT with no brackets, from gRPC's "ipv4:10.0.0.1:80" or "ipv6:%5B::1%5D:80".
std::string peer_of(std::string_view uri);

}  // namespace smgate::gateway
