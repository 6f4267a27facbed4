#include "gateway/keys/wrapped_key.h"

#include "base/byte_io.h"
#include "gateway/directory/record_io.h"

namespace smgate::gateway {

Result<WrappedKey> WrappedKey::parse(ByteView stored) {
  SMGATE_ASSIGN(const auto record, parse_record<records::WrappedKey>(stored));
  if (record.wrapped().empty()) return unreadable_record();
  WrappedKey parsed;
  parsed.master_key_name_ = record.master_key_name();
  parsed.wrapped_ = record.wrapped();
  parsed.generation_ = record.generation();
  parsed.deployment_ = record.deployment();
  parsed.proof_ = record.proof();
  return parsed;
}

Bytes WrappedKey::stored() const {
  records::WrappedKey record;
  record.set_master_key_name(master_key_name_);
  record.set_wrapped(wrapped_);
  record.set_generation(generation_);
  record.set_deployment(deployment_);
  record.set_proof(proof_);
  return record.SerializeAsString();
}

Result<WrappedKey> WrappedKey::load(const RecordStore& records) {
  Bytes stored;
  SMGATE_TRY(records.scan(kDeployment, RecordKind::kWrappedKey, [&](uint64_t id, ByteView value) {
    if (id == kRecordId) stored = value.copy();
    return Status();
  }));
  if (!stored.empty()) return parse(stored);
  return reason::kDamaged("The store has no wrapped key; restore it from a backup.");
}

Result<WrappedKey> WrappedKey::create(const engine::Engine& engine, RecordStore& records,
                                      const MasterKey& master) {
  WrappedKey blank;
  blank.deployment_ = random_bytes(16);
  SMGATE_ASSIGN(WrappedKey first, blank.rewrap(engine, DataKey::random(), master));
  const Status written = records.write(kDeployment, 0, {first.record()});
  if (written) return first;
  if (written.error().is(reason::kDirectoryChanged)) return load(records);
  return written.error();
}

Result<DataKey> WrappedKey::unwrap(const MasterKey& master) const {
  Result<DataKey> key = master.unwrap(wrapped_);
  if (key) return key;
  const std::string refusal = "The master key " + master.name() + " does not open this store";
  if (master.name() == master_key_name_) {
    return reason::kWrongMasterKey(refusal + ", though it has the right name. " +
                                   key.error().message);
  }
  return reason::kWrongMasterKey(refusal + ", which needs the key " + master_key_name_ +
                                 ". `smgate master-key show` names the key in a file.");
}

Result<WrappedKey> WrappedKey::rewrap(const engine::Engine& engine, const DataKey& key,
                                      const MasterKey& master) const {
  WrappedKey next = *this;
  next.master_key_name_ = master.name();
  SMGATE_ASSIGN(next.wrapped_, master.wrap(key));
  ++next.generation_;
  next.proof_ = next.proof_by(engine, key).expose().copy();
  // A token that may encrypt but not decrypt would otherwise lose everything.
  SMGATE_ASSIGN(const DataKey back, master.unwrap(next.wrapped_));
  if (equal_in_constant_time(back.expose(), key.expose())) return next;
  return reason::kWrongMasterKey("The master key " + master.name() +
                                 " does not give back what it has wrapped.");
}

bool WrappedKey::follows(const engine::Engine& engine, const DataKey& key,
                         const WrappedKey& previous) const {
  return generation_ == previous.generation_ + 1 &&
         equal_in_constant_time(proof_, proof_by(engine, key).expose());
}

engine::Mac WrappedKey::proof_by(const engine::Engine& engine, const DataKey& key) const {
  ByteWriter rest;
  rest.field(master_key_name_).field(wrapped_).u64(generation_).field(deployment_);
  return derive_key(engine, key, "smgate/master/proof", rest.view());
}

}  // namespace smgate::gateway
