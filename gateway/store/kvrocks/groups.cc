#include "gateway/store/kvrocks/groups.h"

#include <csignal>

#include "base/await.h"
#include "base/file.h"
#include "gateway/store/kvrocks/reading.h"

namespace smgate::gateway::kvrocks {
namespace {

Result<Bytes> read_password(const std::filesystem::path& file) {
  if (file.empty()) return Bytes();
  SMGATE_ASSIGN(Bytes password, read_file(file));
  password.erase(password.find_last_not_of("\r\n") + 1);
  if (password.empty()) return kBadConfig(file.string() + " should hold a password, but is empty.");
  return password;
}

/// Returns the value that the group has for the field, which is `value` if it had none.
Result<Bytes> agree_on(Group& group, const Bytes& field, Bytes value) {
  SMGATE_ASSIGN(Outcome outcome, group.run(claim(key::kGroup, field, std::move(value))));
  return std::move(outcome.answer.text);
}

}  // namespace

Result<std::unique_ptr<Groups>> Groups::open(const Config::Kvrocks& config) {
  std::signal(SIGPIPE, SIG_IGN);  // hiredis writes to its sockets with write().
  GroupOptions options{.sentinels = config.sentinels,
                       .replicas = static_cast<uint32_t>(config.replicas),
                       .timeout = config.timeout};
  SMGATE_ASSIGN(options.password, read_password(config.password_file));
  SMGATE_ASSIGN(options.sentinel_password, read_password(config.sentinel_password_file));

  std::unique_ptr<Groups> groups(new Groups);
  const Listener listener = [self = groups.get()](TenantId tenant, Bytes message) {
    const std::scoped_lock lock(self->listener_mutex_);
    if (self->listener_) self->listener_(tenant, std::move(message));
  };
  for (size_t i = 0; i < config.groups.size(); ++i) {
    options.name = config.groups[i];
    if (config.sentinels.empty()) options.primary = config.primaries.at(i);
    groups->groups_.push_back(std::make_unique<Group>(options, listener));
  }

  std::optional<Error> failure;
  for (const auto& group : groups->groups_) {
    const Status ready = group->await_ready();
    if (!ready && failure) failure->message += "\n" + ready.error().message;
    if (!ready && !failure) failure = ready.error();
  }
  if (failure) return *failure;
  SMGATE_TRY(groups->identify());
  SMGATE_TRY(groups->load_placements());
  return groups;
}

// In order, since the first group's completions give jobs to the others.
Groups::~Groups() {
  for (const auto& group : groups_) group->stop();
}

Status Groups::identify() {
  // All are looked at before any is marked, so that a wrong list leaves no trace.
  for (const auto& group : groups_) {
    const Command query{"HMGET", key::kGroup, "format", "name", "first"};
    SMGATE_ASSIGN(const Reply mark, Reading(*group).ask(query));
    const std::string who = "Kvrocks group " + group->name();
    if (number_in(mark[0].text) > kFormatVersion) {
      return kStoreTooNew(who + " has format " + std::to_string(number_in(mark[0].text)) +
                          ", from a newer smgate. Run that version.");
    }
    if (!mark[1].is_nil() && mark[1].text != group->name()) {
      return kBadConfig(who + " is the server of group " + mark[1].text +
                        ". A group keeps its name, and has servers of its own.");
    }
    if (!mark[2].is_nil() && mark[2].text != first().name()) {
      return kBadConfig(who + " is part of a store whose first group is " + mark[2].text +
                        ", which must stay first in kvrocks.groups.");
    }
  }

  for (size_t i = 0; i < groups_.size(); ++i) {
    Group& group = *groups_[i];
    const Bytes member = "member:" + group.name();
    // In this order, in case another gateway is making it a member at this moment.
    SMGATE_ASSIGN(const Reply known, Reading(first()).ask({"HGET", key::kGroup, member}));
    SMGATE_ASSIGN(const Reply joined, Reading(group).ask({"HGET", key::kGroup, "epoch"}));
    if (!known.is_nil() && joined.is_nil()) {
      return reason::kDamaged("Kvrocks group " + group.name() +
                              " is part of this store, but is empty. Put back its data.");
    }
    SMGATE_ASSIGN(const Bytes epoch, agree_on(group, "epoch", u64(i == 0 ? random_id() : epoch_)));
    if (i == 0) epoch_ = number_in(epoch);
    SMGATE_ASSIGN(const Bytes name, agree_on(group, "name", group.name()));
    if (number_in(epoch) != epoch_ || name != group.name()) {
      return kBadConfig("Kvrocks group " + group.name() +
                        " holds another group's or another store's data.");
    }
    if (!known.is_nil()) continue;
    SMGATE_TRY(agree_on(group, "format", u64(kFormatVersion)));
    SMGATE_TRY(agree_on(group, "first", first().name()));
    SMGATE_TRY(agree_on(first(), member, ""));
  }
  return {};
}

Status Groups::load_placements() {
  constexpr size_t kAtOnce = 4096;
  Reading reading(first());
  for (Bytes from = "-";;) {
    SMGATE_ASSIGN(const Reply page, reading.ask(range(key::kPlacement, from, "+", kAtOnce)));
    for (size_t i = 0; i < page.items.size(); i += 2) {
      SMGATE_ASSIGN(Group* const group, named(page[i + 1].text));
      const std::scoped_lock lock(mutex_);
      placements_[TenantId{number_in(page[i].text)}].group = group;
      ++tenant_counts_[group];
      from = "(" + page[i].text;
    }
    if (page.items.size() < 2 * kAtOnce) return reading.confirm();
  }
}

Result<Group*> Groups::named(std::string_view name) const {
  for (const auto& group : groups_) {
    if (group->name() == name) return group.get();
  }
  return reason::kStoreFailed("The store has tenants in Kvrocks group " + std::string(name) +
                              ", which this gateway's kvrocks.groups does not name.");
}

Group& Groups::emptiest() const {
  return **std::ranges::min_element(groups_, {}, [&](const auto& group) {
    return std::pair(!group->health(), tenant_counts_[group.get()]);
  });
}

void Groups::route(TenantId tenant, Completion<Group*> then, Group* wanted) const {
  if (is_reserved(tenant)) return then(&first());
  std::unique_lock lock(mutex_);
  const auto [at, is_new] = placements_.try_emplace(tenant);
  if (Group* const group = at->second.group) {
    lock.unlock();
    return then(group);
  }
  at->second.waiting.push_back(std::move(then));
  if (!is_new) return;
  const std::string name = (wanted != nullptr ? *wanted : emptiest()).name();
  lock.unlock();
  first().submit(claim(key::kPlacement, u64(number_of(tenant)), name),
                 [this, tenant](const Result<Outcome>& outcome) {
                   settle(tenant, outcome ? named(outcome->answer.text) : outcome.error());
                 });
}

void Groups::settle(TenantId tenant, const Result<Group*>& group) const {
  std::unique_lock lock(mutex_);
  while (!placements_[tenant].waiting.empty()) {
    const auto waiting = std::exchange(placements_[tenant].waiting, {});
    lock.unlock();
    for (const Completion<Group*>& then : waiting) then(group);
    lock.lock();
  }
  if (!group) {
    placements_.erase(tenant);
    return;
  }
  placements_[tenant].group = *group;
  ++tenant_counts_[*group];
}

Result<Group*> Groups::of(TenantId tenant) const {
  return await<Result<Group*>>([&](const auto& done) { route(tenant, done); });
}

Result<Outcome> Groups::run(Job job) {
  const TenantId tenant = job.tenant;
  SMGATE_ASSIGN(Group* const group, of(tenant));
  SMGATE_ASSIGN(Outcome outcome, group->run(std::move(job)));
  note_state(tenant, outcome.after);
  return outcome;
}

void Groups::submit(Job job, Completion<Outcome> done) {
  const TenantId tenant = job.tenant;
  Completion<Outcome> finish = [this, tenant, done = std::move(done)](Result<Outcome> outcome) {
    if (outcome) note_state(tenant, outcome->after);
    done(std::move(outcome));
  };
  route(tenant,
        [job = std::move(job), finish = std::move(finish)](const Result<Group*>& group) mutable {
          if (!group) return finish(group.error());
          (*group)->submit(std::move(job), std::move(finish));
        });
}

TenantState Groups::last_state(TenantId tenant) const {
  const std::scoped_lock lock(mutex_);
  const auto found = states_.find(tenant);
  return found == states_.end() ? TenantState() : found->second;
}

void Groups::note_state(TenantId tenant, const TenantState& state) {
  const std::scoped_lock lock(mutex_);
  TenantState& known = states_[tenant];
  if (state.mark.commits >= known.mark.commits) known = state;
}

Result<std::vector<Mark>> Groups::confirm(std::span<const TenantId> tenants) {
  SMGATE_ASSIGN(Group* const group, of(tenants.empty() ? kDeployment : tenants.front()));
  Job job{"states"};
  for (const TenantId tenant : tenants) job.arguments.push_back(u64(number_of(tenant)));
  SMGATE_ASSIGN(const Outcome outcome, group->run(std::move(job)));
  std::vector<Mark> marks;
  for (const TenantId tenant : tenants) {
    const TenantState state = TenantState::decode(outcome.answer[marks.size()].text);
    note_state(tenant, state);
    marks.push_back(state.mark);
  }
  return marks;
}

void Groups::broadcast(TenantId tenant, Bytes message) {
  route(tenant, [tenant, message = std::move(message)](const Result<Group*>& group) {
    if (group) (*group)->broadcast(tenant, message);
  });
}

void Groups::listen(Listener listener) {
  const std::scoped_lock lock(listener_mutex_);
  listener_ = std::move(listener);
}

Status Groups::place(TenantId tenant, std::string_view group) {
  Group* wanted = nullptr;
  if (!group.empty()) {
    const Result<Group*> found = named(group);
    if (!found) {
      std::string names;
      for (const auto& known : groups_) names += (names.empty() ? "" : ", ") + known->name();
      return reason::kBadRequest("There is no Kvrocks group \"" + std::string(group) +
                                 "\". This gateway has: " + names + ".");
    }
    wanted = *found;
  }
  SMGATE_TRY(await<Result<Group*>>([&](const auto& done) { route(tenant, done, wanted); }));
  return {};
}

Result<std::string> Groups::group_of(TenantId tenant) const {
  SMGATE_ASSIGN(const Group* const group, of(tenant));
  return group->name();
}

}  // namespace smgate::gateway::kvrocks
