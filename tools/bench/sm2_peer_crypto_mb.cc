// Intel's crypto_mb, which takes eight SM2 jobs a call and needs AVX-512 IFMA.
//
// It has no SM2 encryption, so those cases time only the multiplications that it would take, with
// no KDF and no C3. Its scalars and nonces are drawn before the clock starts. Both favour it.

#ifdef SMGATE_HAVE_CRYPTO_MB

#include <crypto_mb/ec_sm2.h>

#include "engine/cpu/features.h"
#include "engine/cpu/sm2/u256.h"
#include "tools/bench/sm2_work.h"

namespace smgate::bench {
namespace {

using engine::cpu::sm2::load_big_endian;
using engine::cpu::sm2::U256;

constexpr size_t kLanes = 8;

/// A number for each job, and the array of pointers through which crypto_mb takes them.
struct Numbers {
  Numbers() : values(kBatchSize) {
    for (U256& value : values) pointers.push_back(reinterpret_cast<int64u*>(value.data()));
  }

  int64u** from(size_t job) { return &pointers[job]; }

  std::vector<U256> values;
  std::vector<int64u*> pointers;
};

struct Inputs {
  Inputs() {
    std::vector<engine::KeyPair> nonces(kBatchSize);
    uncached_engine().generate_keys(nonces);
    for (size_t i = 0; i < kBatchSize; ++i) {
      d.values[i] = load_big_endian(work.keys[i].private_key.expose().data());
      k.values[i] = load_big_endian(nonces[i].private_key.expose().data());
      x.values[i] = load_big_endian(&work.keys[i].public_key[1]);
      y.values[i] = load_big_endian(&work.keys[i].public_key[33]);
      r.push_back(work.signings[i].signature.data());
      s.push_back(r.back() + 32);
      messages.push_back(work.signings[i].message.data());
      shared.push_back(writable(work.decrypted[i]).data());
    }
    ids.fill(ByteView(engine::kDefaultUserId).data());
    id_sizes.fill(engine::kDefaultUserId.size());
    message_sizes.fill(kSm2MessageSize);
  }

  Sm2Work work{kBatchSize};
  Numbers d, k, x, y, out_x, out_y;
  std::vector<uint8_t*> r, s, shared;
  std::vector<const uint8_t*> messages;
  std::array<const uint8_t*, kLanes> ids{};
  std::array<int, kLanes> id_sizes{};
  std::array<int, kLanes> message_sizes{};
};

// Each of these does the eight jobs from `i` on.

mbx_status derive(Inputs& in, size_t i) {
  const mbx_status status =
      mbx_sm2_ecpublic_key_mb8(in.out_x.from(i), in.out_y.from(i), nullptr, in.d.from(i), nullptr);
  require(in.out_x.values[i] == in.x.values[i], "crypto_mb derives another public key.");
  return status;
}

mbx_status multiply(Inputs& in, size_t i) {
  return mbx_sm2_ecdh_mb8(&in.shared[i], in.k.from(i), in.x.from(i), in.y.from(i), nullptr,
                          nullptr);
}

mbx_status derive_and_multiply(Inputs& in, size_t i) { return derive(in, i) | multiply(in, i); }

mbx_status sign(Inputs& in, size_t i) {
  return mbx_sm2_ecdsa_sign_mb8(&in.r[i], &in.s[i], in.ids.data(), in.id_sizes.data(),
                                &in.messages[i], in.message_sizes.data(), in.k.from(i),
                                in.d.from(i), in.x.from(i), in.y.from(i), nullptr, nullptr);
}

mbx_status verify(Inputs& in, size_t i) {
  return mbx_sm2_ecdsa_verify_mb8(&in.r[i], &in.s[i], in.ids.data(), in.id_sizes.data(),
                                  &in.messages[i], in.message_sizes.data(), in.x.from(i),
                                  in.y.from(i), nullptr, nullptr);
}

template <mbx_status (*kEightJobs)(Inputs&, size_t)>
void batch(benchmark::State& state) {
  if (!engine::cpu::has_all(engine::cpu::usable_features(), engine::cpu::kIfma)) {
    state.SkipWithError("crypto_mb's SM2 needs AVX-512 IFMA.");
    return;
  }
  Inputs in;
  measure(state, kBatchSize, 0, [&] {
    for (size_t i = 0; i < kBatchSize; i += kLanes) {
      require(kEightJobs(in, i) == MBX_STATUS_OK, "An SM2 job failed in crypto_mb.");
    }
  });
  in.work.check();
}
BENCHMARK(batch<derive>)->Name("peer/crypto_mb/sm2/keygen/batch");
BENCHMARK(batch<derive_and_multiply>)->Name("peer/crypto_mb/sm2/encrypt/batch");
BENCHMARK(batch<multiply>)->Name("peer/crypto_mb/sm2/decrypt/batch");
BENCHMARK(batch<sign>)->Name("peer/crypto_mb/sm2/sign/batch");
BENCHMARK(batch<verify>)->Name("peer/crypto_mb/sm2/verify/batch");

}  // namespace
}  // namespace smgate::bench

#endif
