#include "gateway/store/kvrocks/kvrocks_records.h"

#include "gateway/store/kvrocks/reading.h"

namespace smgate::gateway::kvrocks {
namespace {

constexpr size_t kRecordsAtOnce = 1024;
/// So often may other gateways' writes overtake a search for changes.
constexpr int kMostOvertaken = 64;

/// A stored record starts with the version that wrote it.
ByteView value_of(const Reply& stored) {
  ByteReader reader(stored.text);
  reader.u64();
  return reader.rest();
}

uint64_t version_in(const Reply& state) { return TenantState::decode(state.text).mark.version; }

}  // namespace

Result<uint64_t> KvrocksRecords::version(TenantId tenant) const {
  SMGATE_ASSIGN(Group* const group, groups_.of(tenant));
  Reading reading(*group);
  SMGATE_ASSIGN(const Reply state, reading.ask(TenantState::query(tenant)));
  SMGATE_TRY(reading.confirm());
  groups_.note_state(tenant, TenantState::decode(state.text));
  return version_in(state);
}

Status KvrocksRecords::write(TenantId tenant, uint64_t expected_version,
                             const std::vector<RecordChange>& changes) {
  ByteWriter writer;
  writer.u64(expected_version).u8(has_journal(tenant) ? 1 : 0);
  writer.u32(static_cast<uint32_t>(changes.size()));
  for (const auto& [kind, id, value] : changes) {
    writer.raw(key::record(kind, id))
        .u8(value ? 1 : 0)
        .field(value ? ByteView(*value) : ByteView());
  }
  SMGATE_TRY(groups_.run({"write_records", tenant, {writer.take()}, changes.size()}));
  return {};
}

Status KvrocksRecords::scan_range(TenantId tenant, RecordKind kind, uint64_t first_id, size_t count,
                                  const Visitor& visit) const {
  SMGATE_ASSIGN(Group* const group, groups_.of(tenant));
  Reading reading(*group);
  const Bytes to = "[" + key::record(kind, UINT64_MAX);
  for (Bytes from = "[" + key::record(kind, first_id); count > 0;) {
    const size_t limit = std::min(count, kRecordsAtOnce);
    SMGATE_ASSIGN(const Reply page,
                  reading.ask(range(key::of(tenant, "records"), from, to, limit)));
    SMGATE_TRY(reading.confirm());
    for (size_t i = 0; i < page.items.size(); i += 2) {
      ByteReader name(page[i].text);
      name.u8();
      SMGATE_TRY(visit(name.u64(), value_of(page[i + 1])));
      from = "(" + page[i].text;
    }
    count = page.items.size() < 2 * limit ? 0 : count - limit;
  }
  return {};
}

// It follows the journal until it reaches the end with no write in between. A record that changes
// after it was fetched has a later entry, and is fetched again.
Result<RecordDelta> KvrocksRecords::changes_since(TenantId tenant, uint64_t version) const {
  SMGATE_ASSIGN(Group* const group, groups_.of(tenant));
  Reading reading(*group);
  SMGATE_ASSIGN(Reply state, reading.ask(TenantState::query(tenant)));
  if (version_in(state) == version) return RecordDelta{version, {}};

  std::map<Bytes, RecordChange> changes;
  Bytes from = "[" + u64(version + 1);
  for (int overtaken = 0; overtaken < kMostOvertaken;) {
    SMGATE_ASSIGN(const Reply journal,
                  reading.ask(range(key::of(tenant, "journal"), from, "+", kRecordsAtOnce)));
    // HMGET needs a field, even if the journal has none to ask for.
    std::vector<Command> commands{{"HMGET", key::of(tenant, "records"), ""},
                                  TenantState::query(tenant)};
    for (size_t i = 0; i < journal.items.size(); i += 2) {
      commands[0].push_back(value_of(journal[i]).copy());
      from = "(" + journal[i].text;
    }
    SMGATE_ASSIGN(std::vector<Reply> replies, reading.ask_all(std::move(commands)));
    for (size_t i = 0; i < journal.items.size(); i += 2) {
      const Reply& stored = replies[0][1 + i / 2];
      ByteReader name(value_of(journal[i]));
      RecordChange change{RecordKind{name.u8()}, name.u64()};
      if (!stored.is_nil()) change.value = value_of(stored).copy();
      changes[value_of(journal[i]).copy()] = std::move(change);
    }

    const uint64_t before = version_in(std::exchange(state, std::move(replies[1])));
    if (journal.items.size() == 2 * kRecordsAtOnce) continue;
    if (has_journal(tenant) && before != version_in(state)) {
      ++overtaken;
      continue;
    }
    SMGATE_TRY(reading.confirm());
    RecordDelta delta{version_in(state), {}};
    for (auto& [name, change] : changes) delta.changes.push_back(std::move(change));
    return delta;
  }
  return reason::kDirectoryChanged("The directory is changing too fast to be read; retry.");
}

}  // namespace smgate::gateway::kvrocks
