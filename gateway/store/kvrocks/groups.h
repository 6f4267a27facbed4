#pragma once

#include <unordered_map>

#include "gateway/store/kvrocks/group.h"

namespace smgate::gateway::kvrocks {

/// All the groups of one store, and which tenant is in which. Thread-safe.
///
/// The first group lists the placements. One never changes, so a gateway asks for it only once,
/// and adding a group moves nobody.
class Groups final : public Peers {
 public:
  /// Connects, checks the settings, and checks that the groups are those of one store. Groups that
  /// are empty are made part of it.
  static Result<std::unique_ptr<Groups>> open(const Config::Kvrocks& config);
  ~Groups() override;

  uint64_t epoch() const { return epoch_; }
  const std::vector<std::unique_ptr<Group>>& all() const { return groups_; }
  Group& first() const { return *groups_.front(); }

  /// Places the tenant if it has no place yet. Blocks then, and only then.
  Result<Group*> of(TenantId tenant) const;
  /// The same without blocking. One tenant's callbacks run in the order of the calls.
  void route(TenantId tenant, Completion<Group*> then, Group* wanted = nullptr) const;

  /// Runs a job in its tenant's group. The first blocks.
  Result<Outcome> run(Job job);
  void submit(Job job, Completion<Outcome> done);

  /// The tenant's state as it was last seen confirmed.
  TenantState last_state(TenantId tenant) const;
  void note_state(TenantId tenant, const TenantState& state);

  Result<std::vector<Mark>> confirm(std::span<const TenantId> tenants) override;
  void broadcast(TenantId tenant, Bytes message) override;
  void listen(Listener listener) override;
  Status place(TenantId tenant, std::string_view group) override;
  Result<std::string> group_of(TenantId tenant) const override;

 private:
  struct Placement {
    Group* group = nullptr;  ///< Null until all that waited for it have been called.
    std::vector<Completion<Group*>> waiting;
  };

  Groups() = default;

  Status identify();
  Status load_placements();
  Result<Group*> named(std::string_view name) const;
  /// The group with the fewest tenants, of those that work. Call it with `mutex_`.
  Group& emptiest() const;
  void settle(TenantId tenant, const Result<Group*>& group) const;

  uint64_t epoch_ = 0;

  mutable std::mutex mutex_;  ///< Guards the next three.
  mutable std::unordered_map<TenantId, Placement> placements_;
  mutable std::unordered_map<const Group*, size_t> tenant_counts_;
  std::unordered_map<TenantId, TenantState> states_;

  std::mutex listener_mutex_;  ///< Held while the listener runs.
  Listener listener_;

  std::vector<std::unique_ptr<Group>> groups_;
};

/// Sets a hash's field unless it is set, and answers with what it holds.
inline Job claim(Bytes hash, Bytes field, Bytes value) {
  return {"claim", kDeployment, {std::move(hash), std::move(field), std::move(value)}};
}

}  // namespace smgate::gateway::kvrocks
