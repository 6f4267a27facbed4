#pragma once

#include "base/secret.h"

namespace smgate::formats {

/// Bytes that may hold a key or a password, and are wiped when they go.
class Wiped {
 public:
  Wiped(Bytes bytes = {}) : bytes_(std::move(bytes)) {}
  Wiped(Wiped&&) = default;
  Wiped& operator=(Wiped&&) = delete;
  ~Wiped() {
    bytes_.resize(bytes_.capacity());
    wipe(bytes_);
  }

  Bytes& operator*() { return bytes_; }
  const Bytes& operator*() const { return bytes_; }
  Bytes* operator->() { return &bytes_; }
  const Bytes* operator->() const { return &bytes_; }

 private:
  Bytes bytes_;
};

}  // namespace smgate::formats
