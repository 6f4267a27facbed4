#include "gateway/admin/admin_api.h"

#include <condition_variable>
#include <set>

#include "gateway/admin/audit_entries.h"
#include "gateway/admin/methods.h"
#include "gateway/refusals.h"

namespace smgate::gateway {
namespace {

constexpr size_t kMostStrangers = 48;
constexpr size_t kMostStrangersFromOneAddress = 12;
constexpr size_t kStrangersRequestBytes = 8 * kKiB;
/// Of a request's text in the audit log. The first holds a full batch of the longest names.
constexpr size_t kDetailBytes = 256 * kKiB;
constexpr size_t kRefusedDetailBytes = kKiB;
/// A pool's queue for strangers, who so cannot keep an administrator waiting.
constexpr TenantId kStrangersQueue{1};

class Dispatcher final : public AdminApi {
 public:
  Dispatcher(const Services& core, Vault& deployment, const DataKey& key, const MethodTable& table)
      : core_(core),
        table_(table),
        audit_(core.context.engine, core.context.store, key, core.context.counters,
               core.context.now),
        strangers_(audit_, core.context.now),
        accounts_(core.context, deployment),
        access_desk_(core.context, accounts_, audit_, strangers_),
        audit_desk_(audit_, strangers_) {}

  ~Dispatcher() override { close(); }

  Status load(MethodTable& table) {
    SMGATE_TRY(accounts_.load());
    audit_.recover();
    add_admin_methods(table, core_, access_desk_, audit_desk_);
    return {};
  }

  const MethodTable& table() const override { return table_; }

  void call(const Method& method, AdminCall call, Completion<Response> done) override {
    if (method.descriptor->service()->name() != "DirectoryService") call.tenant.clear();
    const Result<Actor> actor = identify(call);
    const Stranger stranger = actor ? Stranger() : call.source;
    if (const Status entered = enter(stranger); !entered) return done(entered.error());
    const auto job = std::make_shared<Job>(Job{method, std::move(call), std::move(done), stranger});
    if (actor) return dispatch(job, *actor);
    lobby_.post(kStrangersQueue, [this, job] { receive_stranger(job); });
  }

  bool knows(const AdminCall& call) const override { return identify(call).ok(); }

  Status admit_operator(const std::string& action, const AdminCall& call) override {
    const Result<Actor> actor = identify(call);
    Status admitted = actor ? actor->require(kOperatorOnly) : actor.error();
    if (!admitted && enter(call.source)) {
      lobby_.post(kStrangersQueue, [=, this, source = call.source] {
        if (actor) {
          v1::AuditEntry entry = audit_entry_for(*actor, action);
          static_cast<void>(refuse(std::move(entry), admitted.error()));
        } else {
          strangers_.record(action, {}, admitted.error().reason, source);
        }
        leave(source);
      });
    }
    return admitted;
  }

  Result<std::string> set_up_code() override { return accounts_.set_up_code(); }

  void drain() override { stop_.request_stop(); }

  void close() override {
    drain();
    {
      std::unique_lock lock(mutex_);
      closed_ = true;
      idle_.wait(lock, [this] { return calls_ == 0; });
    }
    strangers_.flush();
  }

 private:
  /// The address of a caller who was not known when it came.
  using Stranger = std::optional<std::string>;

  struct Job {
    const Method& method;
    AdminCall call;
    Completion<Response> done;
    Stranger stranger;

    bool is_open_to_all() const { return method.rule.roles == kAnyone; }
  };
  using JobRef = std::shared_ptr<Job>;

  /// From memory alone. It never gives a stranger.
  Result<Actor> identify(const AdminCall& call) const {
    Actor actor{.source = call.source, .tenant = call.tenant, .stop = stop_.get_token()};
    if (call.csrf_token || Accounts::is_session_token(call.token)) {
      SMGATE_ASSIGN(const Accounts::Login login, accounts_.session(call.token));
      actor.roles |= login.account.roles() & kAnyRole;
      actor.account = login.account.name();
      actor.token = call.token;
    } else {
      SMGATE_TRY(core_.access.authenticate_operator(call.token));
      actor.roles |= kAnyRole | kOperatorOnly;
    }
    return actor;
  }

  Status authorise(const Job& job, const Actor& actor) const {
    const std::optional<std::string>& csrf = job.call.csrf_token;
    if (csrf && !job.is_open_to_all() &&
        !equal_in_constant_time(*csrf, accounts_.csrf_token_of(job.call.token))) {
      return reason::kCrossSite("The call lacks its session's X-CSRF-Token; reload the page.");
    }
    return actor.require(job.method.rule.roles);
  }

  void receive_stranger(const JobRef& job) {
    const AdminCall& call = job->call;
    // It may have logged in at another gateway.
    if (!call.token.empty()) static_cast<void>(accounts_.catch_up());
    const Result<Actor> actor = identify(call);
    if (actor) return dispatch(job, *actor);
    if (job->is_open_to_all()) return dispatch(job, Actor());

    // A page that goes on polling after its session has ended is not trying to log in.
    const bool is_guess = !call.token.empty() && actor.error().is(reason::kBadToken);
    if (is_guess) ++core_.context.counters.failed_admin_logins;
    if (is_guess || job->method.rule.audit != Audit::kIfRefused) {
      strangers_.record(job->method.descriptor->name(), {}, actor.error().reason, call.source);
    }
    answer(*job, actor.error());
  }

  void dispatch(const JobRef& job, const Actor& actor) {
    const Method& method = job->method;
    // Logins take turns whoever makes them, so each meets the throttle as the last one left it.
    const bool is_login = method.rule.audit == Audit::kByHandler;
    if (job->is_open_to_all() && job->call.request_bytes > kStrangersRequestBytes) {
      return answer(*job, reason::kTooLarge("This request may have 8 KiB at most."));
    }
    TenantId queue = is_login ? kStrangersQueue : kDeployment;
    BlockingPool* pool = &core_.readers;
    switch (authorise(*job, actor) ? method.rule.pool : Pool::kReader) {
      case Pool::kReader:
        break;
      case Pool::kClerk:
        pool = &core_.clerks;
        break;
      case Pool::kErrand:
        pool = &errands_;
        queue = TenantId{std::hash<const Method*>()(&method)};
        break;
      case Pool::kPassword:
        pool = &hashers_;
        break;
    }
    if (!pool->try_post(queue, [this, job] { answer(*job, run(*job)); })) {
      answer(*job, overloaded("calls waiting"));
    }
  }

  Result<Response> run(const Job& job) {
    const Method& method = job.method;
    const bool is_audited = method.rule.audit == Audit::kAlways;
    if (is_audited) SMGATE_TRY(accounts_.catch_up());
    // Again, since its session may have ended as it waited.
    const Result<Actor> known = identify(job.call);
    if (!known && !job.is_open_to_all()) return known.error();
    const Actor actor = known ? *known : Actor{.source = job.call.source};

    const Response request = make(*method.descriptor->input_type());
    Response response = make(*method.descriptor->output_type());
    const Status allowed = authorise(job, actor);
    const Status read = job.call.read(*request);
    const auto entry = [&](size_t most_bytes) {
      v1::AuditEntry made = audit_entry_for(actor, method.descriptor->name());
      if (read) note_request(*request, most_bytes, made);
      return made;
    };
    if (!allowed) return refuse(entry(kRefusedDetailBytes), allowed.error());
    if (!read) return is_audited ? refuse(entry(0), read.error()) : read.error();
    if (!actor.account.empty()) accounts_.touch(actor.account, actor.token);

    if (!is_audited) {
      SMGATE_TRY(method.handler(actor, *request, *response));
      return response;
    }
    const auto act = [&](v1::AuditEntry& begun) -> Status {
      SMGATE_TRY(method.handler(actor, *request, *response));
      begun.set_outcome(outcome_of_batch(*response));
      return {};
    };
    SMGATE_TRY(audit_.record(entry(kDetailBytes), act));
    return response;
  }

  /// The refusal stands even if it cannot be recorded, which the log counts as a fault.
  Error refuse(v1::AuditEntry entry, const Error& error) {
    entry.set_outcome(error.reason);
    static_cast<void>(audit_.append(std::move(entry)));
    return error;
  }

  static Response make(const google::protobuf::Descriptor& type) {
    return Response(
        google::protobuf::MessageFactory::generated_factory()->GetPrototype(&type)->New());
  }

  /// Lets go of all that is the transport's, which may be destroyed once `close` has returned.
  void answer(Job& job, Result<Response> result) {
    job.call.read = nullptr;
    std::exchange(job.done, nullptr)(std::move(result));
    leave(job.stranger);
  }

  Status enter(const Stranger& stranger) {
    const std::scoped_lock lock(mutex_);
    if (closed_) return shutting_down();
    if (stranger) {
      if (waiting_strangers_.size() == kMostStrangers ||
          waiting_strangers_.count(*stranger) == kMostStrangersFromOneAddress) {
        return overloaded("logins waiting");
      }
      waiting_strangers_.insert(*stranger);
    }
    ++calls_;
    return {};
  }

  void leave(const Stranger& stranger) {
    const std::scoped_lock lock(mutex_);
    if (stranger) waiting_strangers_.erase(waiting_strangers_.find(*stranger));
    if (--calls_ == 0) idle_.notify_all();
  }

  const Services core_;
  const MethodTable& table_;
  AuditLog audit_;
  StrangerLog strangers_;
  Accounts accounts_;
  AccessDesk access_desk_;
  AuditDesk audit_desk_;
  std::stop_source stop_;

  std::mutex mutex_;  ///< Guards the three below.
  size_t calls_ = 0;
  std::multiset<std::string> waiting_strangers_;
  bool closed_ = false;
  std::condition_variable idle_;

  BlockingPool lobby_{"lobby", 1, 1};
  BlockingPool hashers_{"hasher", 2, 1};
  BlockingPool errands_{"errand", 3, 1};
};

}  // namespace

Result<std::unique_ptr<AdminApi>> AdminApi::open(const Services& services, Vault& deployment,
                                                 const DataKey& key, MethodTable& table) {
  auto api = std::make_unique<Dispatcher>(services, deployment, key, table);
  SMGATE_TRY(api->load(table));
  return api;
}

}  // namespace smgate::gateway
