#pragma once

#include "gateway/keys/master_key.h"
#include "gateway/store/record_store.h"

namespace smgate::gateway {

/// The deployment's key under a master key. That key is random and never changes, and this is the
/// only record that depends on the master key, so replacing that takes one write.
class WrappedKey {
 public:
  static constexpr uint64_t kRecordId = 1;

  static Result<WrappedKey> parse(ByteView stored);
  /// Fails with DAMAGED if there is none.
  static Result<WrappedKey> load(const RecordStore& records);
  /// Gives a store that has no records a random key. If another gateway is first, gives that one's.
  static Result<WrappedKey> create(const engine::Engine& engine, RecordStore& records,
                                   const MasterKey& master);

  /// Fails with WRONG_MASTER_KEY, and names the one that is needed.
  Result<DataKey> unwrap(const MasterKey& master) const;
  /// What is to replace this one. `key` is what this one unwraps to.
  Result<WrappedKey> rewrap(const engine::Engine& engine, const DataKey& key,
                            const MasterKey& master) const;
  /// Whether someone who had `key` made this to replace `previous`.
  bool follows(const engine::Engine& engine, const DataKey& key, const WrappedKey& previous) const;

  const std::string& master_key_name() const { return master_key_name_; }
  /// The same for as long as the deployment lasts, and no secret.
  const Bytes& deployment() const { return deployment_; }
  Bytes stored() const;
  RecordChange record() const { return {RecordKind::kWrappedKey, kRecordId, stored()}; }

  bool operator==(const WrappedKey&) const = default;

 private:
  WrappedKey() = default;
  engine::Mac proof_by(const engine::Engine& engine, const DataKey& key) const;

  std::string master_key_name_;
  Bytes wrapped_;
  uint64_t generation_ = 0;
  Bytes deployment_;
  Bytes proof_;
};

}  // namespace smgate::gateway
