#include "base/random.h"

#include <sys/random.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace smgate {

void fill_random(MutableByteView out) {
  while (!out.empty()) {
    const ssize_t got = getrandom(out.data(), out.size(), 0);
    if (got >= 0) {
      out = out.subspan(static_cast<size_t>(got));
    } else if (errno != EINTR) {
      std::perror("smgate: getrandom");
      std::abort();
    }
  }
}

Bytes random_bytes(size_t size) {
  Bytes bytes(size, '\0');
  fill_random(writable(bytes));
  return bytes;
}

uint64_t random_u64() {
  uint64_t value = 0;
  fill_random({reinterpret_cast<uint8_t*>(&value), sizeof value});
  return value;
}

}  // namespace smgate
