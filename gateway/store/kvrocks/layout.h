#pragma once

// The keys and values in Kvrocks. They are the stored format: see docs/kvrocks.md. The script in
// lua/ writes them all, and the gateway reads them directly.

#include <algorithm>

#include "base/byte_io.h"
#include "base/encoding.h"
#include "base/reasons.h"
#include "gateway/store/blob_store.h"
#include "gateway/store/kvrocks/connection.h"
#include "gateway/store/record_store.h"

namespace smgate::gateway::kvrocks {

inline constexpr uint64_t kFormatVersion = 1;
inline constexpr uint64_t kPageSize = 64;
/// Lua counts exactly only so far.
inline constexpr uint64_t kNever = uint64_t{1} << 53;

/// The files of lua/, joined.
std::string_view round_script();

inline Bytes u64(uint64_t number) { return ByteWriter(8).u64(number).take(); }
inline uint64_t number_in(ByteView bytes) { return ByteReader(bytes).u64(); }

inline uint64_t encode_time(Time time) {
  return static_cast<uint64_t>(std::clamp<int64_t>(to_unix_ms(time), 0, kNever - 1));
}
inline Time decode_time(uint64_t number) { return from_unix_ms(static_cast<int64_t>(number)); }

/// Random ids are odd. The others are the deployment's own, and live in the first group.
inline bool is_reserved(TenantId tenant) { return number_of(tenant) % 2 == 0; }
/// Nobody follows the audit log, which has too many records to list twice.
inline bool has_journal(TenantId tenant) { return tenant != kAuditLog; }

namespace key {

inline constexpr const char* kGroup = "smgate:group";
inline constexpr const char* kTenants = "smgate:tenants";
inline constexpr const char* kPlacement = "smgate:placement";
inline constexpr const char* kMigration = "smgate:migration";
inline constexpr const char* kNudge = "smgate:nudge";
inline constexpr const char* kChannel = "smgate:broadcasts";

inline Bytes of(TenantId tenant, std::string_view name) {
  return "smgate:" + to_hex(u64(number_of(tenant))) + ":" + Bytes(name);
}

inline Bytes record(RecordKind kind, uint64_t id) {
  return ByteWriter(9).u8(static_cast<uint8_t>(kind)).u64(id).take();
}

}  // namespace key

/// Asks for a hash's fields and values in turn, in order. A bound is "-", "+", or a field after
/// "[" to include it or "(" to leave it out.
inline Command range(Bytes hash, Bytes low, Bytes high, size_t limit) {
  return {"HRANGEBYLEX", std::move(hash),      std::move(low), std::move(high), "LIMIT",
          "0",           std::to_string(limit)};
}

inline Error damaged(const std::string& what) {
  return reason::kDamaged("Kvrocks holds a damaged " + what + "; restore it from a backup.");
}

/// A round's place in a group's history: the connection that wrote it, and a count of all rounds.
struct Position {
  uint64_t session = 0;
  uint64_t tick = 0;

  Bytes encode() const { return ByteWriter(16).u64(session).u64(tick).take(); }
  static Position decode(ByteView bytes) {
    ByteReader reader(bytes);
    return {reader.u64(), reader.u64()};
  }
};

/// The start of a tenant's state. A tenant that has none reads as zeros.
struct TenantState {
  Mark mark;
  uint64_t mail_bytes = 0;

  static Command query(TenantId tenant) { return {"HGET", key::kTenants, u64(number_of(tenant))}; }
  static TenantState decode(ByteView bytes) {
    ByteReader reader(bytes);
    return {{reader.u64(), reader.u64(), reader.u64(), reader.u8() != 0}, reader.u64()};
  }
};

}  // namespace smgate::gateway::kvrocks
