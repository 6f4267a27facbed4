#include "gateway/relay/relay.h"

#include "base/await.h"
#include "gateway/relay/directory_watch.h"
#include "gateway/relay/mail_watch.h"
#include "gateway/relay/submit_stream.h"
#include "gateway/relay/subscription.h"

namespace smgate::gateway {
namespace {

template <class Stream, class Response>
std::shared_ptr<Stream> open_stream(Mailroom& mailroom, Caller caller, OutletPtr<Response> outlet) {
  auto stream = std::make_shared<Stream>(mailroom, std::move(caller), std::move(outlet));
  stream->start();
  return stream;
}

}  // namespace

Relay::Relay(const Context& context, WorkerPool& workers, SideLane& side_lane,
             BlockingPool& readers)
    : workshop_(context, workers, side_lane, readers) {}

Relay::~Relay() = default;

InletPtr<v1::SubmitRequest> Relay::submit(Caller caller, OutletPtr<v1::SubmitResponse> outlet) {
  Mailroom& mailroom = mailroom_of(caller.tenant);
  return open_stream<SubmitStream>(mailroom, std::move(caller), std::move(outlet));
}

InletPtr<v1::SubscribeRequest> Relay::subscribe(Caller caller,
                                                OutletPtr<v1::SubscribeResponse> outlet) {
  Mailroom& mailroom = mailroom_of(caller.tenant);
  return open_stream<Subscription>(mailroom, std::move(caller), std::move(outlet));
}

InletPtr<v1::WatchDirectoryRequest> Relay::watch_directory(
    Caller caller, OutletPtr<v1::WatchDirectoryResponse> outlet) {
  Mailroom& mailroom = mailroom_of(caller.tenant);
  return open_stream<DirectoryWatch>(mailroom, std::move(caller), std::move(outlet));
}

InletPtr<v1::WatchMailRequest> Relay::watch_mail(Caller caller,
                                                 OutletPtr<v1::WatchMailResponse> outlet) {
  Mailroom& mailroom = mailroom_of(caller.tenant);
  return open_stream<MailWatch>(mailroom, std::move(caller), std::move(outlet));
}

Status Relay::settle(const TenantRef& tenant, std::vector<Settlement> settlements) {
  Mailroom& mailroom = mailroom_of(tenant);
  return await<Status>([&](const auto& done) {
    const size_t bytes = settlements.size() * kAckBytes;
    mailroom.post(
        [&, bytes, done] { mailroom.commits().add({{}, std::move(settlements), bytes, done}); });
  });
}

void Relay::hear(TenantId tenant, Bulletin bulletin) {
  tell_mailroom(tenant, [bulletin = std::move(bulletin)](Mailroom& mailroom) mutable {
    mailroom.interleaver().take(std::move(bulletin));
  });
}

void Relay::hear(TenantId tenant, const Mark& mark) {
  tell_mailroom(tenant, [mark](Mailroom& mailroom) { mailroom.interleaver().take(mark); });
}

v1::Limits Relay::limits(const Tenant& tenant) const {
  const Allowance allowance = tenant.allowance();
  const Config::Limits& configured = workshop_.context.config.limits;
  const auto narrow = [](auto value) { return static_cast<uint32_t>(value); };
  v1::Limits limits;
  limits.set_max_body_bytes(narrow(configured.max_body_bytes));
  limits.set_max_batch_items(narrow(configured.max_batch_items));
  limits.set_max_batch_bytes(narrow(configured.request_bytes()));
  limits.set_max_devices_per_envelope(narrow(configured.max_devices_per_envelope));
  limits.set_max_devices_per_user(narrow(configured.max_devices_per_user));
  limits.set_max_users(narrow(configured.max_users));
  limits.set_max_groups(narrow(configured.max_groups));
  limits.set_max_name_bytes(narrow(configured.max_name_bytes));
  limits.set_max_mailbox_depth(allowance.quota.mailbox_depth);
  limits.set_max_stored_bytes(allowance.quota.stored_bytes);
  limits.set_retention_seconds(narrow(allowance.retention.count()));
  limits.set_max_window(narrow(configured.max_window));
  limits.set_max_attachment_bytes(configured.max_attachment_bytes);
  limits.set_messages_per_second(allowance.rates.items);
  limits.set_bytes_per_second(allowance.rates.bytes);
  return limits;
}

void Relay::watch() {
  const Context& context = workshop_.context;
  const bool full = context.store.free_bytes() < context.config.store.reserve_bytes;
  if (workshop_.disk_is_full.exchange(full) != full) {
    if (full) {
      context.counters.fault("disk_full", "Free space is under store.reserve_bytes; refusing mail");
    } else {
      log::info("There is free space again; accepting mail");
    }
  }
  close_abandoned_mailrooms();
  tell_mailrooms(&Mailroom::tick);
}

void Relay::drain() {
  workshop_.draining = true;
  tell_mailrooms(&Mailroom::drain);
}

Mailroom& Relay::mailroom_of(const TenantRef& tenant) {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<Mailroom>& mailroom = mailrooms_[tenant->id()];
  if (!mailroom) mailroom = std::make_unique<Mailroom>(workshop_, tenant);
  return *mailroom;
}

void Relay::tell_mailroom(TenantId tenant, std::function<void(Mailroom&)> action) {
  const std::scoped_lock lock(mutex_);
  const auto found = mailrooms_.find(tenant);
  if (found == mailrooms_.end()) return;
  Mailroom* mailroom = found->second.get();
  mailroom->post([mailroom, action = std::move(action)] { action(*mailroom); });
}

void Relay::close_abandoned_mailrooms() {
  std::vector<std::unique_ptr<Mailroom>> abandoned;  // Freed after the lock, as that takes time.
  const std::scoped_lock lock(mutex_);
  for (auto& [tenant, mailroom] : mailrooms_) {
    if (mailroom->is_abandoned()) abandoned.push_back(std::move(mailroom));
  }
  std::erase_if(mailrooms_, [](const auto& entry) { return !entry.second; });
}

void Relay::tell_mailrooms(void (Mailroom::*action)()) {
  const std::scoped_lock lock(mutex_);
  for (const auto& entry : mailrooms_) {
    Mailroom* mailroom = entry.second.get();
    mailroom->post([mailroom, action] { (mailroom->*action)(); });
  }
}

}  // namespace smgate::gateway
