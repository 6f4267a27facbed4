#include "gateway/batcher/scheduling.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <ctime>

namespace smgate::gateway {
namespace {

/// The `sched_attr` of sched_setattr(2), which glibc declares only from 2.41.
struct Attributes {
  uint32_t size = sizeof(Attributes);
  uint32_t policy = 0;
  uint64_t flags = 0;
  int32_t niceness = 0;
  uint32_t priority = 0;
  uint64_t runtime_ns = 0;
  uint64_t deadline_ns = 0;
  uint64_t period_ns = 0;
};

/// Less than the kernel's default, and still enough for most bursts.
constexpr uint64_t kSliceNs = 400'000;

/// The main thread's, which `taskset` and a cgroup may change at any time. Empty if unknown.
cpu_set_t cores_of_process() {
  cpu_set_t cores{};
  sched_getaffinity(getpid(), sizeof cores, &cores);
  return cores;
}

/// The core at `place`, counted from zero, which must be among them.
cpu_set_t one_of(const cpu_set_t& cores, size_t place) {
  size_t core = 0;
  while (!CPU_ISSET(core, &cores) || place-- > 0) ++core;
  cpu_set_t one{};
  CPU_SET(core, &one);
  return one;
}

void run_on(const cpu_set_t& cores) { sched_setaffinity(0, sizeof cores, &cores); }

template <class Change>
void change_attributes(Change change) {
  Attributes attributes;
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  if (attributes.policy != SCHED_OTHER) return;  // The operator has chosen otherwise.
  change(attributes);
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

void ask_for_short_slices() {
  change_attributes([](Attributes& attributes) { attributes.runtime_ns = kSliceNs; });
}

void never_preempt_on_waking() {
  change_attributes([](Attributes& attributes) { attributes.policy = SCHED_BATCH; });
}

AtHomeCore::AtHomeCore(size_t thread, size_t threads) {
  const cpu_set_t cores = cores_of_process();
  const auto count = static_cast<size_t>(CPU_COUNT(&cores));
  if (count > 0 && threads >= count) run_on(one_of(cores, thread % count));
}

AtHomeCore::~AtHomeCore() { run_on(cores_of_process()); }

std::chrono::nanoseconds thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace smgate::gateway
