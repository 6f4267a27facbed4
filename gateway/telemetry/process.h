#pragma once

// What the operating system says of this process.

#include <cstddef>
#include <cstdint>

namespace smgate::gateway {

/// The cores that it may use, which in a container may be far fewer than the machine's.
size_t usable_cores();
/// User and system time.
double cpu_seconds();
uint64_t resident_bytes();
uint64_t peak_resident_bytes();

}  // namespace smgate::gateway
