#include "gateway/relay/retention.h"

#include "base/await.h"
#include "gateway/relay/admission.h"

namespace smgate::gateway {
namespace {

constexpr int kCatchUpFactor = 10;
/// What is left over waits for the next call, so that one tenant cannot keep the others waiting.
constexpr int kSweepsPerTenant = 256;

Status raise_floor(MailStore& mail, Time now, std::chrono::milliseconds elapsed) {
  Time floor = now - kReplayWindow;
  const bool is_new_store = mail.purge_floor() == Time();
  if (!is_new_store) floor = std::min(floor, mail.purge_floor() + kCatchUpFactor * elapsed);
  return await<Status>([&](auto done) { mail.raise_purge_floor(floor, done); });
}

Status sweep(MailStore& mail, TenantId tenant, Time horizon) {
  for (int round = 0; round < kSweepsPerTenant; ++round) {
    SMGATE_ASSIGN(const SweepResult swept, await<Result<SweepResult>>([&](auto done) {
                    mail.sweep(tenant, horizon, done);
                  }));
    if (!swept.more) break;
  }
  return {};
}

Status enforce(const Context& context, const Tenants& tenants, std::chrono::milliseconds elapsed) {
  MailStore& mail = context.store.mail();
  const Time now = context.now();
  SMGATE_TRY(raise_floor(mail, now, elapsed));
  const Time horizon = std::min(now, mail.purge_floor() + kReplayWindow);
  for (const TenantRef& tenant : tenants.list_after("")) {
    SMGATE_TRY(sweep(mail, tenant->id(), horizon));
  }
  return {};
}

}  // namespace

void enforce_retention(const Context& context, const Tenants& tenants,
                       std::chrono::milliseconds elapsed) {
  if (const Status status = enforce(context, tenants, elapsed); !status) {
    context.counters.fault("sweep_failed", status.error().message);
  }
}

}  // namespace smgate::gateway
