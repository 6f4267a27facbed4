#pragma once

#include <list>

#include "gateway/batcher/batcher.h"
#include "gateway/batcher/blocking_pool.h"
#include "gateway/directory/registrar.h"
#include "gateway/stream.h"

namespace smgate::gateway {

/// The gateway's side of docs/login.md. Its signatures and verifications run in engine batches, so
/// that many devices can reconnect at once. Thread-safe.
class LoginDesk {
 public:
  struct Parts {
    const Identity& identity;
    const Tenants& tenants;
    const Access& access;
    const Registrar& registrar;
    WorkerPool& workers;
    BlockingPool& clerks;  ///< For enrolments, which block.
  };

  LoginDesk(const Context& context, Parts parts);

  /// Bounds what a stranger can make the gateway parse and keep. An honest step is under 1 KiB.
  static constexpr size_t kMaxStepBytes = 4096;

  Result<InletPtr<v1::LoginRequest>> open(OutletPtr<v1::LoginResponse> outlet);

  /// Ends the logins that began more than ten seconds before `now`.
  void end_overdue(std::chrono::steady_clock::time_point now);
  /// Ends every login, and refuses new ones.
  void drain();

 private:
  class Login;
  using LoginRef = std::shared_ptr<Login>;

  void challenge(std::span<LoginRef> logins);
  void take_proofs(std::span<LoginRef> logins);
  void check_proofs(std::span<LoginRef> logins);
  void conclude(const LoginRef& login);
  void end_begun_before(std::chrono::steady_clock::time_point time, const Error& error);

  const Context& context_;
  Parts parts_;
  Batcher<LoginRef> hellos_;
  Batcher<LoginRef> proofs_;

  std::mutex mutex_;          ///< Guards the two below.
  std::list<LoginRef> open_;  ///< Oldest first.
  bool draining_ = false;
};

}  // namespace smgate::gateway
