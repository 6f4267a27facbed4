#pragma once

#include <chrono>
#include <cstddef>

namespace smgate::gateway {

/// For a thread that works in short bursts which others wait for. Where every core is taken, it can
/// then take one as it wakes, and need not wait for the kernel's next tick. Its share of the CPU
/// stays the same, so this needs no privilege. Linux ignores it before 6.12.
void ask_for_short_slices();

/// For a thread that works in long stretches. As it wakes it no longer takes the core from a thread
/// that is about to finish. Its share of the CPU stays the same.
void never_preempt_on_waking();

/// Deals `threads` out to the cores, and keeps the caller, which is number `thread`, on its one for
/// as long as this lasts. Afterwards it may run wherever the main thread may. Fewer threads than
/// cores are not bound, since other processes would choose the same few.
class AtHomeCore {
 public:
  AtHomeCore(size_t thread, size_t threads);
  AtHomeCore(const AtHomeCore&) = delete;
  AtHomeCore& operator=(const AtHomeCore&) = delete;
  ~AtHomeCore();
};

std::chrono::nanoseconds thread_cpu_time();

}  // namespace smgate::gateway
