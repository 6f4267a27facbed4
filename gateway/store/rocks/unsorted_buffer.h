#pragma once

#include <rocksdb/memtablerep.h>

#include <cstdint>

#include "gateway/store/rocks/courtesy.h"

namespace smgate::gateway::rocks {

/// A write buffer that is sorted once, when it is flushed. For random keys that takes a quarter of
/// the time of keeping it sorted. But a search or a scan of it sorts a copy of it all.
class UnsortedBuffer final : public rocksdb::VectorRepFactory {
 public:
  using VectorRepFactory::CreateMemTableRep;
  rocksdb::MemTableRep* CreateMemTableRep(const rocksdb::MemTableRep::KeyComparator& /*general*/,
                                          rocksdb::Allocator* allocator,
                                          const rocksdb::SliceTransform* prefixes,
                                          rocksdb::Logger* log) override {
    static const Order* const order = new Order;  // Never freed: buffers may outlast `main`.
    return VectorRepFactory::CreateMemTableRep(*order, allocator, prefixes, log);
  }

 private:
  /// RocksDB's own order, by key and then newest first, without its indirection and its counters.
  class Order final : public rocksdb::MemTableRep::KeyComparator {
   public:
    int operator()(const char* a, const char* b) const override {
      // The sort is half of a flush, and this is the only place in it to rest. It holds the
      // buffer's lock meanwhile, which only salvage and the sieve's scan may be waiting for.
      thread_local uint32_t comparisons = 0;
      if (++comparisons % 4096 == 0) Courtesy::rest_if_due();
      return compare(key(a), key(b));
    }
    int operator()(const char* a, const rocksdb::Slice& b) const override {
      return compare(key(a), b);
    }

   private:
    /// A key ends in its sequence number and kind, little-endian.
    using Tag = uint64_t;

    /// An entry starts with its key's length, as a varint.
    static rocksdb::Slice key(const char* entry) {
      const auto length = static_cast<uint8_t>(entry[0]);
      return length < 0x80 ? rocksdb::Slice(entry + 1, length)
                           : rocksdb::GetLengthPrefixedSlice(entry);
    }

    static int compare(rocksdb::Slice a, rocksdb::Slice b) {
      a.remove_suffix(sizeof(Tag));
      b.remove_suffix(sizeof(Tag));
      if (const int order = a.compare(b); order != 0) return order;
      const Tag tag_a = tag_after(a);
      const Tag tag_b = tag_after(b);
      return static_cast<int>(tag_a < tag_b) - static_cast<int>(tag_a > tag_b);
    }

    static Tag tag_after(const rocksdb::Slice& bare_key) {
      Tag tag = 0;
      for (size_t i = sizeof tag; i-- > 0;) {
        tag = tag << 8 | static_cast<uint8_t>(bare_key.data()[bare_key.size() + i]);
      }
      return tag;
    }
  };
};

}  // namespace smgate::gateway::rocks
