#include "gateway/store/rocks/table_walk.h"

#include "gateway/store/rocks/database.h"

namespace smgate::gateway::rocks {
namespace {

/// A key as a big-endian number, whose bit 0 is the least.
class KeyNumber {
 public:
  static constexpr size_t kBits = 8 * KeySpan::kLongerThanAnyKey;

  explicit KeyNumber(Bytes key) : key_(std::move(key)) { key_.resize(kBits / 8); }

  const Bytes& key() const { return key_; }
  void set(size_t bit, bool on) {
    char& byte = key_[key_.size() - 1 - bit / 8];
    const int mask = 1 << (bit % 8);
    byte = static_cast<char>(on ? byte | mask : byte & ~mask);
  }

 private:
  Bytes key_;
};

/// Moves to the first key beyond the damage that follows `after`. An iterator cannot step over a
/// block, but its index is whole, so this gallops to a key whose seek works and bisects back.
void seek_past_damage(rocksdb::Iterator& table, const Bytes& after) {
  KeyNumber target(after);
  const auto is_past = [&] {
    table.Seek(target.key());
    return !table.status().IsCorruption();
  };
  size_t top = 0;
  for (; top < KeyNumber::kBits; ++top) {
    target.set(top, true);
    if (is_past()) break;
  }
  if (top == KeyNumber::kBits) return;
  while (top-- > 0) {
    target.set(top, false);
    if (!is_past()) target.set(top, true);
  }
  table.Seek(target.key());
}

}  // namespace

Status walk_table(rocksdb::Iterator& table, const KeySpan& span,
                  const std::function<Status(ByteView key, ByteView value)>& visit,
                  const std::function<Status(const Gap&)>& skip) {
  Bytes previous = span.first;
  for (table.Seek(span.first);; table.Next()) {
    if (table.status().IsCorruption()) {
      seek_past_damage(table, previous);
      if (table.status().ok()) {
        SMGATE_TRY(skip({previous, table.Valid() ? table.key().ToString() : Bytes()}));
      }
    }
    if (!table.status().ok()) return read_error(table.status());
    if (!table.Valid() || table.key().compare(span.last) > 0) return {};
    previous = table.key().ToString();
    SMGATE_TRY(visit(previous, view_of(table.value())));
  }
}

}  // namespace smgate::gateway::rocks
