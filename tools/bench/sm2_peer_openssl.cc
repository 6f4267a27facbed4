// OpenSSL's SM2, with the key and its contexts set up before the clock starts.

#include <openssl/evp.h>

#include "tools/bench/openssl.h"
#include "tools/bench/sm2_work.h"

namespace smgate::bench {
namespace {

Owned<EVP_PKEY> new_key() {
  Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "SM2"), EVP_PKEY_free);
  require(key != nullptr, "This OpenSSL has no SM2.");
  return key;
}

/// A key, and a message that it has encrypted and signed.
class Peer {
 public:
  Peer() {
    succeed(EVP_PKEY_encrypt_init(encryptor_.get()));
    succeed(EVP_PKEY_decrypt_init(decryptor_.get()));
    const std::string_view id = engine::kDefaultUserId;
    succeed(EVP_PKEY_CTX_set1_id(signer_.get(), id.data(), static_cast<int>(id.size())));
    EVP_MD_CTX_set_pkey_ctx(digest_.get(), signer_.get());
    encrypt();
    sign();
  }

  void encrypt() {
    ciphertext_size_ = ciphertext_.size();
    succeed(EVP_PKEY_encrypt(encryptor_.get(), ciphertext_.data(), &ciphertext_size_,
                             message_.data(), kSm2PlaintextSize));
  }

  void decrypt() {
    Buffer plaintext;
    size_t size = plaintext.size();
    succeed(EVP_PKEY_decrypt(decryptor_.get(), plaintext.data(), &size, ciphertext_.data(),
                             ciphertext_size_));
  }

  void sign() {
    signature_size_ = signature_.size();
    succeed(EVP_DigestSignInit(digest_.get(), nullptr, EVP_sm3(), nullptr, key_.get()));
    succeed(EVP_DigestSign(digest_.get(), signature_.data(), &signature_size_, message_.data(),
                           kSm2MessageSize));
  }

  void verify() {
    succeed(EVP_DigestVerifyInit(digest_.get(), nullptr, EVP_sm3(), nullptr, key_.get()));
    succeed(EVP_DigestVerify(digest_.get(), signature_.data(), signature_size_, message_.data(),
                             kSm2MessageSize));
  }

 private:
  using Buffer = std::array<uint8_t, 256>;

  Owned<EVP_PKEY_CTX> new_context() const {
    return {EVP_PKEY_CTX_new(key_.get(), nullptr), EVP_PKEY_CTX_free};
  }

  Owned<EVP_PKEY> key_ = new_key();
  Owned<EVP_PKEY_CTX> encryptor_ = new_context();
  Owned<EVP_PKEY_CTX> decryptor_ = new_context();
  Owned<EVP_PKEY_CTX> signer_ = new_context();
  Owned<EVP_MD_CTX> digest_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
  Buffer message_{};
  Buffer ciphertext_{};
  size_t ciphertext_size_ = 0;
  Buffer signature_{};
  size_t signature_size_ = 0;
};

void generate_key(benchmark::State& state) { measure(state, 1, 0, new_key); }
BENCHMARK(generate_key)->Name("peer/openssl/sm2/keygen/single");

template <void (Peer::*kOperation)()>
void single(benchmark::State& state) {
  Peer peer;
  measure(state, 1, 0, [&] { (peer.*kOperation)(); });
}
BENCHMARK(single<&Peer::encrypt>)->Name("peer/openssl/sm2/encrypt/single");
BENCHMARK(single<&Peer::decrypt>)->Name("peer/openssl/sm2/decrypt/single");
BENCHMARK(single<&Peer::sign>)->Name("peer/openssl/sm2/sign/single");
BENCHMARK(single<&Peer::verify>)->Name("peer/openssl/sm2/verify/single");

}  // namespace
}  // namespace smgate::bench
