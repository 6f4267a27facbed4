#include "tests/gateway/rig.h"

#include "envelope/header.h"
#include "envelope/open.h"
#include "gateway/directory/audience.h"
#include "gateway/store/rocks/rocks_store.h"

namespace smgate::test {

using gateway::Caller;

Rig::Rig() {
  gateway::log::set_level(gateway::log::Level::kWarning);
  config.engine.workers = 3;
  config.engine.batch_items = 8;  // Small, so that one request is split among the workers.
  config.store.reserve_bytes = 0;
  restart();
  add_tenant("acme");
  ann = add_phone("ann");
  bo = add_phone("bo");
}

void Rig::restart() {
  core.reset();
  auto store = must(gateway::open_rocks_store({.folder = scratch.path(), .env = disk.env()}));
  core = must(
      gateway::Core::open(config, engine, std::move(store), master_key, [this] { return now(); }));
}

void Rig::add_tenant(const std::string& name, bool gateway_custody) {
  v1::CreateTenantRequest request;
  request.mutable_tenant()->set_name(name);
  request.mutable_tenant()->set_gateway_custody(gateway_custody);
  must(services().administration.create_tenant(request));
}

Caller Rig::operator_of(const std::string& tenant) {
  return {must(services().tenants.find(tenant))};
}

v1::UserResult Rig::put_device(const std::string& tenant, const std::string& user,
                               const v1::DeviceSpec& spec) {
  v1::PutUsersRequest request;
  request.add_users()->set_id(user);
  *request.mutable_users(0)->add_devices() = spec;
  return must(services().registrar.put_users(operator_of(tenant), request)).results(0);
}

Phone Rig::make_phone(const std::string& user, const std::string& device,
                      const std::string& tenant) const {
  return {tenant, envelope::make_address(user, device), engine.generate_key(),
          engine.generate_key()};
}

Phone Rig::add_phone(const std::string& user, const std::string& device,
                     const std::string& tenant) {
  Phone phone = make_phone(user, device, tenant);
  v1::DeviceSpec spec;
  spec.set_name(device);
  spec.set_signing_key(phone.signing.public_key.copy());
  spec.set_encryption_key(phone.encryption.public_key.copy());
  EXPECT_EQ(put_device(tenant, user, spec).error().message(), "");
  return phone;
}

v1::Address Rig::add_held_device(const std::string& user) {
  v1::DeviceSpec spec;
  spec.set_name("held");
  spec.set_custody(v1::CUSTODY_GATEWAY);
  EXPECT_EQ(put_device("acme", user, spec).error().message(), "");
  return envelope::make_address(user, "held");
}

void Rig::revoke(const v1::Address& device) {
  v1::RevokeDeviceRequest request;
  *request.mutable_device() = device;
  must(services().registrar.revoke_device(operator_of(), request));
}

v1::CreateTokenResponse Rig::create_token(const Texts& users, const std::string& tenant) {
  v1::CreateTokenRequest request;
  request.set_tenant(tenant);
  for (const auto scope : {v1::SCOPE_DIRECTORY, v1::SCOPE_SUBMIT, v1::SCOPE_READ})
    request.add_scopes(scope);
  for (const std::string& user : users) request.add_users(user);
  return must(services().administration.create_token(request));
}

Caller Rig::backend(const Texts& users, const std::string& tenant) {
  return must(services().access.authenticate(create_token(users, tenant).credential().token()));
}

Caller Rig::session(const Phone& phone) {
  const gateway::TenantRef tenant = operator_of(phone.tenant).tenant;
  const gateway::Access& access = services().access;
  const auto device = must(tenant->directory().device(phone.address));
  return must(access.authenticate(access.open_session(*tenant, *device).token()));
}

v1::Submission Rig::seal(const Phone& from, const std::string& to, const Bytes& text,
                         const Adjust& adjust, const std::vector<v1::Attachment>& attachments) {
  envelope::SealJob job{
      .message = text, .signing_key = &from.signing, .receipt_key = &from.receipt_key};
  job.header.set_tenant(from.tenant);
  *job.header.mutable_sender() = from.address;
  job.header.set_signing_key_version(1);
  job.header.set_user(to);
  job.header.set_message_id(random_bytes(16));
  job.header.set_sent_at_ms(to_unix_ms(now()));
  job.header.set_expires_at_ms(to_unix_ms(now() + std::chrono::days(365)));

  std::vector<envelope::Recipient> recipients;
  const auto audience = audience_of(operator_of(from.tenant).tenant->directory(), job.header);
  for (const auto& [device, role] : audience ? *audience : std::vector<gateway::Addressee>()) {
    const gateway::DeviceKey& key = device->encryption_keys.current();
    recipients.push_back({device->address, key.version, key.pair.public_key});
  }
  if (recipients.empty()) recipients.push_back(from.recipient());
  if (adjust) adjust(job.header, recipients);
  job.recipients = recipients;
  job.attachments = attachments;
  envelope::seal(engine, {&job, 1});
  must(job.status);
  v1::Submission submission;
  *submission.mutable_envelope() = job.envelope;
  return submission;
}

Opened Rig::open(const Phone& reader, const v1::Delivery& delivery) {
  const v1::Header header = must(envelope::parse_header(delivery.envelope().header()));
  const auto sender = must(operator_of(reader.tenant).tenant->directory().device(header.sender()));
  envelope::OpenJob job{
      &delivery.envelope(), &header,         &sender->signing_keys.current().pair.public_key,
      reader.tenant,        &reader.address, &reader.encryption.private_key};
  envelope::open(engine, {&job, 1});
  must(job.status);
  return {job.message, job.receipt.copy()};
}

Texts Rig::texts(const Phone& reader, const Deliveries& deliveries) {
  Texts all;
  for (const v1::Delivery& delivery : deliveries) all.push_back(open(reader, delivery).text);
  return all;
}

SubmitCall Rig::submit_call(const Caller& caller) {
  return SubmitCall([&](const auto& outlet) { return services().relay.submit(caller, outlet); });
}

v1::SubmitRequest Rig::batch_of(const std::vector<v1::Submission>& submissions) {
  v1::SubmitRequest request;
  request.mutable_submissions()->Add(submissions.begin(), submissions.end());
  return request;
}

v1::SubmitResult Rig::submit(const Caller& caller, const v1::Submission& submission) {
  SubmitCall call = submit_call(caller);
  call.send(batch_of({submission}));
  return call.receive().results(0);
}

std::string Rig::outcome(const Caller& caller, const v1::Submission& submission) {
  return outcome(submit(caller, submission));
}

std::string Rig::outcome(const v1::SubmitResult& result) {
  if (!result.has_accepted()) return result.error().reason();
  return result.accepted().duplicate() ? "duplicate" : "accepted";
}

void Rig::send(const Phone& from, const std::string& to, const Bytes& text) {
  EXPECT_EQ(outcome(session(from), seal(from, to, text)), "accepted");
}

SubscribeCall Rig::subscribe(const Caller& caller, const v1::Subscription& start) {
  SubscribeCall call(
      [&](const auto& outlet) { return services().relay.subscribe(caller, outlet); });
  v1::SubscribeRequest request;
  *request.mutable_start() = start;
  call.send(request);
  return call;
}

Deliveries Rig::receive(SubscribeCall& call, size_t count) {
  Deliveries all;
  while (all.size() < count) {
    const v1::SubscribeResponse response = call.receive();
    all.insert(all.end(), response.deliveries().begin(), response.deliveries().end());
  }
  return all;
}

Deliveries Rig::waiting(const Caller& caller, const v1::Subscription& start) {
  SubscribeCall call = subscribe(caller, start);
  Deliveries all;
  for (v1::SubscribeResponse response; !response.caught_up();) {
    response = call.receive();
    all.insert(all.end(), response.deliveries().begin(), response.deliveries().end());
  }
  return all;
}

v1::SubscribeRequest Rig::ack_of(const v1::Position& position, const Bytes& receipt) {
  v1::SubscribeRequest request;
  *request.add_acks()->mutable_position() = position;
  request.mutable_acks(0)->set_receipt(receipt);
  return request;
}

std::string Rig::acknowledge(const Caller& caller, const v1::Position& position,
                             const Bytes& receipt) {
  v1::Subscription start;
  *start.mutable_after() = position;
  SubscribeCall call = subscribe(caller, start);
  call.send(ack_of(position, receipt));
  std::string result = "settled";
  for (v1::SubscribeResponse response; response.acks_settled() == 0;) {
    response = call.receive();
    if (!response.ack_failures().empty()) result = response.ack_failures(0).error().reason();
  }
  return result;
}

uint64_t Rig::faults(const std::string& name) {
  return services().context.counters.faults.counts()[name];
}

}  // namespace smgate::test
