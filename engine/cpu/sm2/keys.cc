// Key pairs and random scalars (GB/T 32918.1, 6.1).

#include "base/random.h"
#include "engine/cpu/sm2/protocol.h"
#include "engine/cpu/sm2/sm2.h"

namespace smgate::engine::cpu {
namespace sm2 {

void draw_scalars(std::span<Multiplication> items, const U256& limit) {
  const Workspace<uint8_t> bytes(32 * items.size());
  fill_random(bytes);
  for (size_t i = 0; i < items.size(); ++i) {
    const MutableByteView draw = bytes.subspan(32 * i, 32);
    // Drawing again, about once in 2^32, leaves no bias at all.
    while (!is_in_range(load_big_endian(draw.data()), limit)) fill_random(draw);
    items[i].term.scalar = load_big_endian(draw.data());
  }
}

namespace {

void generate_chunk(const Curve& curve, std::span<KeyPair> keys) {
  const Workspace<Multiplication> items(keys.size());
  draw_scalars(items, kNMinusOne);
  curve.multiply_base(items);
  for (size_t i = 0; i < keys.size(); ++i) {
    store_big_endian(items[i].term.scalar, keys[i].private_key.expose_for_writing().data());
    encode_point(items[i], keys[i].public_key.data());
  }
}

void derive_chunk(const Curve& curve, std::span<PublicKeyJob> jobs) {
  Admitted<PublicKeyJob> admitted(jobs.size());
  for (PublicKeyJob& job : jobs) {
    const U256 d = load_big_endian(job.private_key->expose().data());
    if (is_in_range(d, kNMinusOne)) {
      admitted.add(job).term.scalar = d;
    } else {
      job.public_key = {};
      job.outcome = Outcome::kBadPrivateKey;
    }
  }
  curve.multiply_base(admitted.items());
  for (size_t i = 0; i < admitted.size(); ++i) {
    encode_point(admitted.items()[i], admitted.jobs()[i]->public_key.data());
    admitted.jobs()[i]->outcome = Outcome::kOk;
  }
}

}  // namespace
}  // namespace sm2

void Sm2::generate_keys(std::span<KeyPair> keys) const {
  sm2::in_secret_chunks(curve_, keys, [&](auto chunk) { sm2::generate_chunk(curve_, chunk); });
}

void Sm2::derive_public_keys(std::span<PublicKeyJob> jobs) const {
  sm2::in_secret_chunks(curve_, jobs, [&](auto chunk) { sm2::derive_chunk(curve_, chunk); });
}

}  // namespace smgate::engine::cpu
