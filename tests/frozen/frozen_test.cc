// What each released format stored opens whole. To freeze a new format, as version N:
//   SMGATE_FREEZE=$PWD/tests/frozen/vN.tar.gz build/tests/faults_test --gtest_filter='*Frozen*'

#include <google/protobuf/util/message_differencer.h>

#include "sdk/cpp/crypto.h"
#include "smgate/v1/access.pb.h"
#include "tests/faults/machine.h"
#include "tests/frozen/keepsake.h"
#include "tests/frozen/kvrocks_image.h"
#include "tests/maintenance/site.h"
#include "tests/support/vectors.h"

namespace smgate::test {
namespace {

using google::protobuf::util::MessageDifferencer;

/// This build's own, which shows that the writer and the reader agree.
const std::string kFresh = "fresh";

class Frozen : public testing::TestWithParam<std::string>, protected Shell {
 protected:
  Frozen() {
    if (GetParam() != kFresh) {
      const fs::path archive = source_dir() / "tests/frozen" / (GetParam() + ".tar.gz");
      run_tool(folder(), {"tar", "--no-same-owner", "-xzf", archive});
      return;
    }
    write_keepsake(folder());
    // NOLINTNEXTLINE(concurrency-mt-unsafe): the environment changes only between tests.
    if (const char* archive = std::getenv("SMGATE_FREEZE"); archive && !fs::exists(archive)) {
      keep_kvrocks_image();
      run_tool(temporary(), {"tar", "--numeric-owner", "-czf", archive, "-C", folder(), "."});
    }
  }

  void start_kvrocks() { kvrocks.emplace(KvrocksCluster::Shape{.replicas = 0, .sentinels = 0}); }

  void move_to_kvrocks() {
    start_kvrocks();
    const fs::path config = temporary() / "cluster.toml";
    write(config, kvrocks->toml());
    output_of({"migrate", "--config", config, "--data", "data"});
  }

  void keep_kvrocks_image() {
    move_to_kvrocks();
    write("kvrocks", image_of(kvrocks->server(0)));
    kvrocks.reset();
  }

  template <class Message>
  Message kept(const std::string& name) const {
    Message message;
    EXPECT_TRUE(message.ParseFromString(read(name))) << name;
    return message;
  }

  /// On a copy of `data`, with the clock where it stood, since mail and tokens expire.
  void serve(const std::string& data) {
    machine.emplace().set_clock(from_unix_ms(std::stoll(read("time"))) + std::chrono::seconds(1));
    ASSERT_EQ(gateway.emplace().terminate(), 0);
    fs::remove_all(gateway->data_dir());
    fs::copy(folder() / data, gateway->data_dir(), fs::copy_options::recursive);
    if (kvrocks) fs::remove_all(gateway->data_dir() / "store");
    gateway->restart(kvrocks ? kvrocks->toml() : "");
    credential = must(sdk::read_credential(folder() / "backend.json"));
    credential.mutable_contact()->set_addresses(0, gateway->address());
  }

  /// With no gateway: the folder has the keys and the pins.
  Collected open_as(const std::string& user, const v1::SubscribeResponse& mail) const {
    Collected collected;
    const std::vector deliveries(mail.deliveries().begin(), mail.deliveries().end());
    must(must(sdk::Device::load(folder() / user)).open(deliveries, collected.handlers()));
    EXPECT_TRUE(collected.unreadable.empty());
    return collected;
  }

  void expect_records() {
    visit_listings(*gateway, credential, [&](const std::string& name, const auto& listing) {
      const std::unique_ptr<google::protobuf::Message> then(listing.New());
      ASSERT_TRUE(then->ParseFromString(read("listings/" + name)) && then->ByteSizeLong() > 0)
          << name;
      std::string differences;
      MessageDifferencer comparison;
      comparison.ReportDifferencesToString(&differences);
      if (kvrocks) comparison.IgnoreField(v1::Tenant::descriptor()->FindFieldByName("store_group"));
      if (name == "audit") {  // It has grown since.
        comparison.set_scope(MessageDifferencer::PARTIAL);
        comparison.set_repeated_field_comparison(MessageDifferencer::AS_SET);
      }
      EXPECT_TRUE(comparison.Compare(*then, listing)) << name << '\n' << differences;
    });
    const sdk::Operator admin = gateway->admin();
    EXPECT_TRUE(must(admin.call<v1::VerifyAuditResponse>(v1::VerifyAuditRequest())).intact());
  }

  void expect_secrets() {
    v1::LogInRequest login;
    login.set_name("auditor");
    login.set_password(std::string(kKeptPassword));
    EXPECT_TRUE(succeeded(gateway->admin().call<v1::LogInResponse>(login)));
    const sdk::Identity bob = must(sdk::Device::load(folder() / "bob")).identity();
    EXPECT_TRUE(succeeded(sdk::Connection(credential.contact(), bob).token()));

    const sdk::Crypto crypto{sdk::Connection(credential)};
    v1::SignItem signing;
    signing.set_key_name("seal");
    v1::VerifyItem verifying;
    verifying.set_public_key(kept<v1::ListKeysResponse>("listings/keys").keys(0).public_key());
    verifying.set_signature(must(crypto.sign({&signing, 1}).at(0)));
    EXPECT_TRUE(succeeded(crypto.verify({&verifying, 1}).at(0)));
  }

  void expect_mail() {
    const sdk::Backend backend(credential);
    const Collected bobs = open_as("bob", waiting_for(backend.connection(), {"bob", "phone"}));
    ASSERT_EQ(bobs.bodies(), kKeptMail);
    must(backend.attachments({"bob", "phone"})
             .download(bobs.messages[4].attachments.at(0), folder() / "plan"));
    EXPECT_TRUE(read("plan") == kept_attachment());

    const Collected alices =
        open_as("alice", waiting_for(backend.connection(), {"alice", "phone"}));
    EXPECT_EQ(alices.receipts.at(0).id, must(sdk::make_message_id("read")));
    EXPECT_EQ(alices.notices.at(0).id, must(sdk::make_message_id("unreadable")));

    const auto held_for = [&](const std::string& user) {
      Collected collected;
      must(backend.receive({{user, "held"}}, collected.handlers(), {.caught_up = true}));
      return collected.bodies();
    };
    EXPECT_EQ(held_for("bot"), Bodies{kKeptMail[3]});
    EXPECT_EQ(held_for("vault"), (Bodies{kKeptMail[3], kKeptMail[4], kKeptMail[5], "once"}));
    const sdk::Outgoing again{.to = "suspended", .body = "once", .id = "once"};
    EXPECT_TRUE(must(backend.send({"bot", "held"}, again)).duplicate);
    EXPECT_TRUE(
        must(submit(backend.connection(), kept<v1::Delivery>("read").envelope())).duplicate());
    EXPECT_EQ(held_for("suspended"), Bodies{"once"});
  }

  void expect_everything() {
    expect_records();
    expect_secrets();
    expect_mail();
    EXPECT_TRUE(must(gateway->admin().stats()).faults().empty());
  }

  std::optional<KvrocksCluster> kvrocks;
  std::optional<Machine> machine;
  std::optional<GatewayProcess> gateway;
  v1::Credential credential;
};

TEST_P(Frozen, EnvelopesOpenWithTheDevicesFolderAlone) {
  auto mail = kept<v1::SubscribeResponse>("envelopes");
  *mail.add_deliveries() = kept<v1::Delivery>("read");  // The folder remembers that one.
  const Collected opened = open_as("bob", mail);
  ASSERT_EQ(opened.bodies(), kKeptMail);
  EXPECT_TRUE(opened.messages[2].direct);
  EXPECT_EQ(opened.messages[3].group, "team");
  EXPECT_EQ(opened.messages[3].metadata, "thread 7");
  EXPECT_EQ(opened.messages[4].attachments.at(0).size(), kept_attachment().size());
  EXPECT_EQ(opened.messages[5].from, (sdk::Address{"bot", "held"}));
}

TEST_P(Frozen, AStoreOpensWhole) {
  output_of({"verify", "--data", "data"});
  serve("data");
  expect_everything();
  v1::Invitation invitation = must(sdk::parse_invitation(read("invitation")));
  *invitation.mutable_contact() = credential.contact();
  EXPECT_TRUE(succeeded(sdk::Device::enrol(folder() / "erin", sdk::to_text(invitation))));
}

TEST_P(Frozen, ABackupRestoresWhole) {
  // A backup leaves these two out.
  fs::create_directory(folder() / "restored");
  for (const char* file : {"master.key", "tuning.json"})
    fs::copy(folder() / "data" / file, folder() / "restored");
  output_of({"restore", "--from", "backup", "--data", "restored"});
  serve("restored");
  expect_everything();
}

TEST_P(Frozen, AStoreMovesToKvrocksWhole) {
  SMGATE_SKIP_WITHOUT_KVROCKS();
  move_to_kvrocks();
  serve("data");
  expect_everything();
}

TEST_P(Frozen, WhatKvrocksHeldOpensWhole) {
  SMGATE_SKIP_WITHOUT_KVROCKS();
  if (GetParam() == kFresh) keep_kvrocks_image();
  start_kvrocks();
  load_image(kvrocks->server(0), read("kvrocks"));
  serve("data");
  expect_everything();
}

INSTANTIATE_TEST_SUITE_P(Formats, Frozen, testing::Values("v1", kFresh),
                         [](const auto& format) { return format.param; });

}  // namespace
}  // namespace smgate::test
