#include "gateway/directory/login.h"

#include "base/reasons.h"
#include "envelope/header.h"
#include "envelope/transcript.h"
#include "gateway/refusals.h"

namespace smgate::gateway {
namespace {

using envelope::LoginRole;
using SteadyClock = std::chrono::steady_clock;

constexpr auto kTimeLimit = std::chrono::seconds(10);
constexpr size_t kMaxOpenLogins = 20'000;
/// The clerks' queue for those who have proved nothing yet. No tenant has this id.
constexpr TenantId kStrangers{UINT64_MAX - 1};

/// One answer for every cause, so that a stranger learns nothing about who exists.
Error login_failed() {
  return reason::kLoginFailed(
      "The login failed: the device is unknown or revoked, its key is wrong, or its invitation is "
      "spent or has expired. Ask for a new invitation.");
}

/// A tenant that does not exist is no failure here, since its login must fail like any other.
Status catch_up_with(const Tenants& tenants, std::string_view name) {
  const Result<TenantRef> tenant = tenants.fetch(name);
  if (!tenant) return tenant.error().is(reason::kUnknownTenant) ? Status() : tenant.error();
  SMGATE_TRY((*tenant)->check_freshness());
  return (*tenant)->catch_up();
}

bool is_enrolling(const v1::Hello& hello) {
  return !hello.signing_key().empty() || !hello.encryption_key().empty();
}

Status check_hello(const v1::Hello& hello) {
  SMGATE_TRY(envelope::check_name("tenant", hello.tenant()));
  SMGATE_TRY(envelope::check_name("user", hello.device().user()));
  SMGATE_TRY(envelope::check_name("device", hello.device().device()));
  if (hello.nonce().size() != envelope::kLoginNonceSize) {
    return reason::kBadRequest("A hello needs a nonce of 32 bytes.");
  }
  if (is_enrolling(hello) && (hello.signing_key().size() != engine::PublicKey::kSize ||
                              hello.encryption_key().size() != engine::PublicKey::kSize)) {
    return reason::kBadKey("An enrolment needs both keys, each as 04 || x || y.");
  }
  return {};
}

}  // namespace

/// One exchange. It asks for a request only when the step before is over, so just one thread at a
/// time touches it.
class LoginDesk::Login final : public Inlet<v1::LoginRequest> {
 public:
  Login(LoginDesk& desk, OutletPtr<v1::LoginResponse> to) : outlet(std::move(to)), desk_(desk) {}

  void on_request(ArenaPtr<v1::LoginRequest> request, size_t wire_bytes) override {
    if (const Status taken = take(*request, wire_bytes); !taken) outlet->finish(taken);
  }
  void on_input_end(Status why) override {
    outlet->finish(why ? reason::kBadRequest("The login ended before its proof.") : why.error());
  }
  void on_written(size_t /*credit*/) override {}
  void on_end() override {
    const std::scoped_lock lock(desk_.mutex_);
    desk_.open_.erase(place);
  }

  void admit(const Device& admitted) const {
    if (admitted.suspended) return outlet->finish(suspended(admitted.address.user()));
    v1::LoginResponse response;
    *response.mutable_session() = desk_.parts_.access.open_session(*tenant, admitted);
    outlet->write(response, 0);
    outlet->finish({});
  }

  /// Looks the device up, and returns the key that must have signed the proof. For an unknown
  /// device that is the gateway's own, so that refusing it takes the same work as any other.
  engine::PublicKey identify() {
    if (const auto named = desk_.parts_.tenants.find(hello.tenant())) {
      tenant = *named;
      if (const auto found = tenant->directory().device(hello.device())) device = *found;
    }
    if (is_enrolling(hello)) return engine::PublicKey::prefix_of(hello.signing_key());
    return device ? device->signing_keys.current().pair.public_key
                  : desk_.parts_.identity.key().public_key;
  }

  const OutletPtr<v1::LoginResponse> outlet;
  const SteadyClock::time_point begun_at = SteadyClock::now();
  std::list<LoginRef>::iterator place;
  v1::Hello hello;
  v1::Challenge challenge;
  v1::Proof proof;
  TenantRef tenant;
  DeviceRef device;

 private:
  Status take(v1::LoginRequest& request, size_t wire_bytes) {
    if (wire_bytes > kMaxStepBytes) return reason::kTooLarge("A login step is at most 4 KiB.");
    const bool challenged = !challenge.nonce().empty();
    if (!challenged && request.has_hello()) {
      SMGATE_TRY(check_hello(request.hello()));
      hello = std::move(*request.mutable_hello());
      desk_.hellos_.add({kDeployment}, {{*place}});
    } else if (challenged && request.has_proof()) {
      proof = std::move(*request.mutable_proof());
      desk_.proofs_.add({kDeployment}, {{*place}});
    } else {
      return reason::kBadRequest("A login is a hello, and then a proof.");
    }
    return {};
  }

  LoginDesk& desk_;
};

LoginDesk::LoginDesk(const Context& context, Parts parts)
    : context_(context),
      parts_(parts),
      hellos_(parts.workers, batch_limits(context), [this](auto logins) { challenge(logins); }),
      proofs_(parts.workers, batch_limits(context), [this](auto logins) { take_proofs(logins); }) {}

Result<InletPtr<v1::LoginRequest>> LoginDesk::open(OutletPtr<v1::LoginResponse> outlet) {
  auto login = std::make_shared<Login>(*this, std::move(outlet));
  {
    const std::scoped_lock lock(mutex_);
    if (draining_) return shutting_down();
    if (open_.size() >= kMaxOpenLogins) return overloaded("logins in progress");
    login->place = open_.insert(open_.end(), login);
  }
  login->outlet->read_next();
  return login;
}

void LoginDesk::end_overdue(SteadyClock::time_point now) {
  end_begun_before(now - kTimeLimit, reason::kLoginTimedOut("The login took over ten seconds."));
}

void LoginDesk::drain() {
  {
    const std::scoped_lock lock(mutex_);
    draining_ = true;
  }
  end_begun_before(SteadyClock::time_point::max(), shutting_down());
}

void LoginDesk::end_begun_before(SteadyClock::time_point time, const Error& error) {
  std::vector<LoginRef> overdue;
  {
    const std::scoped_lock lock(mutex_);
    for (const LoginRef& login : open_) {
      if (login->begun_at >= time) break;
      overdue.push_back(login);
    }
  }
  for (const LoginRef& login : overdue) login->outlet->abort(error);
}

void LoginDesk::challenge(std::span<LoginRef> logins) {
  const auto front = parts_.identity.front();
  std::vector<engine::Digest> transcripts(logins.size());
  std::vector<engine::SignJob> jobs(logins.size());
  for (size_t i = 0; i < logins.size(); ++i) {
    Login& login = *logins[i];
    login.challenge.set_nonce(random_bytes(envelope::kLoginNonceSize));
    for (const engine::Digest& hash : front->certificate_hashes) {
      login.challenge.add_certificate_hashes(hash.copy());
    }
    transcripts[i] = envelope::login_transcript(context_.engine, LoginRole::kGateway, login.hello,
                                                login.challenge);
    jobs[i] = {&parts_.identity.key(), transcripts[i]};
  }
  context_.engine.sign(jobs);
  context_.counters.logins.count(jobs.size());
  for (size_t i = 0; i < logins.size(); ++i) {
    v1::LoginResponse response;
    *response.mutable_challenge() = logins[i]->challenge;
    response.mutable_challenge()->set_signature(jobs[i].signature.copy());
    logins[i]->outlet->write(response, 0);
    logins[i]->outlet->read_next();
  }
}

void LoginDesk::take_proofs(std::span<LoginRef> logins) {
  if (context_.store.peers() == nullptr) return check_proofs(logins);
  // Another gateway may just have invited, enrolled or revoked the device.
  const auto catch_up = [this, waiting = std::vector(logins.begin(), logins.end())] {
    std::map<std::string_view, Status> tenants;
    std::vector<LoginRef> current;
    for (const LoginRef& login : waiting) {
      const auto [tenant, is_first] = tenants.try_emplace(login->hello.tenant());
      if (is_first) tenant->second = catch_up_with(parts_.tenants, tenant->first);
      tenant->second ? current.push_back(login) : login->outlet->finish(tenant->second);
    }
    parts_.workers.post([this, current = std::move(current)]() mutable { check_proofs(current); });
  };
  if (parts_.clerks.try_post(kStrangers, catch_up)) return;
  for (const LoginRef& login : logins) login->outlet->finish(overloaded("logins in progress"));
}

void LoginDesk::check_proofs(std::span<LoginRef> logins) {
  struct Inputs {
    engine::PublicKey key;
    engine::Digest transcript;
    engine::Signature signature;
  };
  std::vector<Inputs> inputs(logins.size());
  std::vector<engine::VerifyJob> jobs(logins.size());
  for (size_t i = 0; i < logins.size(); ++i) {
    Login& login = *logins[i];
    inputs[i] = {login.identify(),
                 envelope::login_transcript(context_.engine, LoginRole::kDevice, login.hello,
                                            login.challenge),
                 engine::Signature::from(login.proof.signature()).value_or(engine::Signature{})};
    jobs[i] = {&inputs[i].key, inputs[i].transcript, &inputs[i].signature};
  }
  context_.engine.verify(jobs);
  context_.counters.logins.count(jobs.size());
  for (size_t i = 0; i < logins.size(); ++i) {
    if (jobs[i].outcome == engine::Outcome::kOk && logins[i]->tenant) {
      conclude(logins[i]);
    } else {
      logins[i]->outlet->finish(login_failed());
    }
  }
}

void LoginDesk::conclude(const LoginRef& login) {
  const v1::Hello& hello = login->hello;
  if (const DeviceRef& device = login->device) {
    // An enrolment whose answer was lost comes again with the same keys, and is then a login.
    const bool keys_agree =
        !is_enrolling(hello) || device->has_keys(hello.signing_key(), hello.encryption_key());
    if (keys_agree && !device->revoked && !device->gateway_custody) return login->admit(*device);
  } else if (is_enrolling(hello) && parts_.registrar.is_invited(*login->tenant, hello.device(),
                                                                login->proof.invitation_code())) {
    const auto enrol = [this, login] {
      const Result<DeviceRef> enrolled = login->tenant->perform([&] {
        return parts_.registrar.enrol(*login->tenant, login->hello, login->proof.invitation_code());
      });
      enrolled ? login->admit(**enrolled) : login->outlet->finish(enrolled.error());
    };
    if (!parts_.clerks.try_post(login->tenant->id(), enrol)) {
      login->outlet->finish(overloaded("enrolments waiting"));
    }
    return;
  }
  login->outlet->finish(login_failed());
}

}  // namespace smgate::gateway
