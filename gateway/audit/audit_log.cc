#include "gateway/audit/audit_log.h"

#include <map>

#include "base/byte_io.h"
#include "base/encoding.h"

namespace smgate::gateway {
namespace {

constexpr uint64_t kAuditHeadRecord = 1;
constexpr int kMostAuditAttempts = 256;
constexpr std::chrono::minutes kLongestIntent{1};

bool parse_entry(ByteView bytes, v1::AuditEntry& entry) {
  return entry.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace

/// The head, and the entries that are to be written with it.
struct AuditLog::Draft {
  v1::AuditAnchor last;
  uint64_t epoch = 0;
  std::map<uint64_t, v1::AuditEntry> intents;
  std::vector<RecordChange> changes;

  Bytes encode() const {
    ByteWriter writer;
    writer.u64(last.sequence()).field(last.mac()).u64(epoch);
    for (const auto& [id, entry] : intents) writer.u64(id).field(entry.SerializeAsString());
    return writer.take();
  }

  bool decode(ByteView bytes) {
    ByteReader reader(bytes);
    last.set_sequence(reader.u64());
    last.set_mac(reader.field().copy());
    epoch = reader.u64();
    while (!reader.empty()) {
      v1::AuditEntry& entry = intents[reader.u64()];
      if (!parse_entry(reader.field(), entry)) return false;
    }
    return reader.finished();
  }
};

AuditLog::AuditLog(const engine::Engine& engine, Store& store, const DataKey& key,
                   Counters& counters, Clock clock)
    : engine_(engine),
      store_(store),
      counters_(counters),
      now_(std::move(clock)),
      key_(derive_key(engine, key, "audit")),
      vault_(engine, store.records(), kAuditLog, key) {}

void AuditLog::recover() {
  // After a failure, which has been counted, the next write does this.
  static_cast<void>(change([this](Draft& draft) { enter_intents_before(draft, Time::max()); }));
}

Status AuditLog::append(v1::AuditEntry entry) {
  return change([&](Draft& draft) { link(draft, entry); });
}

Status AuditLog::record(v1::AuditEntry entry,
                        const std::function<Status(v1::AuditEntry&)>& action) {
  const uint64_t id = random_id();
  entry.set_time_ms(to_unix_ms(now_()));
  if (const Status begun = change([&](Draft& draft) { draft.intents[id] = entry; }); !begun) {
    return reason::kStoreFailed("Nothing was done, since the audit log cannot be written. " +
                                begun.error().message);
  }
  Status done = action(entry);
  if (entry.outcome().empty()) entry.set_outcome(done ? kOutcomeOk : done.error().reason);
  // If this fails the intent stays, and the caller must still learn what happened.
  static_cast<void>(change([&](Draft& draft) {
    draft.intents.erase(id);
    link(draft, entry);
  }));
  return done;
}

Result<v1::AuditAnchor> AuditLog::head() {
  static_cast<void>(change([](Draft& /*draft*/) {}));  // A log that takes no writes can be read.
  const std::scoped_lock lock(mutex_);
  SMGATE_ASSIGN(const Draft draft, read_head());
  return draft.last;
}

Result<std::vector<v1::AuditEntry>> AuditLog::read(uint64_t first, size_t count) const {
  std::vector<v1::AuditEntry> entries(count);
  const auto take = [&](uint64_t id, ByteView bytes) {
    if (id - first < count && !parse_entry(bytes, entries[id - first])) entries[id - first].Clear();
    return Status();
  };
  const Status loaded = vault_.load(RecordKind::kAuditEntry, take, first, count);
  if (!loaded && !loaded.error().is(reason::kDamaged)) return loaded.error();
  for (size_t i = 0; i < count; ++i) {
    // Damage ends a load, so those behind it are fetched singly.
    if (!loaded && entries[i].mac().empty()) {
      const Status one = vault_.load(RecordKind::kAuditEntry, take, first + i, 1);
      if (!one && !one.error().is(reason::kDamaged)) return one.error();
    }
    if (!entries[i].mac().empty()) continue;
    entries[i].set_sequence(first + i);
    entries[i].set_outcome(std::string(reason::kDamaged.name));
  }
  return entries;
}

std::string AuditLog::mac_of(std::string_view previous_mac, const v1::AuditEntry& entry) const {
  ByteWriter writer;
  writer.field(previous_mac).u64(entry.sequence()).u64(static_cast<uint64_t>(entry.time_ms()));
  writer.u32(static_cast<uint32_t>(entry.actor_kind())).field(entry.actor()).field(entry.source());
  writer.field(entry.action()).field(entry.tenant()).field(entry.detail()).field(entry.outcome());
  return to_hex(engine_.mac(key_.expose(), writer.u64(entry.count()).view()).expose());
}

Status AuditLog::change(const std::function<void(Draft&)>& edit) {
  const auto attempt = [&]() -> Status {
    SMGATE_ASSIGN(Draft draft, read_head());
    const Bytes before = draft.encode();
    enter_intents_before(draft, now_() - kLongestIntent);
    if (const uint64_t epoch = store_.mail().epoch(); std::exchange(draft.epoch, epoch) != epoch) {
      v1::AuditEntry restored;
      restored.set_actor_kind(v1::ACTOR_KIND_GATEWAY);
      restored.set_action("StoreRestored");
      restored.set_outcome(kOutcomeOk);
      link(draft, std::move(restored));
    }
    edit(draft);
    Bytes after = draft.encode();
    if (after == before) return {};
    draft.changes.push_back({RecordKind::kAuditHead, kAuditHeadRecord, std::move(after)});
    SMGATE_TRY(vault_.write_all(std::move(draft.changes)));
    written_ = draft.last;
    return {};
  };
  const std::scoped_lock lock(mutex_);
  for (int attempts = 1;; ++attempts) {
    Status status = attempt();
    if (status) return status;
    if (status.error().is(reason::kDirectoryChanged) && attempts < kMostAuditAttempts) continue;
    counters_.fault("audit_failed", "The audit log cannot be written. " + status.error().message);
    return status;
  }
}

Result<AuditLog::Draft> AuditLog::read_head() {
  SMGATE_TRY(vault_.open());
  Draft draft;
  bool found = false;
  const Status loaded = vault_.load(RecordKind::kAuditHead, [&](uint64_t /*id*/, ByteView bytes) {
    found = draft.decode(bytes);
    return Status();
  });
  if (!loaded && !loaded.error().is(reason::kDamaged)) return loaded.error();
  if (!found) {
    draft = Draft{.epoch = store_.mail().epoch()};
    if (vault_.version() != 0) {
      // Entries may have gone with it. The log goes on after a gap, which every check will show.
      draft.last.set_sequence(1);
      SMGATE_TRY(store_.records().scan(kAuditLog, RecordKind::kAuditEntry,
                                       [&](uint64_t id, ByteView /*sealed*/) {
                                         draft.last.set_sequence(id + 1);
                                         return Status();
                                       }));
    }
  }
  // Likewise if it has been put back while this gateway ran.
  if (draft.last.sequence() < written_.sequence()) draft.last = written_;
  return draft;
}

void AuditLog::link(Draft& draft, v1::AuditEntry entry) const {
  entry.set_sequence(draft.last.sequence() + 1);
  if (entry.time_ms() == 0) entry.set_time_ms(to_unix_ms(now_()));
  if (entry.count() == 0) entry.set_count(1);
  entry.set_mac(mac_of(draft.last.mac(), entry));
  draft.last.set_sequence(entry.sequence());
  draft.last.set_mac(entry.mac());
  draft.changes.push_back({RecordKind::kAuditEntry, entry.sequence(), entry.SerializeAsString()});
}

void AuditLog::enter_intents_before(Draft& draft, Time time) const {
  for (auto at = draft.intents.begin(); at != draft.intents.end();) {
    if (from_unix_ms(at->second.time_ms()) >= time) {
      ++at;
      continue;
    }
    at->second.set_outcome("STARTED");
    link(draft, std::move(at->second));
    at = draft.intents.erase(at);
  }
}

}  // namespace smgate::gateway
