#include "formats/internal/curve.h"

#include <openssl/asn1.h>

#include "base/reasons.h"
#include "formats/internal/der.h"
#include "formats/internal/openssl.h"

namespace smgate::formats {
namespace {

constexpr std::string_view kEcPublicKeyOid = "1.2.840.10045.2.1";
constexpr std::string_view kSm2Oid = "1.2.156.10197.1.301";

const EC_GROUP* sm2_group() {
  static const EC_GROUP* const group = EC_GROUP_new_by_curve_name(NID_sm2);
  return group;
}

std::optional<engine::PublicKey> decompress(ByteView bytes) {
  if (bytes.front() != 2 && bytes.front() != 3) return std::nullopt;
  const OpenSslErrorScope errors;
  const Owned<EC_POINT> point(EC_POINT_new(sm2_group()));
  engine::PublicKey key{};
  if (!point ||
      EC_POINT_oct2point(sm2_group(), point.get(), bytes.data(), bytes.size(), nullptr) != 1 ||
      EC_POINT_point2oct(sm2_group(), point.get(), POINT_CONVERSION_UNCOMPRESSED, key.data(),
                         key.size(), nullptr) != key.size()) {
    return std::nullopt;
  }
  return key;
}

Error not_sm2(const std::string& what) {
  return reason::kBadKey(
      "The key is " + what +
      ", not SM2. It cannot be converted; `smgate key generate` makes an SM2 key.");
}

}  // namespace

bool store_number(ByteView number, MutableByteView out) {
  const size_t kept = std::min(number.size(), out.size());
  uint8_t excess = 0;
  for (const uint8_t byte : number.first(number.size() - kept)) excess |= byte;
  std::ranges::fill(out, 0);
  std::ranges::copy(number.last(kept), out.last(kept).begin());
  return !number.empty() && excess == 0;
}

std::optional<engine::PublicKey> point_at(const engine::Engine& engine, ByteView x, ByteView y) {
  engine::PublicKey point{};
  point.front() = 4;
  const MutableByteView bytes = point;
  if (store_number(x, bytes.subspan(1, kNumberSize)) && store_number(y, bytes.last(kNumberSize)) &&
      engine.is_on_curve(point)) {
    return point;
  }
  return std::nullopt;
}

size_t size_of(PointForm form) {
  if (form == PointForm::kCompressed) return 1 + kNumberSize;
  return (form == PointForm::kBare ? 0 : 1) + 2 * kNumberSize;
}

std::optional<engine::PublicKey> read_point(const engine::Engine& engine, ByteView bytes,
                                            PointForm form) {
  if (bytes.size() != size_of(form)) return std::nullopt;
  if (form == PointForm::kCompressed) return decompress(bytes);
  if (form == PointForm::kUncompressed && bytes.front() != 4) return std::nullopt;
  return point_at(engine, bytes.last(2 * kNumberSize).first(kNumberSize), bytes.last(kNumberSize));
}

Bytes write_point(const engine::PublicKey& point, PointForm form) {
  if (form != PointForm::kCompressed) return ByteView(point.view().last(size_of(form))).copy();
  return ByteWriter().u8(2 + point.back() % 2).raw(point.view().subspan(1, kNumberSize)).take();
}

Status check_curve(ByteView parameters) {
  if (der::Reader named(parameters); named.next_is(der::kOid)) {
    const std::string oid = named.oid();
    if (!named.finished()) return reason::kBadKey("The name of the key's curve is damaged.");
    return oid == kSm2Oid ? Status() : not_sm2("on the curve " + name_of_oid(oid));
  }
  const auto numbers = parse<ECPKPARAMETERS>(parameters, [](auto, const uint8_t** next, long size) {
    return reinterpret_cast<ECPKPARAMETERS*>(
        ASN1_item_d2i(nullptr, next, size, ASN1_ITEM_rptr(ECPKPARAMETERS)));
  });
  const Owned<EC_GROUP> group(numbers ? EC_GROUP_new_from_ecpkparameters(numbers.get()) : nullptr);
  if (!group) return reason::kBadKey("The key's curve is missing or damaged.");
  if (EC_GROUP_cmp(group.get(), sm2_group(), nullptr) == 0) return {};
  const int nid = EC_GROUP_get_curve_name(group.get());
  return not_sm2(nid == NID_undef ? "on a curve with parameters of its own"
                                  : "on the curve " + name_of_oid(OBJ_nid2sn(nid)));
}

Status check_algorithm(ByteView identifier) {
  der::Reader fields(identifier);
  const std::string oid = fields.oid();
  if (!fields.ok()) return reason::kBadKey("The name of the key's algorithm is damaged.");
  // Some writers put the curve's OID, or that of one of its uses, in the algorithm's place.
  if (oid == kSm2Oid || oid.starts_with(std::string(kSm2Oid) + ".")) {
    if (fields.finished() || fields.next_is(der::kNull)) return {};
  } else if (oid != kEcPublicKeyOid) {
    return not_sm2(name_of_oid(oid));
  }
  return check_curve(fields.rest());
}

}  // namespace smgate::formats
