#include "engine/cpu/sm2/field_ifma.h"
#include "tests/engine/sm2/field_probe_of.h"

namespace smgate::test {
namespace {

template <size_t kRegisters>
struct Access {
  using Field = engine::cpu::sm2::IfmaField<kRegisters>;
  static constexpr size_t kCount = 5;
  static constexpr int kBits = 52;

  static uint64_t get(const Field& a, size_t i, size_t lane) {
    return a.limb[i].part[lane / 8][lane % 8];
  }
  static void set(Field& a, size_t i, size_t lane, uint64_t limb) {
    a.limb[i].part[lane / 8][lane % 8] = limb;
  }
  static void declare(Field& a, const Extent& extent) {
    a.value = {extent.value.low, extent.value.high};
  }
};

}  // namespace

constinit const FieldProbe kIfmaProbe = ProbeOf<Access<1>>::make();
constinit const FieldProbe kIfmaPairProbe = ProbeOf<Access<2>>::make();

}  // namespace smgate::test
