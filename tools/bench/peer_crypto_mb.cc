// Intel's crypto_mb, which takes 16 messages a call and needs AVX-512.

#ifdef SMGATE_HAVE_CRYPTO_MB

#include <crypto_mb/sm3.h>
#include <crypto_mb/sm4.h>

#include "tools/bench/gcm_work.h"

// The package has these in its library but leaves out their header.
extern "C" {
mbx_status16 mbx_sm4_gcm_init_mb16(const uint8_t* const* keys, const uint8_t* const* nonces,
                                   const int* nonce_sizes, void* context);
mbx_status16 mbx_sm4_gcm_encrypt_mb16(uint8_t* const* outputs, const uint8_t* const* inputs,
                                      const int* sizes, void* context);
mbx_status16 mbx_sm4_gcm_get_tag_mb16(uint8_t* const* tags, const int* sizes, void* context);
}

namespace smgate::bench {
namespace {

constexpr size_t kLanes = 16;

std::array<int, kLanes> in_every_lane(size_t size) {
  std::array<int, kLanes> sizes{};
  sizes.fill(static_cast<int>(size));
  return sizes;
}

void digest(benchmark::State& state) {
  const std::vector<Bytes> messages = random_messages(kBatchSize, size_of(state));
  std::vector<engine::Digest> digests(kBatchSize);
  std::vector<const uint8_t*> inputs(kBatchSize);
  std::vector<uint8_t*> outputs(kBatchSize);
  for (size_t i = 0; i < kBatchSize; ++i) {
    inputs[i] = ByteView(messages[i]).data();
    outputs[i] = digests[i].data();
  }
  auto sizes = in_every_lane(size_of(state));
  measure(state, kBatchSize, size_of(state), [&] {
    for (size_t i = 0; i < kBatchSize; i += kLanes) {
      mbx_sm3_msg_digest_mb16(&inputs[i], sizes.data(), &outputs[i]);
    }
  });
  require(digests.back() == shared_engine().digest(messages.back()), "crypto_mb's SM3 disagrees.");
}
BENCHMARK(digest)->Name("peer/crypto_mb/sm3/batch")->Apply(batch_sizes);

void seal(benchmark::State& state) {
  GcmWork work(kBatchSize, size_of(state));
  std::vector<const uint8_t*> keys, nonces, inputs;
  std::vector<uint8_t*> outputs, tags;
  for (const engine::GcmJob& job : work.jobs) {
    keys.push_back(job.key->expose().data());
    nonces.push_back(job.nonce.data());
    inputs.push_back(job.input.data());
    outputs.push_back(job.output.data());
    tags.push_back(job.output.last(engine::kGcmTagSize).data());
  }
  const auto sizes = in_every_lane(size_of(state));
  const auto nonce_sizes = in_every_lane(engine::kGcmNonceSize);
  const auto tag_sizes = in_every_lane(engine::kGcmTagSize);
  alignas(64) std::array<uint8_t, 64 << 10> context{};  // Far more than it needs.
  work.measure_sealing(state, [&] {
    for (size_t i = 0; i < kBatchSize; i += kLanes) {
      mbx_sm4_gcm_init_mb16(&keys[i], &nonces[i], nonce_sizes.data(), context.data());
      mbx_sm4_gcm_encrypt_mb16(&outputs[i], &inputs[i], sizes.data(), context.data());
      mbx_sm4_gcm_get_tag_mb16(&tags[i], tag_sizes.data(), context.data());
    }
  });
}
BENCHMARK(seal)->Name("peer/crypto_mb/sm4gcm/batch")->Apply(batch_sizes);

}  // namespace
}  // namespace smgate::bench

#endif
