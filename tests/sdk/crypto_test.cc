#include "sdk/cpp/crypto.h"

#include <openssl/evp.h>

#include "tests/sdk/fixture.h"

namespace smgate::test {
namespace {

sdk::Crypto crypto_of(const Acme& acme) {
  return sdk::Crypto(
      sdk::Connection(acme.gateway.add_backend("acme", {.scopes = {v1::SCOPE_CRYPTO}})));
}

TEST(SdkCrypto, DigestsOfManyBatchesAgreeWithOpenSslAndOneTooLargeFailsAlone) {
  const Acme acme("[limits]\nmax_batch_items = 64\n");
  std::vector<Bytes> messages(200);
  for (size_t i = 0; i < messages.size(); ++i) messages[i] = random_bytes(i);
  messages[100].resize(must(acme.alice.connection().limits()).max_batch_bytes() + 1);
  const auto digests = crypto_of(acme).digest(messages);
  ASSERT_EQ(digests.size(), messages.size());
  EXPECT_TRUE(failed_with(digests[100], reason::kTooLarge));
  for (size_t i = 0; i < messages.size(); ++i) {
    if (i == 100) continue;
    Bytes expected(32, '\0');
    EVP_Digest(messages[i].data(), messages[i].size(), writable(expected).data(), nullptr,
               EVP_sm3(), nullptr);
    EXPECT_EQ(must(digests[i]), expected);
  }
  const sdk::Crypto unscoped{sdk::Connection(acme.gateway.add_backend("acme"))};
  EXPECT_TRUE(failed_with(unscoped.digest({messages.data(), 1})[0], reason::kNotAllowed));
}

TEST(SdkCrypto, ANamedKeySignsAndDecryptsUntilItIsDeleted) {
  const Acme acme;
  const sdk::Crypto crypto = crypto_of(acme);
  v1::CreateKeyRequest wanted;
  wanted.set_name("invoices");
  const v1::NamedKey key = must(crypto.create_key(wanted));
  EXPECT_EQ(must(crypto.list_keys()).at(0).public_key(), key.public_key());

  v1::SignItem invoice;
  invoice.set_key_name("invoices");
  invoice.set_message("¥8,600");
  std::vector<v1::VerifyItem> claims(2);
  claims[0].set_public_key(key.public_key());
  claims[0].set_signature(must(crypto.sign({&invoice, 1})[0]));
  claims[1] = claims[0];
  claims[0].set_message("¥8,600");
  claims[1].set_message("¥9,600");
  const std::vector<Status> verdicts = crypto.verify(claims);
  EXPECT_TRUE(succeeded(verdicts[0]));
  EXPECT_TRUE(failed_with(verdicts[1], reason::kBadSignature));

  v1::EncryptItem secret;
  secret.set_public_key(key.public_key());
  secret.set_plaintext("psst");
  v1::DecryptItem sealed;
  sealed.set_key_name("invoices");
  sealed.set_ciphertext(must(crypto.encrypt({&secret, 1})[0]));
  EXPECT_EQ(must(crypto.decrypt({&sealed, 1})[0]).plaintext(), "psst");

  must(crypto.delete_key("invoices"));
  EXPECT_TRUE(failed_with(crypto.sign({&invoice, 1})[0], reason::kUnknownKey));
}

TEST(SdkCrypto, WhatTheGatewaySealsADeviceOpensAndTheOtherWayRound) {
  Acme acme;
  acme.gateway.add_held_device("acme", {"bot", "main"});
  const sdk::Crypto crypto = crypto_of(acme);
  v1::Draft draft;
  *draft.mutable_sender() = envelope::make_address("bot", "main");
  draft.set_user("alice");
  draft.set_message_id(random_bytes(sdk::MessageId::kSize));
  draft.set_plaintext("ping");
  v1::Delivery delivery;
  *delivery.mutable_envelope() = must(crypto.seal({&draft, 1})[0]);
  Collected got;
  must(acme.alice.open({&delivery, 1}, got.handlers()));
  EXPECT_EQ(got.bodies(), Bodies{"ping"});

  v1::OpenItem reply;
  *reply.mutable_reader() = draft.sender();
  *reply.mutable_envelope() = seal(acme.alice, {"bot", "pong"});
  EXPECT_EQ(must(crypto.open({&reply, 1})[0]).plaintext(), "pong");
  EXPECT_EQ(must(crypto.decapsulate({&reply, 1})[0]).key().size(), engine::Sm4Key::kSize);
}

}  // namespace
}  // namespace smgate::test
