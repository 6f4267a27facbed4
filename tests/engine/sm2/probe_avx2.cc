#include "engine/cpu/sm2/field_mixed.h"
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

/// Its lanes differ in their limbs, so this shows each as it is stored, in halves of words.
struct MixedAccess {
  using Field = engine::cpu::sm2::MixedField;
  using Stored = engine::cpu::sm2::PerLane<engine::cpu::sm2::U256, Field>;
  static constexpr size_t kCount = 8;
  static constexpr int kBits = 32;

  static Stored stored(const Field& a) {
    Stored values;
    mul(a, Field::one()).store(values.lanes);
    return values;
  }
  static uint64_t get(const Field& a, size_t i, size_t lane) {
    return static_cast<uint32_t>(stored(a)[lane][i / 2] >> i % 2 * 32);
  }
  static void set(Field& a, size_t i, size_t lane, uint64_t limb) {
    Stored values = stored(a);
    values[lane][i / 2] |= limb << i % 2 * 32;
    a = mul(Field::load(values.lanes), Field::one());
  }
  static void declare(Field& /*a*/, const Extent& /*extent*/) {}
};

}  // namespace

constinit const FieldProbe kAvx2Probe = ProbeOf<Access>::make();
constinit const FieldProbe kMixedProbe = ProbeOf<MixedAccess>::make();

}  // namespace smgate::test
