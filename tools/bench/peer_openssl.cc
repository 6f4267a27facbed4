// OpenSSL's SM3, and the international algorithms that SM3 and SM4 are often compared with.

#include <openssl/evp.h>

#include "base/random.h"
#include "tools/bench/openssl.h"

namespace smgate::bench {
namespace {

void digest(benchmark::State& state, const char* name) {
  const Bytes message = random_bytes(size_of(state));
  const Owned<EVP_MD> algorithm(EVP_MD_fetch(nullptr, name, nullptr), EVP_MD_free);
  const Owned<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  engine::Digest digest{};
  measure(state, 1, message.size(), [&] {
    succeed(EVP_DigestInit_ex(context.get(), algorithm.get(), nullptr));
    succeed(EVP_DigestUpdate(context.get(), message.data(), message.size()));
    succeed(EVP_DigestFinal_ex(context.get(), digest.data(), nullptr));
  });
}
BENCHMARK_CAPTURE(digest, sm3, "SM3")->Name("peer/openssl/sm3/single")->Arg(8192);
BENCHMARK_CAPTURE(digest, sha256, "SHA256")->Name("peer/openssl/sha256")->Apply(single_sizes);

/// Sets the key for each message, as the engine does.
void aes_gcm(benchmark::State& state, bool time_sealing) {
  const Bytes key = random_bytes(32);
  const Bytes nonce = random_bytes(engine::kGcmNonceSize);
  Bytes plaintext = random_bytes(size_of(state));
  Bytes ciphertext = plaintext;
  std::array<uint8_t, engine::kGcmTagSize> tag{};
  const Owned<EVP_CIPHER_CTX> owned(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* context = owned.get();
  succeed(EVP_CipherInit_ex(context, EVP_aes_256_gcm(), nullptr, nullptr, nullptr, 1));

  const auto run = [&](bool sealing) {
    const ByteView input = sealing ? plaintext : ciphertext;
    uint8_t* output = writable(sealing ? ciphertext : plaintext).data();
    int size = static_cast<int>(input.size());
    succeed(EVP_CipherInit_ex(context, nullptr, nullptr, ByteView(key).data(),
                              ByteView(nonce).data(), sealing ? 1 : 0));
    succeed(EVP_CipherUpdate(context, output, &size, input.data(), size));
    if (!sealing)
      succeed(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, tag.size(), tag.data()));
    succeed(EVP_CipherFinal_ex(context, output + size, &size));
    if (sealing)
      succeed(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, tag.size(), tag.data()));
  };
  run(true);
  measure(state, 1, plaintext.size(), [&] { run(time_sealing); });
}
BENCHMARK_CAPTURE(aes_gcm, seal, true)->Name("peer/openssl/aes256gcm/seal")->Apply(single_sizes);
BENCHMARK_CAPTURE(aes_gcm, open, false)->Name("peer/openssl/aes256gcm/open")->Apply(single_sizes);

}  // namespace
}  // namespace smgate::bench
