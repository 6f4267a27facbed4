// Preloaded into a real gateway, this stands between it and its disk and clock. See switches.h.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <string>

#include "tests/faults/switches.h"

namespace {

using smgate::test::Switches;

int open_shared(const char* name, int flags) {
  const char* folder = secure_getenv(Switches::kFolderVariable);
  if (folder == nullptr) std::abort();
  return open((std::string(folder) + name).c_str(), flags | O_CLOEXEC);
}

Switches& switches() {
  static void* const mapped = mmap(nullptr, sizeof(Switches), PROT_READ | PROT_WRITE, MAP_SHARED,
                                   open_shared(Switches::kFile, O_RDWR), 0);
  return *static_cast<Switches*>(mapped);
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

/// The file's path within the store, or nothing if it is elsewhere.
std::string name_in_store(int fd) {
  std::array<char, 4096> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(fd);
  if (readlink(link.c_str(), path.data(), path.size() - 1) < 0) return {};
  constexpr std::string_view kStore = "/data/store/";
  const std::string_view text = path.data();
  const size_t store = text.rfind(kStore);
  return std::string(store == std::string_view::npos ? "" : text.substr(store + kStore.size()));
}

int sync_with(int (*sync)(int), int fd) {
  const std::string name = name_in_store(fd);
  if (name.empty()) return sync(fd);
  if (switches().syncs_to_live.fetch_sub(1) == 1) kill(getpid(), SIGKILL);
  while (switches().syncs == Switches::kHang) usleep(1000);
  const Switches::Syncs mode = switches().syncs;
  if (mode == Switches::kLie) return 0;
  if (mode == Switches::kFail || (mode == Switches::kFailInTables && name.ends_with(".sst"))) {
    errno = EIO;
    return -1;
  }
  struct stat file{};
  if (fstat(fd, &file) != 0 || sync(fd) != 0) return -1;
  static const int ledger = open_shared(Switches::kLedger, O_WRONLY | O_APPEND);
  const std::string line = name + " " + std::to_string(file.st_size) + "\n";
  // On a disk that is really full the ledger has no room either, and no test reads it.
  [[maybe_unused]] const ssize_t noted = write(ledger, line.data(), line.size());
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int fsync(int fd) {
  static auto* const next = real<int(int)>("fsync");
  return sync_with(next, fd);
}

extern "C" int fdatasync(int fd) {
  static auto* const next = real<int(int)>("fdatasync");
  return sync_with(next, fd);
}

extern "C" ssize_t write(int fd, const void* bytes, size_t size) {
  static auto* const next = real<ssize_t(int, const void*, size_t)>("write");
  const int64_t room = switches().room;
  if (room < 0 || size == 0 || name_in_store(fd).empty()) return next(fd, bytes, size);
  if (room == 0) {
    errno = ENOSPC;
    return -1;
  }
  const int64_t granted = std::min(room, static_cast<int64_t>(size));
  int64_t expected = room;
  switches().room.compare_exchange_strong(expected, room - granted);
  return next(fd, bytes, static_cast<size_t>(granted));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// The gateway tells the time by this alone. Moving the system call would also upset the libraries'
// timed waits, which a real step does not.
std::chrono::system_clock::time_point std::chrono::system_clock::now() noexcept {
  if (const int64_t set = switches().clock_ms; set != 0) return time_point(milliseconds(set));
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return time_point(seconds(time.tv_sec) + nanoseconds(time.tv_nsec));
}
