// Distributions build RocksDB for the oldest CPUs, so it checksums its log from tables, which is a
// twentieth of the gateway's work. The dynamic linker gives it this function in place of its own.

#include <isa-l/crc.h>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <cstdint>

namespace rocksdb::crc32c {

/// The CRC-32C of some bytes whose CRC is `crc`, followed by `data`.
// NOLINTNEXTLINE(readability-identifier-naming,misc-use-internal-linkage): it is RocksDB's name.
uint32_t Extend(uint32_t crc, const char* data, size_t size) {
  auto* bytes = reinterpret_cast<unsigned char*>(const_cast<char*>(data));  // ISA-L only reads.
  uint32_t state = ~crc;
  for (size_t piece = 0; size > 0; bytes += piece, size -= piece) {
    piece = std::min<size_t>(size, INT_MAX);
    state = crc32_iscsi(bytes, static_cast<int>(piece), state);
  }
  return ~state;
}

}  // namespace rocksdb::crc32c
