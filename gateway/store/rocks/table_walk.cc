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

using Cursor = std::unique_ptr<rocksdb::Iterator>;

/// Always a new one, since one that has met damage may go on to fail at sound blocks.
Cursor cursor_at(rocksdb::SstFileReader& table, const Bytes& key) {
  rocksdb::ReadOptions once;
  once.fill_cache = false;
  Cursor cursor(table.NewIterator(once));
  cursor->Seek(key);
  return cursor;
}

/// At the first key beyond the damage that follows `after`. An iterator cannot step over a block,
/// but the index is whole, so this gallops to a key whose seek works and bisects back.
Cursor cursor_past_damage(rocksdb::SstFileReader& table, const Bytes& after) {
  KeyNumber target(after);
  const auto is_past = [&] { return !cursor_at(table, target.key())->status().IsCorruption(); };
  size_t top = 0;
  for (; top < KeyNumber::kBits; ++top) {
    target.set(top, true);
    if (is_past()) break;
  }
  while (top-- > 0) {
    target.set(top, false);
    if (!is_past()) target.set(top, true);
  }
  return cursor_at(table, target.key());
}

}  // namespace

Status walk_table(rocksdb::SstFileReader& table, const KeySpan& span,
                  const std::function<Status(ByteView key, ByteView value)>& visit,
                  const std::function<Status(const Gap&)>& skip) {
  Bytes previous = span.first;
  for (Cursor at = cursor_at(table, span.first);; at->Next()) {
    if (at->status().IsCorruption()) {
      at = cursor_past_damage(table, previous);
      if (at->status().ok()) SMGATE_TRY(skip({previous, at->Valid() ? at->key().ToString() : ""}));
    }
    if (!at->status().ok()) return read_error(at->status());
    if (!at->Valid() || at->key().compare(span.last) > 0) return {};
    previous = at->key().ToString();
    SMGATE_TRY(visit(previous, view_of(at->value())));
  }
}

}  // namespace smgate::gateway::rocks
