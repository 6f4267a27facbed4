#include "formats/ciphertexts.h"

#include "tests/formats/fixture.h"

namespace smgate::formats {
namespace {

Result<Decrypted> decrypt_one(const engine::PrivateKey& key, const Bytes& ciphertext,
                              std::optional<Layout> layout = {}) {
  return decrypt(the_engine(), std::array{Decryption{&key, ciphertext, layout}}).front();
}

Bytes strict_ciphertext(const engine::PublicKey& key, ByteView plaintext) {
  return must(encrypt(the_engine(), std::array{Encryption{&key, plaintext, {Layout::kC1C3C2}}})[0]);
}

std::vector<CiphertextForm> every_form() {
  std::vector<CiphertextForm> forms;
  for (const auto encoding : {Encoding::kBinary, Encoding::kHex, Encoding::kBase64}) {
    for (const auto layout : {Layout::kDer, Layout::kDerC1C2C3, Layout::kSdf}) {
      forms.push_back({layout, PointForm::kUncompressed, encoding});
    }
    for (const auto c1 : {PointForm::kUncompressed, PointForm::kBare, PointForm::kCompressed}) {
      forms.push_back({Layout::kC1C3C2, c1, encoding});
      forms.push_back({Layout::kC1C2C3, c1, encoding});
    }
  }
  return forms;
}

TEST(Ciphertexts, EveryVectorGivesItsPlaintextAndFormInEverySpellingOrIsRefused) {
  for (const char* file : {"sm2_decrypt.jsonl", "sm2_decrypt_quirks.jsonl"}) {
    for (const test::Vector& vector : test::load_vectors(file)) {
      SCOPED_TRACE(vector.text("id") + ": " + vector.text("note"));
      const auto key = engine::PrivateKey::prefix_of(vector.bytes("private_key"));
      const Bytes ciphertext = vector.bytes("ciphertext");
      const std::vector<Bytes> spellings = spellings_of(ciphertext);
      std::vector<Decryption> batch;
      batch.reserve(spellings.size());
      for (const Bytes& spelling : spellings) batch.push_back({&key, spelling});
      for (const Result<Decrypted>& result : decrypt(the_engine(), batch)) {
        ASSERT_EQ(result.ok(), vector.text("result") != "invalid");
        if (!result) continue;
        EXPECT_EQ(result->plaintext, vector.bytes("plaintext"));
        EXPECT_TRUE(name_of(result->form.layout).starts_with(vector.text("encoding")));
      }
      if (vector.text("result") == "valid") {
        const CiphertextForm form = must(decrypt_one(key, ciphertext)).form;
        const Bytes strict = must(read_ciphertext(the_engine(), ciphertext, form.layout))[0].strict;
        EXPECT_EQ(write_ciphertext(strict, form), ciphertext);
      }
    }
  }
}

TEST(Ciphertexts, TheFirstByteOfAFreshC1NeverDecidesItsForm) {
  const engine::KeyPair key = the_engine().generate_key();
  for (const char first : {'\x00', '\x02', '\x03', '\x04', '\x30', '\xff'}) {
    // With 32 bytes, not even the lengths tell C2 from C3.
    const Bytes plaintext = random_bytes(first == 4 ? 1 : 32);
    const Bytes strict = draw_until([&] { return strict_ciphertext(key.public_key, plaintext); },
                                    [&](const auto& one) { return one[1] == first; });
    for (const CiphertextForm& form : every_form()) {
      const Bytes written = write_ciphertext(strict, form);
      const Decrypted opened = must(decrypt_one(key.private_key, written));
      EXPECT_EQ(opened.plaintext, plaintext) << describe(form);
      EXPECT_EQ(describe(opened.form), describe(form));
      if (form.encoding != Encoding::kBinary) continue;
      EXPECT_FALSE(decrypt_one(key.private_key, written + '\1').ok()) << describe(form);
      EXPECT_FALSE(decrypt_one(key.private_key, written.substr(0, written.size() - 1)).ok());
    }
  }
}

TEST(Ciphertexts, ABadItemFailsAloneAndWithItsCause) {
  const engine::KeyPair key = the_engine().generate_key();
  const engine::PrivateKey& own = key.private_key;
  const engine::PrivateKey other = the_engine().generate_key().private_key;
  const Bytes strict = strict_ciphertext(key.public_key, "hello"sv);
  const Bytes swapped = write_ciphertext(strict, {Layout::kC1C2C3});
  const Bytes der = write_ciphertext(strict, {Layout::kDer});
  const Bytes trailing = der + '\n';
  const std::vector<Decryption> batch{{&other, strict},
                                      {&own, swapped},
                                      {&own, trailing},
                                      {&own, ByteView(strict).first(engine::kSm2Overhead)},
                                      {&own, strict},
                                      {&own, der, Layout::kC1C3C2},
                                      {&own, swapped, Layout::kC1C3C2},
                                      {&own, ByteView(strict).subspan(2)}};
  const auto results = decrypt(the_engine(), batch);
  EXPECT_TRUE(refused(results[0], reason::kCannotOpen, "made for another"));
  EXPECT_EQ(must(results[1]).plaintext, "hello");
  EXPECT_TRUE(refused(results[2], reason::kBadCiphertext, "trailing bytes"));
  EXPECT_TRUE(refused(results[3], reason::kBadCiphertext, "empty plaintext"));
  EXPECT_EQ(must(results[4]).plaintext, "hello");
  EXPECT_TRUE(refused(results[5], reason::kBadCiphertext, "is der, not c1c3c2"));
  EXPECT_TRUE(refused(results[6], reason::kCannotOpen, results[0].error().message));
  EXPECT_FALSE(results[7].ok());

  const auto sealed = encrypt(the_engine(), std::array{Encryption{&key.public_key, {}},
                                                       Encryption{&key.public_key, "a"sv}});
  EXPECT_TRUE(refused(sealed[0], reason::kBadRequest, "plaintext is empty"));
  EXPECT_EQ(must(decrypt_one(own, must(sealed[1]))).plaintext, "a");
}

}  // namespace
}  // namespace smgate::formats
