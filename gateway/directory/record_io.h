#pragma once

#include "base/reasons.h"
#include "gateway/directory/records.pb.h"
#include "gateway/store/vault.h"

namespace smgate::gateway {

inline constexpr uint64_t kIdentityRecord = 1;
inline constexpr uint64_t kTlsRootRecord = 2;

inline Error unreadable_record() {
  return reason::kDamaged("A record in the store is malformed; restore the store from a backup.");
}

template <class Record>
Result<Record> parse_record(ByteView bytes) {
  Record record;
  if (!record.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return unreadable_record();
  }
  return record;
}

/// Takes a secret out of a parsed record, and wipes it there.
template <class Secret>
std::optional<Secret> take_secret(Bytes& field) {
  std::optional<Secret> secret = Secret::from(field);
  wipe(field);
  return secret;
}

/// One of the deployment's own records. At first start there is none, and `make` supplies it.
/// Gateways that start at once all get the one that was stored first.
template <class Record>
Result<Record> load_or_create(Vault& vault, uint64_t id,
                              const std::function<Result<Record>()>& make) {
  return vault.change([&]() -> Result<Record> {
    std::optional<Record> found;
    SMGATE_TRY(vault.load(RecordKind::kIdentity, [&](uint64_t other, ByteView bytes) -> Status {
      if (other != id) return {};
      SMGATE_ASSIGN(found, parse_record<Record>(bytes));
      return {};
    }));
    if (found) return *std::move(found);
    SMGATE_ASSIGN(Record record, make());
    SMGATE_TRY(vault.write({RecordKind::kIdentity, id, record.SerializeAsString()}));
    return record;
  });
}

}  // namespace smgate::gateway
