#include <gcrypt.h>

#include "tools/bench/gcm_work.h"

namespace smgate::bench {
namespace {

void start_libgcrypt() {
  static const bool started = gcry_check_version(GCRYPT_VERSION) != nullptr &&
                              gcry_control(GCRYCTL_INITIALIZATION_FINISHED, 0) == 0;
  require(started, "libgcrypt did not start.");
}

template <size_t kCount>
void digest(benchmark::State& state) {
  start_libgcrypt();
  const std::vector<Bytes> messages = random_messages(kCount, size_of(state));
  engine::Digest digest{};
  measure(state, kCount, size_of(state), [&] {
    for (const Bytes& message : messages) {
      gcry_md_hash_buffer(GCRY_MD_SM3, digest.data(), message.data(), message.size());
    }
  });
  require(digest == shared_engine().digest(messages.back()), "libgcrypt's SM3 disagrees.");
}
BENCHMARK(digest<1>)->Name("peer/libgcrypt/sm3/single")->Arg(64)->Arg(8192);
BENCHMARK(digest<kBatchSize>)->Name("peer/libgcrypt/sm3/batch")->Apply(batch_sizes);

/// One handle serves all messages. A batch sets each one's key; a single message's is set once,
/// outside the timing, although the engine expands it on every call.
template <size_t kCount>
void seal(benchmark::State& state) {
  start_libgcrypt();
  GcmWork work(kCount, size_of(state));
  gcry_cipher_hd_t cipher = nullptr;
  require(gcry_cipher_open(&cipher, GCRY_CIPHER_SM4, GCRY_CIPHER_MODE_GCM, 0) == 0,
          "libgcrypt has no SM4-GCM.");
  gcry_cipher_setkey(cipher, work.keys[0].expose().data(), engine::Sm4Key::kSize);
  work.measure_sealing(state, [&] {
    for (const engine::GcmJob& job : work.jobs) {
      const size_t size = job.input.size();
      if (kCount > 1) gcry_cipher_setkey(cipher, job.key->expose().data(), engine::Sm4Key::kSize);
      gcry_cipher_setiv(cipher, job.nonce.data(), job.nonce.size());
      gcry_cipher_encrypt(cipher, job.output.data(), size, job.input.data(), size);
      gcry_cipher_gettag(cipher, job.output.data() + size, engine::kGcmTagSize);
    }
  });
  gcry_cipher_close(cipher);
}
BENCHMARK(seal<1>)->Name("peer/libgcrypt/sm4gcm/single")->Arg(256)->Arg(16384);
BENCHMARK(seal<kBatchSize>)->Name("peer/libgcrypt/sm4gcm/batch")->Apply(batch_sizes);

}  // namespace
}  // namespace smgate::bench
