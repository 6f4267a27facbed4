#include <thread>

#include "base/await.h"
#include "base/encoding.h"
#include "formats/keys.h"
#include "gateway/custody/key_service.h"
#include "tests/engine/sm2/oracle.h"
#include "tests/gateway/directory/fixture.h"

namespace smgate::test {
namespace {

class Crypto : public DirectoryRig {
 protected:
  /// Keeps the call's ticket in `ticket`.
  template <class Response, class Request>
  Result<Response> ask(const gateway::Caller& caller, const Request& request) {
    Response response;
    SMGATE_TRY(await<Status>([&](const auto& done) {
      ticket = services().crypto.serve(caller, request, response, done);
    }));
    return response;
  }

  Result<v1::CreateKeyResponse> create_key(const gateway::Caller& caller, const std::string& name,
                                           const std::string& owner = "", const Bytes& key = "",
                                           const Bytes& password = "") {
    v1::CreateKeyRequest request;
    request.set_name(name);
    request.set_owner(owner);
    request.set_private_key(key);
    request.set_password(password);
    return gateway::create_key(services().context, caller, request);
  }

  /// OpenSSL's own key pair, which the gateway then holds under `name`.
  engine::KeyPair import_key(const std::string& name) {
    engine::KeyPair pair = Seeded(1).key_pair();
    must(create_key(backend(), name, "", to_hex(pair.private_key.expose())));
    return pair;
  }

  static Texts key_names(const gateway::Caller& caller) {
    Texts names;
    v1::ListKeysRequest request;
    request.set_page_size(1);
    do {
      const auto page = must(gateway::list_keys(caller, request));
      for (const v1::NamedKey& key : page.keys()) names.push_back(key.name());
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return names;
  }

  static v1::Draft& add_draft(v1::SealRequest& request, const v1::Address& from,
                              const std::string& to) {
    v1::Draft& draft = *request.add_drafts();
    *draft.mutable_sender() = from;
    draft.set_user(to);
    draft.set_message_id(random_bytes(16));
    draft.set_plaintext("你好");
    return draft;
  }

  template <class Request>
  static v1::Envelope& add_item(Request& request, const v1::Address& reader,
                                const v1::Submission& sealed) {
    v1::OpenItem& item = *request.add_items();
    *item.mutable_reader() = reader;
    return *item.mutable_envelope() = sealed.envelope();
  }

  static v1::DigestRequest digest_of(const Texts& messages) {
    v1::DigestRequest request;
    request.mutable_messages()->Add(messages.begin(), messages.end());
    return request;
  }

  gateway::CryptoDesk::Ticket ticket;
};

TEST_F(Crypto, SealsWhatSubmitAcceptsAndTheReaderOpens) {
  const v1::Address bot = add_held_device("bot");
  v1::SealRequest request;
  add_draft(request, bot, "ann");
  add_draft(request, add_held_device("other"), "ann");
  add_draft(request, bo.address, "ann");
  add_draft(request, bot, "nobody");
  add_draft(request, bot, "ann").set_message_id("short");
  const auto sealed = ask<v1::SealResponse>(backend({"bot", "bo"}), request);
  EXPECT_EQ(reasons_in(sealed),
            (Texts{"", "NOT_ALLOWED", "WRONG_CUSTODY", "UNKNOWN_USER", "BAD_REQUEST"}));
  EXPECT_EQ(waiting(session(ann)).size(), 0U);

  v1::Submission submission;
  *submission.mutable_envelope() = sealed->results(0).envelope();
  EXPECT_EQ(outcome(backend(), submission), "accepted");
  EXPECT_EQ(texts(ann, waiting(session(ann))), Texts{"你好"});

  must(registrar().suspend_users(operator_of(), with_ids<v1::SuspendUsersRequest>({"bot"})));
  EXPECT_EQ(reasons_in(ask<v1::SealResponse>(backend(), request))[0], "SUSPENDED");
}

TEST_F(Crypto, OpensOnlyWhatPassesEveryCheckForAReaderThatTheTokenCovers) {
  const v1::Address bot = add_held_device("bot");
  const v1::Address other = add_held_device("other");
  const v1::Submission good = seal(ann, "bot", "hello");
  Phone forger = ann;
  forger.signing = engine.generate_key();
  const auto for_another_key = [&](auto&, auto& recipients) {
    recipients[0].key = bo.encryption.public_key;
  };
  v1::OpenRequest request;
  add_item(request, bot, good);
  add_item(request, bot, good).mutable_body()->front() ^= 1;
  add_item(request, bot, seal(forger, "bot", "hello"));
  add_item(request, bot, seal(ann, "bot", "hello", for_another_key));
  add_item(request, bot, seal(ann, "other", "hello"));
  add_item(request, other, seal(ann, "other", "hello"));
  add_item(request, bo.address, seal(ann, "bo", "hello"));
  add_item(request, bot, {});
  const auto opened = ask<v1::OpenResponse>(backend({"bot", "bo"}), request);
  const Texts reasons = reasons_in(opened);
  EXPECT_EQ(Texts(reasons.begin(), reasons.end() - 1),
            (Texts{"", "BAD_DIGEST", "BAD_SIGNATURE", "CANNOT_OPEN", "WRONG_ADDRESSEE",
                   "NOT_ALLOWED", "WRONG_CUSTODY"}));
  EXPECT_NE(reasons.back(), "");
  EXPECT_EQ(opened->results(0).opened().plaintext(), "hello");

  revoke(bot);
  EXPECT_EQ(reasons_in(ask<v1::OpenResponse>(backend(), request))[0], "UNKNOWN_DEVICE");
}

TEST_F(Crypto, DecapsulatesTheBodysKeyOnlyIfTheBodyIsSound) {
  const v1::Address bot = add_held_device("bot");
  const v1::Submission good =
      seal(ann, "bot", "hello", [](auto& header, auto&) { header.set_receipt_wanted(true); });
  v1::DecapsulateRequest request;
  add_item(request, bot, good);
  add_item(request, bot, good).mutable_body()->front() ^= 1;
  add_item(request, bot, seal(ann, "bot", "hello", [](auto& header, auto&) {
             header.set_suite(v1::SUITE_SM2_DIRECT);
           }));
  const auto answer = ask<v1::DecapsulateResponse>(backend(), request);
  ASSERT_EQ(reasons_in(answer), (Texts{"", "BAD_DIGEST", "BAD_REQUEST"}));

  const v1::Decapsulation& found = answer->results(0).decapsulation();
  const auto key = engine::Sm4Key::from(found.key()).value();
  const Bytes nonce(engine::kGcmNonceSize, '\0');
  Bytes text(5, '\0');
  engine::GcmJob job{&key, nonce, good.envelope().header(), good.envelope().body(), writable(text)};
  engine.open({&job, 1});
  EXPECT_EQ(text, "hello");
  EXPECT_EQ(engine.digest(found.receipt()).copy(), good.envelope().capsules(0).receipt_hash());
}

TEST_F(Crypto, SignaturesAgreeWithOpenSsl) {
  const engine::KeyPair pair = import_key("seal");
  add_held_device("bot");
  v1::SignRequest sign;
  for (const char* name : {"seal", "seal", "seal", "bot/held"}) {
    sign.add_items()->set_key_name(name);
    sign.mutable_items()->rbegin()->set_message("contract");
  }
  sign.mutable_items(1)->set_user_id("");
  sign.mutable_items(1)->set_format(v1::SIGNATURE_FORMAT_RAW);
  sign.mutable_items(2)->set_user_id(Bytes(8192, 'i'));
  const auto made = ask<v1::SignResponse>(backend(), sign);
  ASSERT_EQ(reasons_in(made), (Texts{"", "", "BAD_REQUEST", "UNKNOWN_KEY"}));
  EXPECT_TRUE(openssl::verify(pair.public_key, Bytes("contract"), engine::kDefaultUserId,
                              openssl::signature_from_der(made->results(0).signature()).value()));
  EXPECT_TRUE(openssl::verify(pair.public_key, Bytes("contract"), Bytes(),
                              engine::Signature::from(made->results(1).signature()).value()));

  v1::VerifyItem theirs;
  theirs.set_public_key(to_hex(pair.public_key));
  theirs.set_message("contract");
  theirs.set_signature(openssl::sign(pair, theirs.message(), engine::kDefaultUserId).copy());
  v1::VerifyRequest verify;
  for (int i = 0; i < 4; ++i) *verify.add_items() = theirs;
  verify.mutable_items(1)->set_message("contrary");
  verify.mutable_items(2)->set_user_id("");
  verify.mutable_items(3)->set_public_key("rubbish");
  const auto checked = ask<v1::VerifyResponse>(backend(), verify);
  EXPECT_EQ(reasons_in(checked), (Texts{"", "BAD_SIGNATURE", "BAD_SIGNATURE", "BAD_KEY"}));
  for (int i = 0; i < 4; ++i) EXPECT_EQ(checked->results(i).valid(), i == 0);
}

TEST_F(Crypto, CiphertextsAgreeWithOpenSsl) {
  const engine::KeyPair pair = import_key("inbox");
  v1::EncryptRequest encrypt;
  for (const int format : {0, 1, 3, 9}) {
    v1::EncryptItem& item = *encrypt.add_items();
    item.set_public_key(pair.public_key.copy());
    item.set_plaintext("secret");
    item.set_format(static_cast<v1::CiphertextFormat>(format));
  }
  encrypt.add_items()->set_public_key(pair.public_key.copy());
  const auto made = ask<v1::EncryptResponse>(backend(), encrypt);
  ASSERT_EQ(reasons_in(made), (Texts{"", "", "", "BAD_REQUEST", "BAD_REQUEST"}));
  EXPECT_EQ(openssl::decrypt(pair, made->results(0).ciphertext()), "secret");
  EXPECT_EQ(
      openssl::decrypt(pair, openssl::ciphertext_from_der(made->results(1).ciphertext()).value()),
      "secret");

  v1::DecryptRequest decrypt;
  for (const Bytes& ciphertext :
       {openssl::encrypt(pair.public_key, Bytes("secret")), made->results(2).ciphertext(),
        openssl::encrypt(ann.encryption.public_key, Bytes("secret")), Bytes("rubbish")}) {
    decrypt.add_items()->set_key_name("inbox");
    decrypt.mutable_items()->rbegin()->set_ciphertext(ciphertext);
  }
  const auto read = ask<v1::DecryptResponse>(backend(), decrypt);
  ASSERT_EQ(reasons_in(read), (Texts{"", "", "CANNOT_OPEN", "BAD_CIPHERTEXT"}));
  EXPECT_EQ(read->results(0).decryption().plaintext(), "secret");
  EXPECT_EQ(read->results(0).decryption().format(), v1::CIPHERTEXT_FORMAT_C1C3C2);
  EXPECT_EQ(read->results(1).decryption().format(), v1::CIPHERTEXT_FORMAT_C1C2C3);
}

TEST_F(Crypto, DigestsKeepTheirOrderAcrossEngineBatches) {
  Texts messages = numbered("message", 100);
  messages[0] = "abc";
  const auto hashed = must(ask<v1::DigestResponse>(backend(), digest_of(messages)));
  EXPECT_EQ(to_hex(hashed.results(0).digest()),  // GB/T 32905, A.1.
            "66c7f0f462eeedd9d1f2d46bdc10e4e24167c4875cf2f7a2297da02b8f4ba8e0");
  for (size_t i = 0; i < messages.size(); ++i) {
    EXPECT_EQ(hashed.results(static_cast<int>(i)).digest(), engine.digest(messages[i]).copy());
  }
  EXPECT_EQ(must(ask<v1::DigestResponse>(backend(), digest_of({}))).results_size(), 0);
  EXPECT_TRUE(
      failed_with(ask<v1::DigestResponse>(backend(), digest_of(Texts(1025))), reason::kTooLarge));
}

TEST_F(Crypto, NamedKeysLastUntilTheyOrTheirOwnersAreDeleted) {
  must(create_key(backend(), "shared"));
  must(create_key(backend(), "spare"));
  must(create_key(backend({"ann"}), "anns", "ann"));
  must(create_key(backend(), "bos", "bo"));
  EXPECT_TRUE(failed_with(create_key(backend(), "anns"), reason::kKeyExists));
  EXPECT_TRUE(failed_with(create_key(backend({"ann"}), "x"), reason::kNotAllowed));
  EXPECT_TRUE(failed_with(create_key(backend(), "x", "nobody"), reason::kUnknownUser));
  EXPECT_TRUE(failed_with(create_key(backend(), ""), reason::kBadName));
  add_tenant("strict", false);
  EXPECT_TRUE(failed_with(create_key(backend({}, "strict"), "x"), reason::kWrongCustody));
  restart();
  EXPECT_EQ(key_names(backend()), (Texts{"anns", "bos", "shared", "spare"}));
  EXPECT_EQ(key_names(backend({"ann"})), Texts{"anns"});

  v1::DeleteKeyRequest deletion;
  deletion.set_name("spare");
  EXPECT_TRUE(failed_with(gateway::delete_key(backend({"ann"}), deletion), reason::kUnknownKey));
  must(gateway::delete_key(backend(), deletion));
  EXPECT_EQ(delete_user("bo"), "");
  EXPECT_EQ(key_names(backend()), (Texts{"anns", "shared"}));
  restart();
  EXPECT_EQ(key_names(backend()), (Texts{"anns", "shared"}));
}

TEST_F(Crypto, ATenantMayHaveTenThousandNamedKeys) {
  // Written in one commit, as records.NamedKey { name, public_key, private_key }.
  const Bytes pair = "\x12\x41" + ann.signing.public_key.copy() + "\x1a\x20" +
                     ann.signing.private_key.expose().copy();
  std::vector<gateway::RecordChange> records;
  for (uint64_t id = 10'001; id < 20'000; ++id) {
    records.push_back({gateway::RecordKind::kNamedKey, id,
                       Bytes("\x0a\x05").append(std::to_string(id)).append(pair)});
  }
  must(const_cast<gateway::Vault&>(operator_of().tenant->vault()).write_all(std::move(records)));
  restart();
  must(create_key(backend(), "last"));
  EXPECT_TRUE(failed_with(create_key(backend(), "one more"), reason::kQuotaExceeded));
}

TEST_F(Crypto, ImportsAKeyUnderAPassword) {
  const Bytes locked = must(formats::write_private_key(ann.signing, "correct horse"));
  EXPECT_TRUE(failed_with(create_key(backend(), "k", "", locked), reason::kBadPassword));
  EXPECT_TRUE(failed_with(create_key(backend(), "k", "", "", "lonely"), reason::kBadRequest));
  EXPECT_EQ(must(create_key(backend(), "k", "", locked, "correct horse")).key().public_key(),
            ann.signing.public_key.copy());
}

TEST_F(Crypto, ItemsThatWouldOverfillTheResponseAreRefusedByName) {
  const v1::Address bot = add_held_device("bot");
  v1::SealRequest request;
  for (int i = 0; i < 2; ++i) {
    add_draft(request, bot, "ann").set_plaintext(Bytes(2 * gateway::kMiB, 'x'));
  }
  add_draft(request, bot, "ann");
  const auto sealed = ask<v1::SealResponse>(backend(), request);
  EXPECT_EQ(reasons_in(sealed), (Texts{"", "TOO_LARGE", ""}));
  EXPECT_LE(sealed->ByteSizeLong(), kGrpcDefaultLimit);
}

TEST_F(Crypto, ATenantIsHeldToItsMemoryAndItsRateAndOthersAreNot) {
  config.limits.tenant_buffer_bytes = 200'000;
  config.limits.messages_per_second = 10;
  restart();
  add_tenant("rival");
  must(ask<v1::DigestResponse>(backend(), digest_of({Bytes(100'000, 'x')})));
  gateway::CryptoDesk::Ticket unread = ticket;
  EXPECT_TRUE(
      failed_with(ask<v1::DigestResponse>(backend(), digest_of({"a"})), reason::kOverloaded));
  must(ask<v1::DigestResponse>(backend({}, "rival"), digest_of({"a"})));
  unread.reset();
  // The worker that answered may still be letting go of the call.
  const gateway::Caller caller = backend();
  for (int tries = 0; !ask<v1::DigestResponse>(caller, digest_of(Texts(150))); ++tries) {
    ASSERT_LT(tries, 6000);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  ticket.reset();
  const auto refused = ask<v1::DigestResponse>(backend(), digest_of({"a"}));
  ASSERT_TRUE(failed_with(refused, reason::kRateLimited));
  clock_offset = refused.error().retry_after + std::chrono::seconds(1);
  must(ask<v1::DigestResponse>(backend(), digest_of({"a"})));
}

TEST_F(Crypto, AShortRequestCountsForAllThatItTakesOnceParsed) {
  config.limits.tenant_buffer_bytes = 200'000;
  restart();
  v1::OpenRequest request;
  v1::Envelope& envelope = *request.add_items()->mutable_envelope();
  while (envelope.capsules_size() < 5000) envelope.add_capsules();
  must(ask<v1::OpenResponse>(backend(), request));
  const gateway::CryptoDesk::Ticket unread = std::exchange(ticket, nullptr);
  EXPECT_TRUE(
      failed_with(ask<v1::DigestResponse>(backend(), digest_of({"a"})), reason::kOverloaded));
  ticket.reset();
}

TEST_F(Crypto, ATokenThatLapsesWhileItsItemsWaitGetsNothing) {
  const gateway::Caller caller = backend();
  clock_offset = std::chrono::days(366);
  EXPECT_TRUE(
      failed_with(ask<v1::DigestResponse>(caller, digest_of({"a"})), reason::kTokenExpired));
}

}  // namespace
}  // namespace smgate::test
