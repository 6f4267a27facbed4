#include "engine/cpu/sm2/field_avx2.h"
#include "tests/engine/sm2/field_probe_of.h"

namespace smgate::test {
namespace {

struct Access {
  using Field = engine::cpu::sm2::Avx2Field;
  static constexpr size_t kCount = 9;
  static constexpr int kBits = 29;

  static uint64_t get(const Field& a, size_t i, size_t lane) { return a.limb[i][lane]; }
  static void set(Field& a, size_t i, size_t lane, uint64_t limb) { a.limb[i][lane] = limb; }
  static void declare(Field& a, const Extent& extent) {
    a.limb_range = {extent.limbs.low, extent.limbs.high};
    a.value = {extent.value.low, extent.value.high};
  }
};

}  // namespace

constinit const FieldProbe kAvx2Probe = ProbeOf<Access>::make();

}  // namespace smgate::test
