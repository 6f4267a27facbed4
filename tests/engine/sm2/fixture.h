#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "engine/engine.h"
#include "tests/engine/sm2/oracle.h"

namespace smgate::test {

/// Runs a test on each code path that this machine has.
class OnEveryPath : public testing::TestWithParam<engine::Isa> {
 protected:
  const engine::Engine engine = *engine::Engine::create({.isa = GetParam()});
  Seeded seeded{2012};
};

inline auto every_path() { return testing::ValuesIn(engine::supported_isas()); }

inline std::string path_name(const testing::TestParamInfo<engine::Isa>& info) {
  return std::string(name_of(info.param));
}

/// Batches of these sizes leave the last vector of each kernel full, nearly full and nearly empty.
inline constexpr std::array<size_t, 10> kBatchSizes{0, 1, 2, 3, 4, 5, 7, 9, 16, 21};

/// A way to spoil one item of a batch, and how its job must then end.
template <class Item>
struct Fault {
  const char* name;
  engine::Outcome outcome;
  void (*apply)(Item&);
};

/// A buffer for output, which shows whether it was written.
inline Bytes dirty(size_t size) { return Bytes(size, '\xa5'); }  // NOLINT(*-braced-init-list)

inline bool is_all_zero(ByteView bytes) { return bytes == ByteView(Bytes(bytes.size(), '\0')); }

}  // namespace smgate::test
