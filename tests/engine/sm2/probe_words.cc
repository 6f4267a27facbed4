#include "engine/cpu/sm2/field64.h"
#include "tests/engine/sm2/field_probe_of.h"

#if defined(__x86_64__)
#include "engine/cpu/sm2/field_mulx.h"
#endif

namespace smgate::test {
namespace {

using namespace engine::cpu::sm2;

/// Shows each word as two limbs, since the special form of p lies on 32-bit boundaries.
template <class F>
struct Access {
  using Field = F;
  static constexpr size_t kCount = 8;
  static constexpr int kBits = 32;

  static uint64_t get(const F& a, size_t i, size_t /*lane*/) {
    return static_cast<uint32_t>(a.value[i / 2] >> i % 2 * 32);
  }
  static void set(F& a, size_t i, size_t /*lane*/, uint64_t limb) {
    a.value[i / 2] |= limb << i % 2 * 32;
  }
  static void declare(F& /*a*/, const Extent& /*extent*/) {}
};

}  // namespace

constinit const FieldProbe kPortableProbe = ProbeOf<Access<PortableField>>::make();
constinit const FieldProbe kScalarProbe = ProbeOf<Access<Scalar>>::make();
#if defined(__x86_64__)
constinit const FieldProbe kMulxProbe = ProbeOf<Access<MulxField>>::make();
#endif

}  // namespace smgate::test
