#include "tools/process/reserved_port.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <cerrno>
#include <system_error>

#include "tools/process/child_process.h"

namespace smgate::tools {

Result<ReservedPort> ReservedPort::take() {
  Descriptor holder(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in bound{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&bound);
  socklen_t size = sizeof bound;
  const int on = 1;
  if (holder.get() < 0 || bind(holder.get(), generic, size) != 0 ||
      getsockname(holder.get(), generic, &size) != 0 ||
      setsockopt(holder.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0) {
    return kChildFailed("Cannot get a loopback port: " + std::generic_category().message(errno) +
                        ".");
  }
  return ReservedPort(std::move(holder), ntohs(bound.sin_port));
}

}  // namespace smgate::tools
