#include "tests/frozen/keepsake.h"

#include "base/file.h"
#include "sdk/cpp/credential.h"
#include "sdk/cpp/crypto.h"
#include "smgate/v1/access.pb.h"
#include "smgate/v1/tuning.pb.h"
#include "tests/sdk/fixture.h"
#include "tests/support/shell.h"

namespace smgate::test {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

/// A device judges expiry by its own clock, which no test sets.
constexpr std::chrono::days kCentury{36'500};

template <class Response, class Item>
Response listing_of(const Result<std::vector<Item>>& items, Item* (Response::*add)()) {
  Response response;
  for (const Item& item : must(items)) *(response.*add)() = item;
  return response;
}

class KeepsakeWriter : Acme {
 public:
  explicit KeepsakeWriter(fs::path folder) : folder_(std::move(folder)) {}

  void write() {
    add_users();
    add_administration();
    exchange_early_mail();
    // A start moves the write-ahead log into tables, so the store has both.
    gateway.kill();
    gateway.restart();
    send_later_mail();

    fs::create_directories(folder_ / "listings");
    visit_listings(gateway, credential_, [&](const std::string& name, const auto& listing) {
      keep("listings/" + name, listing.SerializeAsString());
    });
    keep("envelopes", waiting_for(backend_.connection(), {"bob", "phone"}).SerializeAsString());
    keep("time", std::to_string(to_unix_ms(system_time())));
    must(sdk::write_credential(folder_ / "backend.json", credential_));
    ASSERT_EQ(gateway.terminate(), 0);
    Shell().output_of({"backup", "--to", folder_ / "backup", "--data", gateway.data_dir()});
    fs::copy(gateway.data_dir(), folder_ / "data", fs::copy_options::recursive);
    fs::copy(folder_of(alice), folder_ / "alice", fs::copy_options::recursive);
    fs::copy(folder_of(bob), folder_ / "bob", fs::copy_options::recursive);
  }

 private:
  void keep(const std::string& name, const Bytes& content) const {
    must(write_private_file(folder_ / name, content, IfExists::kFail));
  }

  void add_users() {
    for (const char* user : {"bot", "vault", "suspended", "deleted"}) {
      must(directory().add_held_device({user, "held"}));
    }
    must(directory().add_held_device({"bot", "revoked"}));
    must(directory().revoke({"bot", "revoked"}));
    must(directory().rotate_held_keys({"bot", "held"}));
    must(directory().suspend_users(Names{"suspended"}).at(0));
    must(directory().delete_users(Names{"deleted"}).at(0));
    keep("invitation", sdk::to_text(gateway.invite("acme", {"erin", "phone"})));
    must(directory().put_group("team", {"alice", "bob", "bot"}));
    must(directory().put_group("deleted", {"alice"}));
    must(directory().delete_groups(Names{"deleted"}).at(0));
  }

  void add_administration() {
    const sdk::Operator admin = gateway.admin();
    gateway.add_tenant("deleted");
    must(admin.delete_tenant("deleted"));
    v1::Tenant limited;
    limited.set_name("有限");
    limited.set_weight(3);
    limited.mutable_limits()->set_retention_seconds(3600);
    must(admin.create_tenant(limited));
    must(admin.create_token("acme", {.scopes = {v1::SCOPE_READ}, .users = {"bob"}}));

    v1::CreateKeyRequest key;
    key.set_name("seal");
    must(sdk::Crypto(backend_.connection()).create_key(key));
    v1::CreateAccountRequest account;
    account.set_name("auditor");
    account.add_roles(v1::ADMIN_ROLE_AUDIT);
    account.set_password(std::string(kKeptPassword));
    must(admin.call<v1::CreateAccountResponse>(account));
    v1::ChangeSettingsRequest change;
    (*change.mutable_set())["engine.batch_items"] = 64;
    must(admin.call<v1::ChangeSettingsResponse>(change));
  }

  /// Leaves a bundle partly done, and a receipt and a notice for Alice.
  void exchange_early_mail() {
    std::vector<sdk::Outgoing> messages{
        {"bob", "read"}, {"bob", "unreadable"}, {"bob", kKeptMail[0]}};
    for (sdk::Outgoing& message : messages) {
      message.id = message.body;
      message.want_receipt = true;
      message.lifetime = kCentury;
    }
    send_all(alice, messages);
    const std::vector<v1::Delivery> deliveries = peek(bob);
    keep("read", deliveries.at(0).SerializeAsString());
    sdk::Feed feed(bob.connection());
    feed.acknowledge(must(bob.open({deliveries.data(), 1}, Collected().handlers())).at(0));
    v1::Ack refusal;
    *refusal.mutable_position() = deliveries.at(1).position();
    refusal.set_cannot_open(true);
    feed.acknowledge(refusal);
    must(feed.settle());

    must(alice.send({.to = "bob", .body = kKeptMail[1], .lifetime = kCentury}));
    must(bob.rotate_keys());
    must(alice.send(
        {.to = "bob", .body = kKeptMail[2], .lifetime = kCentury, .direct_to_device = "phone"}));
  }

  void send_later_mail() {
    must(directory().set_archive({"vault", "held"}, true));
    must(alice.pin_archives(must(directory().look_up_archives())));
    accept(bob, "bot");
    must(alice.send(
        {.body = kKeptMail[3], .metadata = "thread 7", .lifetime = kCentury, .group = "team"}));

    const ScratchDir scratch;
    must(write_private_file(scratch.path() / "plan", kept_attachment(), IfExists::kFail));
    const v1::Attachment plan = must(alice.attachments().upload(scratch.path() / "plan"));
    must(alice.send(
        {.to = "bob", .body = kKeptMail[4], .lifetime = kCentury, .attachments = {plan}}));
    must(backend_.send({"bot", "held"}, {.to = "bob", .body = kKeptMail[5], .lifetime = kCentury}));
    must(backend_.send({"bot", "held"}, {.to = "suspended", .body = "once", .id = "once"}));
  }

  const fs::path folder_;
  const v1::Credential credential_ = gateway.add_backend(
      "acme", {{v1::SCOPE_DIRECTORY, v1::SCOPE_SUBMIT, v1::SCOPE_READ, v1::SCOPE_CRYPTO}});
  const sdk::Backend backend_{credential_};
};

}  // namespace

void visit_listings(const GatewayProcess& gateway, const v1::Credential& backend,
                    const ListingVisitor& visit) {
  const sdk::Operator admin = gateway.admin();
  const sdk::Directory directory = admin.directory("acme");
  const sdk::Crypto crypto{sdk::Connection(backend)};
  visit("tenants", listing_of(admin.list_tenants(), &v1::ListTenantsResponse::add_tenants));
  visit("tokens", listing_of(admin.list_tokens("acme"), &v1::ListTokensResponse::add_tokens));
  visit("users", listing_of(directory.list_users(), &v1::ListUsersResponse::add_users));
  visit("groups", listing_of(directory.list_groups(), &v1::ListGroupsResponse::add_groups));
  visit("keys", listing_of(crypto.list_keys(), &v1::ListKeysResponse::add_keys));
  visit("accounts", must(admin.call<v1::ListAccountsResponse>(v1::ListAccountsRequest())));
  visit("changes",
        must(admin.call<v1::ListSettingChangesResponse>(v1::ListSettingChangesRequest())));
  visit("audit", must(admin.call<v1::ListAuditResponse>(v1::ListAuditRequest())));
}

v1::SubscribeResponse waiting_for(const sdk::Connection& backend, const sdk::Address& mailbox) {
  sdk::Feed feed(backend, {mailbox});
  v1::SubscribeResponse all;
  while (!all.caught_up()) all.MergeFrom(must(feed.next()));
  return all;
}

void write_keepsake(const fs::path& folder) { KeepsakeWriter(folder).write(); }

}  // namespace smgate::test
