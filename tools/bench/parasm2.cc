// One long message, end to end: by SM2 directly, or in a digital envelope, where SM2 carries only
// a fresh SM4 key.

#include <openssl/evp.h>

#include "base/random.h"
#include "tools/bench/openssl.h"
#include "tools/bench/sm2_work.h"

namespace smgate::bench {
namespace {

using engine::Outcome;
using engine::Sm4Key;

/// A scheme has `encrypt(plaintext)`, which keeps the ciphertext, and `decrypt(plaintext)`.
class Direct {
 public:
  explicit Direct(size_t size) : ciphertext_(size + engine::kSm2Overhead, '\0') {}

  void encrypt(ByteView plaintext) {
    engine::EncryptJob job{&key_.public_key, plaintext, writable(ciphertext_)};
    uncached_engine().encrypt({&job, 1});
  }

  void decrypt(MutableByteView plaintext) const {
    engine::DecryptJob job{&key_.private_key, ciphertext_, plaintext};
    uncached_engine().decrypt({&job, 1});
    require(job.outcome == Outcome::kOk, "Decryption failed.");
  }

 private:
  engine::KeyPair key_ = uncached_engine().generate_key();
  Bytes ciphertext_;
};

template <class Body>
class Envelope {
 public:
  explicit Envelope(size_t size) : body_(size) {}

  void encrypt(ByteView plaintext) {
    const auto key = Sm4Key::random();
    capsule_.encrypt(key.expose());
    body_.encrypt(key, plaintext);
  }

  void decrypt(MutableByteView plaintext) const {
    Sm4Key key;
    capsule_.decrypt(key.expose_for_writing());
    body_.decrypt(key, plaintext);
  }

 private:
  Direct capsule_{Sm4Key::kSize};
  Body body_;
};

/// Each key encrypts once, so the nonce can be zero.
constexpr std::array<uint8_t, 16> kZeros{};

class GcmBody {
 public:
  explicit GcmBody(size_t size) : sealed_(size + engine::kGcmTagSize, '\0') {}

  void encrypt(const Sm4Key& key, ByteView plaintext) {
    engine::GcmJob job{&key, nonce(), {}, plaintext, writable(sealed_)};
    shared_engine().seal({&job, 1});
  }

  void decrypt(const Sm4Key& key, MutableByteView plaintext) const {
    engine::GcmJob job{&key, nonce(), {}, sealed_, plaintext};
    shared_engine().open({&job, 1});
    require(job.outcome == Outcome::kOk, "Opening failed.");
  }

 private:
  static ByteView nonce() { return {kZeros.data(), engine::kGcmNonceSize}; }

  Bytes sealed_;
};

/// OpenSSL's SM4-CBC and SM3, as in the ParaSM2 paper. The size is a multiple of the block.
class CbcBody {
 public:
  explicit CbcBody(size_t size) : ciphertext_(size, '\0') {}

  void encrypt(const Sm4Key& key, ByteView plaintext) {
    cbc(key, /*encrypting=*/1, plaintext, writable(ciphertext_));
    digest_ = sm3(plaintext);
  }

  void decrypt(const Sm4Key& key, MutableByteView plaintext) const {
    cbc(key, /*encrypting=*/0, ciphertext_, plaintext);
    require(sm3(plaintext) == digest_, "The digest differs.");
  }

 private:
  static void cbc(const Sm4Key& key, int encrypting, ByteView input, MutableByteView output) {
    const Owned<EVP_CIPHER_CTX> context(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
    succeed(EVP_CipherInit(context.get(), EVP_sm4_cbc(), key.expose().data(), kZeros.data(),
                           encrypting));
    succeed(EVP_CIPHER_CTX_set_padding(context.get(), 0));
    int size = static_cast<int>(input.size());
    succeed(EVP_CipherUpdate(context.get(), output.data(), &size, input.data(), size));
  }

  static engine::Digest sm3(ByteView message) {
    engine::Digest digest{};
    succeed(EVP_Digest(message.data(), message.size(), digest.data(), nullptr, EVP_sm3(), nullptr));
    return digest;
  }

  Bytes ciphertext_;
  engine::Digest digest_{};
};

/// OpenSSL's own public-key encryption, with the key that `kNewKey` makes.
template <EVP_PKEY* (*kNewKey)()>
class OpenSslDirect {
 public:
  explicit OpenSslDirect(size_t size) : ciphertext_(size + kRoom), plaintext_(size + kRoom) {
    succeed(EVP_PKEY_encrypt_init(encryptor_.get()));
    succeed(EVP_PKEY_decrypt_init(decryptor_.get()));
  }

  void encrypt(ByteView plaintext) {
    ciphertext_size_ = ciphertext_.size();
    succeed(EVP_PKEY_encrypt(encryptor_.get(), ciphertext_.data(), &ciphertext_size_,
                             plaintext.data(), plaintext.size()));
  }

  /// RSA wants room for a whole modulus, so a short plaintext goes through a buffer.
  void decrypt(MutableByteView plaintext) {
    const MutableByteView room = plaintext.size() < kRoom ? plaintext_ : plaintext;
    size_t size = room.size();
    succeed(EVP_PKEY_decrypt(decryptor_.get(), room.data(), &size, ciphertext_.data(),
                             ciphertext_size_));
    if (room.data() != plaintext.data()) std::ranges::copy(room.first(size), plaintext.begin());
  }

 private:
  static constexpr size_t kRoom = 512;

  static Owned<EVP_PKEY_CTX> new_context() {
    static const Owned<EVP_PKEY> key(kNewKey(), EVP_PKEY_free);
    return {EVP_PKEY_CTX_new(key.get(), nullptr), EVP_PKEY_CTX_free};
  }

  Owned<EVP_PKEY_CTX> encryptor_ = new_context();
  Owned<EVP_PKEY_CTX> decryptor_ = new_context();
  std::vector<uint8_t> ciphertext_;
  size_t ciphertext_size_ = 0;
  std::vector<uint8_t> plaintext_;
};

EVP_PKEY* new_sm2_key() { return EVP_PKEY_Q_keygen(nullptr, nullptr, "SM2"); }
EVP_PKEY* new_rsa_key() { return EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", size_t{3072}); }

template <class Scheme>
void round_trip(benchmark::State& state, bool time_encryption) {
  const Bytes plaintext = random_bytes(size_of(state));
  Bytes decrypted(plaintext.size(), '\0');
  Scheme scheme(plaintext.size());
  if (time_encryption) {
    measure(state, 1, plaintext.size(), [&] { scheme.encrypt(plaintext); });
    scheme.decrypt(writable(decrypted));
  } else {
    scheme.encrypt(plaintext);
    measure(state, 1, plaintext.size(), [&] { scheme.decrypt(writable(decrypted)); });
  }
  require(decrypted == plaintext, "A message did not survive the round trip.");
}

template <class Scheme>
void add_cases(const std::string& name, void (*sizes)(benchmark::internal::Benchmark*)) {
  benchmark::RegisterBenchmark((name + "/encrypt").c_str(), round_trip<Scheme>, true)->Apply(sizes);
  benchmark::RegisterBenchmark((name + "/decrypt").c_str(), round_trip<Scheme>, false)
      ->Apply(sizes);
}

void key_sizes(benchmark::internal::Benchmark* cases) { cases->Arg(8)->Arg(16)->Arg(32); }

void large_sizes(benchmark::internal::Benchmark* cases) {
  cases->RangeMultiplier(4)->Range(64 << 10, 64 << 20)->Unit(benchmark::kMillisecond);
}

[[maybe_unused]] const bool kRegistered = [] {
  add_cases<Direct>("parasm2", key_sizes);
  add_cases<Direct>("parasm2", large_sizes);
  add_cases<Envelope<GcmBody>>("envelope/gcm", large_sizes);
  add_cases<Envelope<CbcBody>>("peer/openssl/envelope/cbc", large_sizes);
  add_cases<OpenSslDirect<new_sm2_key>>("peer/openssl/parasm2",
                                        [](auto* cases) { cases->Arg(16 << 20); });
  add_cases<OpenSslDirect<new_rsa_key>>("peer/openssl/rsa3072", key_sizes);
  return true;
}();

/// The search for primes takes a random time, so this needs a mean of several keys.
void generate_rsa_keys(benchmark::State& state) {
  constexpr size_t kKeys = 10;
  measure(state, kKeys, 0, [] {
    for (size_t i = 0; i < kKeys; ++i) {
      require(Owned<EVP_PKEY>(new_rsa_key(), EVP_PKEY_free) != nullptr, "OpenSSL made no RSA key.");
    }
  });
}
BENCHMARK(generate_rsa_keys)->Name("peer/openssl/rsa3072/keygen");

}  // namespace
}  // namespace smgate::bench
