#pragma once

#include <chrono>

namespace smgate::gateway {

/// For a thread that works in short bursts which others wait for. Where every core is taken, it can
/// then take one as it wakes, and need not wait for the kernel's next tick. Its share of the CPU
/// stays the same, so this needs no privilege. Linux ignores it before 6.12.
void ask_for_short_slices();

std::chrono::nanoseconds thread_cpu_time();

}  // namespace smgate::gateway
