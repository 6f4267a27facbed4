#pragma once

#include <functional>
#include <vector>

#include "engine/engine.h"

namespace smgate::test {

/// A batch for every engine operation that takes a secret. Its lengths, addresses and public keys
/// are fixed, and only `choose_secrets` changes the rest.
class SecretWork {
 public:
  struct Operation {
    const char* name;
    std::function<void()> run;
    /// The first job's output, which depends on its secrets.
    std::function<ByteView()> output;
  };

  SecretWork(engine::Engine engine, size_t batch_size);
  SecretWork(const SecretWork&) = delete;
  SecretWork& operator=(const SecretWork&) = delete;

  /// Draws new keys and messages, and makes ciphertexts of them. Job 1 gets forgeries.
  void choose_secrets();
  void encrypt() { engine_.encrypt(encryptions_); }
  /// Uses the public keys until they have tables.
  void make_keys_frequent();

  void for_each_secret(const std::function<void(ByteView)>& visit) const;
  std::vector<Operation> operations();
  /// Whether every job of every operation ended as it should.
  bool ended_as_expected() const;

 private:
  struct Item {
    engine::KeyPair key;  ///< The public key is not the private key's, since it must not change.
    engine::Sm4Key sm4_key;
    Bytes message;
    Bytes ciphertext;
    Bytes sealed;
    Bytes output;
  };

  engine::Engine engine_;
  std::vector<Item> items_;
  std::vector<engine::KeyPair> generated_;
  std::vector<engine::PublicKeyJob> derivations_;
  std::vector<engine::EncryptJob> encryptions_;
  std::vector<engine::DecryptJob> decryptions_;
  std::vector<engine::SignJob> signings_;
  std::vector<engine::DigestJob> digests_;
  std::vector<engine::MacJob> macs_;
  std::vector<engine::GcmJob> seals_;
  std::vector<engine::GcmJob> openings_;
};

}  // namespace smgate::test
