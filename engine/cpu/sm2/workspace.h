#pragma once

#include <span>
#include <type_traits>

#include "base/secret.h"

namespace smgate::engine::cpu::sm2 {

enum class Secrecy { kPublic, kSecret };

/// Working memory on the heap, which keeps the stack that must be wiped small. It starts
/// uninitialised and, unless it is public, ends wiped.
template <class T, Secrecy kSecrecy = Secrecy::kSecret>
class Workspace : public std::span<T> {
 public:
  static_assert(std::is_trivially_destructible_v<T>);

  explicit Workspace(size_t count) : std::span<T>(new T[count], count) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() {
    if constexpr (kSecrecy == Secrecy::kSecret) wipe(this->data(), this->size_bytes());
    delete[] this->data();
  }
};

}  // namespace smgate::engine::cpu::sm2
