#include "gateway/relay/retention.h"

#include "base/await.h"
#include "gateway/relay/admission.h"

namespace smgate::gateway {
namespace {

constexpr auto kOrdinaryDrift = std::chrono::minutes(1);
constexpr auto kProbation = std::chrono::hours(24);

/// The last time that an earlier run is known to have trusted.
Time last_trusted_time(const Context& context) {
  const Time floor = context.store.mail().purge_floor();
  return floor == Time() ? context.now() : floor + kReplayWindow;
}

}  // namespace

Retention::Retention(const Context& context, const Tenants& tenants)
    : context_(context), tenants_(tenants), trusted_now_(last_trusted_time(context)) {}

void Retention::enforce(std::chrono::milliseconds elapsed, const std::stop_token& stop) {
  keep_time(elapsed);
  if (const Status status = forget(stop); !status) {
    context_.counters.fault("sweep_failed", status.error().message);
  }
}

void Retention::keep_time(std::chrono::milliseconds elapsed) {
  const Time now = context_.now();
  trusted_now_ += elapsed;
  doubted_for_ += elapsed;
  if (now <= trusted_now_ + kOrdinaryDrift || doubted_for_ >= kProbation) {
    trusted_now_ = now;
    doubted_for_ = {};
  }
}

Status Retention::forget(const std::stop_token& stop) const {
  MailStore& mail = context_.store.mail();
  SMGATE_TRY(await<Status>(
      [&](const auto& done) { mail.raise_purge_floor(trusted_now_ - kReplayWindow, done); }));

  // A round at a time for each tenant, so that one with much to drop does not keep the others
  // waiting.
  const std::vector<TenantRef> tenants = tenants_.list_after("");
  std::deque<TenantRef> unswept(tenants.begin(), tenants.end());
  for (; !unswept.empty() && !stop.stop_requested(); unswept.pop_front()) {
    const auto sweep = [&](const auto& done) {
      mail.sweep(unswept.front()->id(), trusted_now_, done);
    };
    SMGATE_ASSIGN(const SweepResult swept, await<Result<SweepResult>>(sweep));
    if (swept.more) unswept.push_back(unswept.front());
  }
  return {};
}

}  // namespace smgate::gateway
