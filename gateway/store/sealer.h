#pragma once

#include <atomic>
#include <span>
#include <string_view>

#include "engine/engine.h"
#include "gateway/store/ids.h"

namespace smgate::gateway {

/// The deployment's key, a tenant's data key, or a master key that is kept in a file.
using DataKey = Secret<32, struct DataKeyTag>;

/// A key for one purpose, so that no two purposes share one.
engine::Mac derive_key(const engine::Engine& engine, const DataKey& key, std::string_view purpose,
                       ByteView context = {});

/// Encrypts one tenant's data before it is stored. Thread-safe.
///
/// A sealed value is salt (16) || counter (8) || SM4-GCM. Each Sealer draws a fresh salt, derives
/// its own subkey from it and counts nonces in memory, so no restart, restore or second gateway can
/// repeat a nonce under a key.
class Sealer {
 public:
  struct Job {
    const Sealer* sealer = nullptr;
    ByteView place{};  ///< The value's key in the store. It opens nowhere else.
    ByteView input{};
    Bytes output{};
    bool ok = false;
  };

  Sealer(const engine::Engine& engine, TenantId tenant, const DataKey& key);

  /// The jobs of a batch may belong to different tenants.
  static void seal(const engine::Engine& engine, std::span<Job> jobs);
  static void open(const engine::Engine& engine, std::span<Job> jobs);

  /// Whether this very Sealer made the value, going by its salt.
  bool has_sealed(ByteView sealed) const {
    return sealed.chars().starts_with(ByteView(salt_).chars());
  }

 private:
  using Salt = FixedBytes<16, struct SealerSaltTag>;

  engine::Sm4Key subkey(const engine::Engine& engine, const Salt& salt) const;

  TenantId tenant_;
  DataKey key_;
  Salt salt_;
  engine::Sm4Key own_subkey_;
  mutable std::atomic<uint64_t> next_nonce_ = 0;
};

}  // namespace smgate::gateway
