#pragma once

#include <span>
#include <string_view>

#include "engine/cpu/hash_kernels.h"
#include "engine/cpu/sm2/curve.h"
#include "engine/jobs.h"

namespace smgate::engine::cpu {

/// The SM2 operations of `Engine`, on the fastest kernels that `features` allow. Thread-safe.
class Sm2 {
 public:
  Sm2(Features features, const HashKernels& hash, size_t key_table_bytes)
      : curve_(features, key_table_bytes), hash_(hash) {}

  std::string_view name() const { return curve_.name(); }
  sm2::KeyTables& key_tables() const { return curve_.key_tables(); }
  size_t lanes() const { return curve_.lanes(); }

  bool is_on_curve(const PublicKey& key) const { return curve_.decode(key.data()).has_value(); }

  void generate_keys(std::span<KeyPair> keys) const;
  void derive_public_keys(std::span<PublicKeyJob> jobs) const;
  void encrypt(std::span<EncryptJob> jobs) const;
  void decrypt(std::span<DecryptJob> jobs) const;
  void sign(std::span<SignJob> jobs) const;
  void verify(std::span<VerifyJob> jobs) const;

 private:
  sm2::Curve curve_;
  const HashKernels& hash_;
};

}  // namespace smgate::engine::cpu
