#pragma once

#include <memory>

#include "tools/bench/bench.h"

namespace smgate::bench {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

inline void succeed(int status) { require(status == 1, "A call failed in OpenSSL."); }

}  // namespace smgate::bench
