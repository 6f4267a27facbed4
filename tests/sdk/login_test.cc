#include <atomic>
#include <thread>

#include "base/file.h"
#include "envelope/transcript.h"
#include "sdk/cpp/credential.h"
#include "sdk/cpp/internal/link.h"
#include "sdk/cpp/internal/state.pb.h"
#include "tests/sdk/fixture.h"
#include "tests/sdk/stand_in.h"

namespace smgate::test {
namespace {

namespace fs = std::filesystem;
using namespace std::literals;
using sdk::Device;

const sdk::DeviceOptions kImpatient{{.patience = 0s}};

/// A server that signs logins with `key`, and vouches for its own certificate or for another.
class Signer {
 public:
  Signer(engine::KeyPair key, bool vouch_for_own_certificate)
      : key_(std::move(key)),
        vouch_(vouch_for_own_certificate),
        server_([this](const std::string& method, const Bytes& request) {
          return method == "LoginService/Login" ? Result<Bytes>(answer(request))
                                                : reason::kUnknownUser("The call came through.");
        }) {}

  sdk::Connection connect_expecting(const engine::PublicKey& gateway_key) const {
    v1::Contact contact = server_.contact();
    contact.set_gateway_key(gateway_key.copy());
    const sdk::Identity identity = must(sdk::Identity::generate("acme", {"alice", "phone"}));
    using sdk::internal::Link;
    Link::LogIn enrol = [=](const sdk::internal::Channel& channel) {
      return sdk::internal::log_in(channel, gateway_key, identity, "the code");
    };
    return Link::share(std::make_shared<Link>(contact, std::move(enrol), sdk::ConnectionOptions()));
  }

  Result<std::string> enrol_expecting(const engine::PublicKey& gateway_key) const {
    return connect_expecting(gateway_key).token();
  }

  /// From now on it is as if an interceptor had a certificate under the same root.
  void stop_vouching() {
    vouch_ = false;
    server_.change_certificate();
  }

  int proofs() const { return proofs_; }

 private:
  Bytes answer(const Bytes& bytes) {
    v1::LoginRequest request;
    request.ParseFromString(bytes);
    v1::LoginResponse response;
    if (request.has_proof()) {
      ++proofs_;
      response.mutable_session()->set_token("a-token");
      return response.SerializeAsString();
    }
    v1::Challenge& challenge = *response.mutable_challenge();
    challenge.set_nonce(random_bytes(envelope::kLoginNonceSize));
    challenge.add_certificate_hashes(engine_.digest("another certificate"sv).copy());
    if (vouch_) challenge.add_certificate_hashes(engine_.digest(server_.certificate()).copy());
    const engine::Digest transcript = envelope::login_transcript(
        engine_, envelope::LoginRole::kGateway, request.hello(), challenge);
    engine::SignJob job{&key_, transcript};
    engine_.sign({&job, 1});
    challenge.set_signature(job.signature.copy());
    return response.SerializeAsString();
  }

  engine::Engine engine_ = must(engine::Engine::create());
  engine::KeyPair key_;
  std::atomic<bool> vouch_;
  std::atomic<int> proofs_ = 0;
  StandIn server_;
};

engine::KeyPair new_key() { return must(engine::Engine::create()).generate_key(); }

TEST(SdkLogin, AnswersAServerThatHasTheKeyAndVouchesForItsCertificate) {
  const engine::KeyPair key = new_key();
  const Signer server(key, true);
  EXPECT_EQ(must(server.enrol_expecting(key.public_key)), "a-token");
  EXPECT_EQ(server.proofs(), 1);
}

TEST(SdkLogin, SendsNoCodeToAServerWithAnotherKey) {
  const Signer server(new_key(), true);
  EXPECT_TRUE(failed_with(server.enrol_expecting(new_key().public_key), sdk::kGatewayNotTrusted));
  EXPECT_EQ(server.proofs(), 0);
}

TEST(SdkLogin, SendsNoCodeUnderACertificateThatIsNotTheSignedOne) {
  const engine::KeyPair key = new_key();
  const Signer server(key, false);
  EXPECT_TRUE(failed_with(server.enrol_expecting(key.public_key), sdk::kGatewayNotTrusted));
  EXPECT_EQ(server.proofs(), 0);
}

TEST(SdkLogin, SendsNoTokenUnderACertificateThatAppearsAfterTheLogin) {
  const engine::KeyPair key = new_key();
  Signer server(key, true);
  const sdk::Directory directory(server.connect_expecting(key.public_key));
  EXPECT_TRUE(failed_with(directory.look_up("bob"), reason::kUnknownUser));
  server.stop_vouching();
  // Time for gRPC to see the break, so that the next call reconnects without failing.
  std::this_thread::sleep_for(100ms);
  EXPECT_TRUE(failed_with(directory.look_up("bob"), sdk::kGatewayNotTrusted));
}

TEST(SdkLogin, RefusesARealGatewayWithAnotherKeyOrTlsRootAndKeepsTheInvitationUnspent) {
  const Acme acme;
  const ScratchDir scratch;
  const v1::Invitation invitation = acme.gateway.invite("acme", {"carol", "phone"});

  v1::Invitation wrong = invitation;
  wrong.mutable_contact()->set_gateway_key(new_key().public_key.copy());
  EXPECT_TRUE(failed_with(Device::enrol(scratch.path() / "a", sdk::to_text(wrong)),
                          sdk::kGatewayNotTrusted));
  wrong = invitation;
  wrong.mutable_contact()->set_tls_root(StandIn({}).contact().tls_root());
  EXPECT_TRUE(failed_with(Device::enrol(scratch.path() / "b", sdk::to_text(wrong), kImpatient),
                          sdk::kUnreachable));

  EXPECT_TRUE(succeeded(Device::enrol(scratch.path() / "c", sdk::to_text(invitation))));
}

TEST(SdkLogin, AnInvitationEnrolsOneSetOfKeys) {
  const Acme acme;
  const ScratchDir scratch;
  const std::string invitation = sdk::to_text(acme.gateway.invite("acme", {"carol", "phone"}));
  const Device first = must(Device::enrol(scratch.path() / "first", invitation));

  EXPECT_TRUE(
      failed_with(Device::enrol(scratch.path() / "second", invitation), reason::kLoginFailed));
  EXPECT_FALSE(fs::exists(scratch.path() / "second"));
  const Device again = must(Device::enrol(scratch.path() / "first", invitation));
  EXPECT_EQ(again.identity().signing.public_key, first.identity().signing.public_key);
  EXPECT_TRUE(succeeded(again.connection().token()));
}

TEST(SdkLogin, AnEnrolmentWhoseAnswerWasLostIsFinishedWithTheSameKeys) {
  Acme acme;
  const ScratchDir scratch;
  const fs::path folder = scratch.path() / "carol";
  const std::string invitation = sdk::to_text(acme.gateway.invite("acme", {"carol", "phone"}));
  acme.gateway.kill();
  EXPECT_TRUE(failed_with(Device::enrol(folder, invitation, kImpatient), sdk::kUnreachable));
  acme.gateway.restart();

  // The copy enrols the saved keys, and the folder itself never hears of it.
  fs::copy(folder, scratch.path() / "copy");
  must(Device::load(scratch.path() / "copy"));

  Device carol = must(Device::load(folder));
  must(acme.alice.send({"carol", "welcome"}));
  EXPECT_EQ(collect(carol).bodies(), Bodies{"welcome"});
}

TEST(SdkLogin, NeverEnrolsOverAnotherDevice) {
  const Acme acme;
  const std::string invitation = sdk::to_text(acme.gateway.invite("acme", {"carol", "phone"}));
  EXPECT_TRUE(
      failed_with(Device::enrol(acme.folder_of(acme.alice), invitation), sdk::kBadDeviceFolder));
  EXPECT_EQ(acme.reload(acme.alice).identity().signing.public_key,
            acme.alice.identity().signing.public_key);
}

TEST(SdkLogin, RenewsAnExpiredTokenWhileSendingAndReceiving) {
  Acme acme("[server]\nsession_lifetime = 1\n");
  const std::string first = must(acme.alice.connection().token());
  const std::string bobs_first = must(acme.bob.connection().token());
  std::jthread sender([&, deadline = in_a_minute()] {
    EXPECT_TRUE(succeeded(acme.alice.send({"bob", "before"})));
    while (must(acme.bob.connection().token()) == bobs_first &&
           sdk::Deadline::clock::now() < deadline) {
      std::this_thread::sleep_for(10ms);
    }
    EXPECT_TRUE(succeeded(acme.alice.send({"bob", "after"})));
  });
  EXPECT_EQ(await_messages(acme.bob, 2), (Bodies{"before", "after"}));
  sender.join();
  EXPECT_NE(must(acme.alice.connection().token()), first);
}

TEST(SdkLogin, ARevokedDeviceIsToldSoAndDoesNotRetry) {
  Acme acme;
  must(acme.alice.send({"bob", "hello"}));
  const auto revoke = [&](const sdk::Message&) {
    return acme.directory().revoke({"bob", "phone"});
  };
  const Status ended = acme.bob.receive({.on_message = revoke}, {.deadline = in_a_minute()});
  ASSERT_FALSE(ended.ok());
  EXPECT_EQ(ended.error().code, Code::kUnauthenticated);
  EXPECT_TRUE(failed_with(acme.reload(acme.bob).send({"alice", "hello"}), reason::kLoginFailed));
}

TEST(SdkLogin, MovesOnToTheNextAddress) {
  const Acme acme;
  v1::Contact contact = acme.gateway.contact();
  const StandIn leaving(
      [](const std::string&, const Bytes&) { return reason::kShuttingDown("Bye."); });
  contact.set_addresses(0, leaving.contact().addresses(0));
  contact.add_addresses(acme.gateway.address());
  contact.mutable_tls_root()->append(leaving.contact().tls_root());
  std::vector<std::string> retried;
  const sdk::Connection connection(
      contact, acme.alice.identity(),
      {.on_retry = [&](const Error& error) { retried.push_back(error.reason); }});
  EXPECT_TRUE(succeeded(connection.token()));
  EXPECT_EQ(retried, std::vector<std::string>{"SHUTTING_DOWN"});
}

TEST(SdkInvitation, SurvivesWrappingAndNamesOtherDamage) {
  v1::Invitation invitation;
  *invitation.mutable_contact() = StandIn({}).contact();
  invitation.mutable_contact()->set_gateway_key(new_key().public_key.copy());
  invitation.set_code("the code");
  std::string text = sdk::to_text(invitation);

  EXPECT_TRUE(
      failed_with(sdk::parse_invitation(text.substr(0, text.size() - 8)), sdk::kBadInvitation));
  EXPECT_TRUE(failed_with(sdk::parse_invitation(text.substr(1)), sdk::kBadInvitation));
  EXPECT_TRUE(failed_with(sdk::parse_invitation(""), sdk::kBadInvitation));
  text.insert(70, "\r\n  ");
  EXPECT_EQ(must(sdk::parse_invitation(" " + text + "\n")).SerializeAsString(),
            invitation.SerializeAsString());
}

TEST(SdkDeviceFolder, IsPrivate) {
  Acme acme;
  must(acme.alice.send({"bob", "hello"}));
  collect(acme.bob);
  std::vector<fs::path> paths{acme.folder_of(acme.bob)};
  for (const auto& entry : fs::recursive_directory_iterator(paths[0])) paths.push_back(entry);
  EXPECT_GE(paths.size(), 5);
  for (const fs::path& path : paths) {
    EXPECT_EQ(fs::status(path).permissions() & ~fs::perms::owner_all, fs::perms::none) << path;
  }
}

TEST(SdkDeviceFolder, IsRefusedWhenMissingDamagedOrNewer) {
  const ScratchDir scratch;
  const fs::path folder = scratch.path() / "alice";
  EXPECT_TRUE(failed_with(Device::load(folder), sdk::kBadDeviceFolder));
  must(Device::create(folder, must(sdk::Identity::generate("acme", {"alice", "phone"}))));
  const Bytes good = must(read_file(folder / "device"));

  must(write_private_file(folder / "device", good.substr(0, good.size() / 2), IfExists::kReplace));
  EXPECT_TRUE(failed_with(Device::load(folder), sdk::kBadDeviceFolder));

  sdk::internal::DeviceRecord record;
  ASSERT_TRUE(record.ParseFromString(good));
  record.set_format_version(2);
  must(write_private_file(folder / "device", record.SerializeAsString(), IfExists::kReplace));
  const Result<Device> newer = Device::load(folder);
  ASSERT_TRUE(failed_with(newer, sdk::kBadDeviceFolder));
  EXPECT_NE(newer.error().message.find("newer"), std::string::npos);
}

}  // namespace
}  // namespace smgate::test
