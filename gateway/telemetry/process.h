#pragma once

// What the operating system says of this process and its machine.

#include <cstddef>
#include <cstdint>

namespace smgate::gateway {

/// The cores that it may use, which in a container may be far fewer than the machine's.
size_t usable_cores();
/// User and system time.
double cpu_seconds();
uint64_t resident_bytes();
uint64_t peak_resident_bytes();

/// Since the machine started, summed over all its cores. Zero if that cannot be read.
struct HostTicks {
  uint64_t busy = 0;
  uint64_t all = 0;
};
HostTicks host_ticks();

}  // namespace smgate::gateway
