#pragma once

#include <algorithm>

#include "tools/bench/bench.h"

namespace smgate::bench {

/// An envelope's capsule is this long, and its signature covers a digest.
inline constexpr size_t kSm2PlaintextSize = 64;
inline constexpr size_t kSm2MessageSize = 32;

/// With no key tables, so that a key costs as much every time as it does the first.
inline const engine::Engine& uncached_engine() {
  static const engine::Engine engine =
      *engine::Engine::create({.isa = shared_engine().isa(), .key_table_bytes = 0});
  return engine;
}

template <class Jobs>
void require_all_ok(const Jobs& jobs) {
  require(std::ranges::all_of(jobs,
                              [](const auto& job) { return job.outcome == engine::Outcome::kOk; }),
          "An SM2 job failed.");
}

/// Messages with a key each, already encrypted and signed, and a job for each operation on them.
struct Sm2Work {
  explicit Sm2Work(size_t count)
      : keys(count),
        plaintexts(random_messages(count, kSm2PlaintextSize)),
        ciphertexts(count, Bytes(kSm2PlaintextSize + engine::kSm2Overhead, '\0')),
        decrypted(count, Bytes(kSm2PlaintextSize, '\0')),
        messages(random_messages(count, kSm2MessageSize)),
        encryptions(count),
        decryptions(count),
        signings(count),
        verifications(count) {
    uncached_engine().generate_keys(keys);
    for (size_t i = 0; i < count; ++i) {
      encryptions[i] = {&keys[i].public_key, plaintexts[i], writable(ciphertexts[i])};
      decryptions[i] = {&keys[i].private_key, ciphertexts[i], writable(decrypted[i])};
      signings[i] = {&keys[i], messages[i]};
      verifications[i] = {&keys[i].public_key, messages[i], &signings[i].signature};
    }
    uncached_engine().encrypt(encryptions);
    uncached_engine().sign(signings);
  }

  /// Ends the program unless the ciphertexts decrypt and the signatures verify.
  void check() {
    uncached_engine().decrypt(decryptions);
    require(decrypted == plaintexts, "An SM2 ciphertext does not decrypt.");
    uncached_engine().verify(verifications);
    require_all_ok(verifications);
  }

  std::vector<engine::KeyPair> keys;
  std::vector<Bytes> plaintexts;
  std::vector<Bytes> ciphertexts;
  std::vector<Bytes> decrypted;
  std::vector<Bytes> messages;
  std::vector<engine::EncryptJob> encryptions;
  std::vector<engine::DecryptJob> decryptions;
  std::vector<engine::SignJob> signings;
  std::vector<engine::VerifyJob> verifications;
};

}  // namespace smgate::bench
