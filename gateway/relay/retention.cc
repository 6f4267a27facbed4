#include "gateway/relay/retention.h"

#include "base/await.h"
#include "gateway/attachments/chunks.h"
#include "gateway/relay/admission.h"

namespace smgate::gateway {
namespace {

constexpr auto kOrdinaryDrift = std::chrono::minutes(1);
constexpr auto kProbation = std::chrono::hours(24);
/// So much is dropped in one commit, which the tenant's new mail waits for.
constexpr size_t kDiscardItems = 4096;
constexpr size_t kDiscardBytes = 16 * kMiB;

}  // namespace

Retention::Retention(const Context& context, const Tenants& tenants, Relay& relay)
    : context_(context), tenants_(tenants), relay_(relay), last_seen_(context.now()) {}

void Retention::enforce(std::chrono::milliseconds elapsed, const std::stop_token& stop) {
  Status status = keep_time(elapsed);
  if (status) status = forget(stop);
  if (!status) context_.counters.fault("sweep_failed", status.error().message);
}

Result<Time> Retention::last_trusted_time() const {
  const MailStore& mail = context_.store.mail();
  if (const Time floor = mail.purge_floor(); floor != Time()) return floor + kReplayWindow;
  // No run has lasted from its first mail to a sweep, so there is only the mail to go by.
  Time earliest = last_seen_;
  for (const TenantRef& tenant : tenants_.list_after("")) {
    const MailQuery oldest{.up_to = mail.head(tenant->id()), .max_items = 1, .max_bytes = 1};
    SMGATE_ASSIGN(const MailPage page, mail.read(tenant->id(), oldest));
    for (const MailItem& item : page.items) {
      if (item.letter) earliest = std::min(earliest, item.letter->accepted_at);
    }
  }
  return earliest;
}

Status Retention::keep_time(std::chrono::milliseconds elapsed) {
  const Time now = context_.now();
  if (trusted_now_ == Time()) {
    SMGATE_ASSIGN(trusted_now_, last_trusted_time());
  }
  const auto step = now - (std::exchange(last_seen_, now) + elapsed);
  if (std::chrono::abs(step) > kOrdinaryDrift) {
    context_.counters.fault(
        "clock_stepped",
        "The clock has stepped by " +
            std::to_string(std::chrono::duration_cast<std::chrono::seconds>(step).count()) +
            " s. If that is a mistake, correct it within a day, and no mail is lost");
  }
  trusted_now_ += elapsed;
  // Each step starts the day again, or one that came late in it would be believed at once.
  doubted_for_ = std::chrono::abs(step) > kOrdinaryDrift ? elapsed : doubted_for_ + elapsed;
  if (now <= trusted_now_ + kOrdinaryDrift || doubted_for_ >= kProbation) {
    trusted_now_ = now;
    doubted_for_ = {};
  }
  return {};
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
    const Result<bool> more = sweep(unswept.front(), stop);
    if (unswept.front()->is_deleted()) continue;
    if (!more) {
      context_.counters.fault("sweep_failed", more.error().message);
    } else if (*more) {
      unswept.push_back(unswept.front());
    }
  }
  return stop.stop_requested() ? Status() : context_.store.reclaim(stop);
}

Result<bool> Retention::sweep(const TenantRef& tenant, const std::stop_token& stop) const {
  MailStore& mail = context_.store.mail();
  const auto start = [&](const auto& done) { mail.sweep(tenant->id(), trusted_now_, done); };
  SMGATE_ASSIGN(const SweepResult swept, await<Result<SweepResult>>(start));
  if (swept.first_expired != 0) {
    const MailQuery expired{.after = swept.first_expired - 1,
                            .up_to = std::min(swept.last_expired, tenant->head()),
                            .now = trusted_now_,
                            .expired = true};
    SMGATE_TRY(discard(tenant, expired, stop));
  }
  if (swept.more) return true;
  SMGATE_TRY(discard(tenant, {tenant->directory().deleted_mailboxes(), 0, tenant->head()}, stop));
  SMGATE_TRY(sweep_attachments(*tenant, stop));
  return false;
}

Status Retention::sweep_attachments(const Tenant& tenant, const std::stop_token& stop) const {
  const BlobSweep rules{trusted_now_, context_.now() + kAttachmentGrace, [&](MailboxId uploader) {
                          const DeviceRef device = tenant.directory().owner_of(uploader);
                          // Another gateway may know a device that this one does not yet.
                          return device ? device->revoked : !tenant.is_shared();
                        }};
  for (SweptBlobs swept{.more = true}; swept.more && !stop.stop_requested();) {
    SMGATE_ASSIGN(swept, context_.store.blobs().sweep(tenant.id(), rules));
  }
  return {};
}

Status Retention::discard(const TenantRef& tenant, MailQuery query,
                          const std::stop_token& stop) const {
  query.max_items = kDiscardItems;
  query.max_bytes = kDiscardBytes;
  while (query.after < query.up_to && !stop.stop_requested()) {
    SMGATE_ASSIGN(const MailPage page, context_.store.mail().read(tenant->id(), query));
    query.after = page.scanned_to;
    std::vector<Settlement> settlements;
    if (query.expired) {
      settlements = settle_expired(context_, *tenant, page.items);
    } else {
      for (const MailItem& item : page.items) settlements.push_back({item.sequence, item.mailbox});
    }
    if (!settlements.empty()) SMGATE_TRY(relay_.settle(tenant, std::move(settlements)));
  }
  return {};
}

}  // namespace smgate::gateway
