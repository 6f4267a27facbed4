#include "gateway/telemetry/process.h"

#include <sched.h>
#include <sys/resource.h>

#include <fstream>
#include <string>
#include <thread>

namespace smgate::gateway {
namespace {

uint64_t memory_figure(std::string_view name) {
  std::ifstream status("/proc/self/status");
  uint64_t kib = 0;
  for (std::string word; status >> word;) {
    if (word == name) status >> kib;
  }
  return kib << 10;
}

}  // namespace

size_t usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return std::thread::hardware_concurrency();
  return static_cast<size_t>(CPU_COUNT(&cores));
}

double cpu_seconds() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
  };
  return seconds(usage.ru_utime) + seconds(usage.ru_stime);
}

uint64_t resident_bytes() { return memory_figure("VmRSS:"); }

// Not from getrusage, whose figure includes what the parent process held when it forked.
uint64_t peak_resident_bytes() { return memory_figure("VmHWM:"); }

HostTicks host_ticks() {
  std::ifstream stat("/proc/stat");
  std::string label;
  stat >> label;
  // User, nice, system, idle, waiting for I/O, two kinds of interrupt, and stolen by a hypervisor.
  HostTicks host;
  for (const bool is_busy : {true, true, true, false, false, true, true, true}) {
    uint64_t ticks = 0;
    stat >> ticks;
    host.all += ticks;
    if (is_busy) host.busy += ticks;
  }
  return host;
}

}  // namespace smgate::gateway
