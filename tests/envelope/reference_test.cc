// Holds the C++ to docs/vectors/ and to reference.py, which made them.

#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/encoding.h"
#include "base/file.h"
#include "envelope/transcript.h"
#include "tests/envelope/fixture.h"
#include "tests/support/scratch_dir.h"
#include "tests/support/vectors.h"

namespace smgate::envelope {
namespace {

using nlohmann::json;

json load(const std::string& name) {
  return json::parse(must(read_file(test::source_dir() / "docs" / "vectors" / name)));
}

std::string text(const json& object, const char* field) { return object.at(field); }

Bytes bytes(const json& object, const char* field) { return from_hex(text(object, field)).value(); }

template <class T>
T fixed(const json& object, const char* field) {
  return T::from(bytes(object, field)).value();
}

template <class Message>
Message parsed(const json& object, const char* field) {
  Message message;
  EXPECT_TRUE(message.ParseFromString(bytes(object, field))) << field;
  return message;
}

Device sender_of(const json& vectors) {
  const json& sender = vectors.at("sender");
  Device device(text(sender, "user"), text(sender, "device"));
  device.signing = {fixed<engine::PrivateKey>(sender, "signing_private_key"),
                    fixed<engine::PublicKey>(sender, "signing_key")};
  device.receipt_key = fixed<ReceiptKey>(sender, "receipt_key");
  return device;
}

class Reference : public EnvelopeTest {
 protected:
  /// What the script prints when `reader` opens an envelope from alice.
  std::string open_in_python(const v1::Envelope& envelope, const Device& reader) {
    const test::ScratchDir scratch;
    const std::string file = scratch.path() / "envelope";
    must(write_private_file(file, envelope.SerializeAsString(), IfExists::kFail));
    const std::string script = test::source_dir() / "tests" / "envelope" / "reference.py";
    const std::string command = "python3 -B '" + script + "' open '" + file + "' " +
                                to_hex(alice.signing.public_key) + " acme " +
                                reader.address.user() + " " + reader.address.device() + " " +
                                to_hex(reader.encryption.private_key.expose());
    // NOLINTNEXTLINE(bugprone-command-processor): the test wrote every word of it.
    FILE* pipe = popen(command.c_str(), "r");
    if (pipe == nullptr) return "cannot start a shell";
    std::string output(1 << 16, '\0');
    output.resize(std::fread(output.data(), 1, output.size(), pipe));
    pclose(pipe);
    return output;
  }
};

TEST_F(Reference, EveryReaderOpensTheVectorsAndAgreesOnIdsAndReceipts) {
  const json vectors = load("envelope.json");
  const Device sender = sender_of(vectors);
  for (const char* suite : {"sm2_sm4_gcm", "sm2_direct"}) {
    const json& vector = vectors.at(suite);
    const MessageId id = derive_message_id(engine, text(vector, "name"));
    EXPECT_EQ(to_hex(id), text(vector, "message_id"));
    ASSERT_FALSE(vector.at("readers").empty());
    for (const json& share : vector.at("readers")) {
      Device reader(text(share, "user"), text(share, "device"));
      reader.encryption.private_key = fixed<engine::PrivateKey>(share, "encryption_private_key");
      const auto envelope = parsed<v1::Envelope>(vector, "envelope");
      const Opened opened = open_all({{envelope, &reader, &sender, text(vectors, "tenant")}})[0];
      ASSERT_TRUE(succeeded(opened.status)) << suite;
      EXPECT_EQ(to_hex(opened.message), text(vector, "message"));
      EXPECT_EQ(to_hex(opened.receipt), text(share, "receipt"));
      EXPECT_EQ(expected_receipt(engine, sender.receipt_key, sender.address, id, reader.address),
                opened.receipt);
    }
  }
}

TEST_F(Reference, BothSidesAgreeOnTheLoginTranscriptsAndTheirSignatures) {
  const json vectors = load("login.json");
  for (const char* kind : {"enrolment", "login"}) {
    const json& exchange = vectors.at(kind);
    const auto hello = parsed<v1::Hello>(exchange, "hello");
    const auto challenge = parsed<v1::Challenge>(exchange, "challenge");
    const auto expect_signed = [&](LoginRole role, const char* side, const char* key_name,
                                   const Bytes& sent) {
      const engine::Digest transcript = login_transcript(engine, role, hello, challenge);
      EXPECT_EQ(to_hex(transcript), text(exchange.at(side), "transcript"));
      const auto key = fixed<engine::PublicKey>(vectors, key_name);
      const engine::Signature signature = engine::Signature::from(sent).value();
      engine::VerifyJob job{&key, transcript, &signature};
      engine.verify({&job, 1});
      EXPECT_EQ(job.outcome, engine::Outcome::kOk) << kind << " " << side;
    };
    expect_signed(LoginRole::kGateway, "gateway", "gateway_key", challenge.signature());
    expect_signed(LoginRole::kDevice, "device", "signing_key",
                  parsed<v1::Proof>(exchange, "proof").signature());
  }
}

TEST_F(Reference, TheVectorsInvitationHasTheFieldsOfTheApi) {
  const json vectors = load("login.json");
  const json& vector = vectors.at("invitation");
  const auto invitation = parsed<v1::Invitation>(vector, "serialised");
  ASSERT_EQ(invitation.contact().addresses_size(), 1);
  EXPECT_EQ(invitation.contact().addresses(0), text(vector, "address"));
  EXPECT_EQ(invitation.contact().tls_root(), text(vector, "tls_root"));
  EXPECT_EQ(invitation.contact().gateway_key(), bytes(vectors, "gateway_key"));
  EXPECT_EQ(invitation.tenant(), text(vectors, "tenant"));
  EXPECT_EQ(to_string(invitation.device()), text(vectors, "user") + "/" + text(vectors, "device"));
  EXPECT_EQ(invitation.code(), bytes(vector, "code"));
  EXPECT_EQ(invitation.expires_at_ms(), vector.at("expires_at_ms").get<int64_t>());
}

TEST_F(Reference, TheScriptOpensWhatTheLibrarySeals) {
  for (const Bytes& message : {Bytes(), random_bytes(1000)}) {
    for (const SealJob& job :
         {job_for(kHybrid, message, {&alice_laptop, &bob}), job_for(kDirect, message, {&bob})}) {
      const ReceiptValue receipt = expected_receipt(engine, alice.receipt_key, alice.address,
                                                    job.header.message_id(), bob.address);
      EXPECT_EQ(open_in_python(sealed(job), bob), to_hex(receipt) + " " + to_hex(message) + "\n");
    }
  }
}

TEST_F(Reference, TheScriptRefusesAForgery) {
  SealJob job = job_for(kHybrid, "secret"sv, {&bob});
  job.signing_key = &mallory.signing;
  EXPECT_EQ(open_in_python(sealed(job), bob), "refused: signature\n");
}

}  // namespace
}  // namespace smgate::envelope
