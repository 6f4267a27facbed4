#pragma once

// The keys of each column family. They are the stored format: see docs/storage.md.

#include "base/byte_io.h"
#include "gateway/store/mail_store.h"
#include "gateway/store/record_store.h"

namespace smgate::gateway::rocks {

inline constexpr uint32_t kFormatVersion = 1;

namespace key {

// In "default".
inline constexpr std::string_view kFormat = "format";
inline constexpr std::string_view kEpoch = "epoch";
inline constexpr std::string_view kPurgeFloor = "purge-floor";
inline constexpr std::string_view kNewestSendTime = "newest-send-time";
inline constexpr std::string_view kReindex = "reindex";
inline constexpr uint8_t kHeadPrefix = 'H';
inline constexpr uint8_t kRecordPrefix = 'R';

inline Bytes head(TenantId tenant) {
  return ByteWriter().u8(kHeadPrefix).u64(number_of(tenant)).take();
}

inline Bytes version(TenantId tenant) { return ByteWriter().u8('V').u64(number_of(tenant)).take(); }

inline Bytes records(TenantId tenant) {
  return ByteWriter().u8(kRecordPrefix).u64(number_of(tenant)).take();
}

inline Bytes records(TenantId tenant, RecordKind kind) {
  return ByteWriter().raw(records(tenant)).u8(static_cast<uint8_t>(kind)).take();
}

inline Bytes record(TenantId tenant, RecordKind kind, uint64_t id) {
  return ByteWriter().raw(records(tenant, kind)).u64(id).take();
}

// In "log". A bundle is known by the sequence of its first delivery.
inline Bytes bundle(TenantId tenant, Sequence first) {
  return ByteWriter(16).u64(number_of(tenant)).u64(first).take();
}

// In "index". A bundle's manifest sorts before its progress.
enum class Facet : uint8_t { kManifest = 0, kProgress = 1 };

inline Bytes index(TenantId tenant, Sequence first, Facet facet) {
  return ByteWriter(17).u64(number_of(tenant)).u64(first).u8(static_cast<uint8_t>(facet)).take();
}

// In "ids".
inline Bytes id(TenantId tenant, const LetterId& id) {
  return ByteWriter(24).u64(number_of(tenant)).raw(id).take();
}

// In "blobs". A blob's facts sort before the rest of it.
enum class BlobFacet : uint8_t { kFacts = 0, kReaders = 1, kHold = 2, kEnd = 255 };

inline Bytes blob(TenantId tenant, const BlobId& id, BlobFacet facet, uint64_t number = 0) {
  ByteWriter writer(33);
  return writer.u64(number_of(tenant)).raw(id).u8(static_cast<uint8_t>(facet)).u64(number).take();
}

}  // namespace key

inline Bytes encode_number(uint64_t number) { return ByteWriter().u64(number).take(); }

inline uint64_t encode_time(Time time) { return static_cast<uint64_t>(to_unix_ms(time)); }
inline Time decode_time(uint64_t number) { return from_unix_ms(static_cast<int64_t>(number)); }

}  // namespace smgate::gateway::rocks
