#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

namespace smgate::engine::cpu {

/// Up to `kCapacity` items on the stack. Unused room costs nothing, not even its initialisation.
template <class T, size_t kCapacity>
class Scratch {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  Scratch() {}  // NOLINT(modernize-use-equals-default): the default would be deleted.

  /// There must be room.
  T& push(const T& item) { return *std::construct_at(&items_[size_++], item); }
  void clear() { size_ = 0; }

  bool full() const { return size_ == kCapacity; }
  size_t size() const { return size_; }
  T& operator[](size_t i) { return items_[i]; }
  std::span<T> items() { return {items_, size_}; }

 private:
  union {
    T items_[kCapacity];
  };
  size_t size_ = 0;
};

/// Calls `use` with successive parts of `items`, none longer than `limit`.
template <class T, class Use>
void in_groups(std::span<T> items, size_t limit, Use use) {
  for (size_t first = 0; first < items.size(); first += limit) {
    use(items.subspan(first, items.size() - first < limit ? items.size() - first : limit));
  }
}

}  // namespace smgate::engine::cpu
