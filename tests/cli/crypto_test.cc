// `smgate key`, `sm2` and `paper`. The vectors go through the commands with no format given.

#include <nlohmann/json.hpp>

#include "base/encoding.h"
#include "tests/support/shell.h"
#include "tests/support/vectors.h"

namespace smgate::test {
namespace {

class CliCrypto : public ::testing::Test, public Shell {
 protected:
  bool has(const std::string& name) const { return exists(folder() / name); }
  bool is_private(const std::string& name) const {
    using std::filesystem::perms;
    return status(folder() / name).permissions() == (perms::owner_read | perms::owner_write);
  }
  std::string shown(const Words& arguments, const std::string& field) {
    return nlohmann::json::parse(output_of(arguments)).at(field);
  }
  static std::vector<Vector> vectors_and_quirks(const std::string& stem) {
    std::vector<Vector> vectors = load_vectors(stem + ".jsonl");
    std::ranges::move(load_vectors(stem + "_quirks.jsonl"), std::back_inserter(vectors));
    return vectors;
  }
};

TEST_F(CliCrypto, ShowsEveryKeyOfTheVectorsOrRefusesIt) {
  for (const Vector& vector : load_vectors("keys.jsonl")) {
    SCOPED_TRACE(vector.text("file"));
    Words show{"key", "show", "--json", source_dir() / "tests/vectors/keys" / vector.text("file")};
    if (vector.text("file").starts_with("encrypted")) {
      write("password", vector.text("password") + "\n");
      show.insert(show.end(), {"--password-file", "password"});
    }
    if (vector.text("result") == "invalid") {
      EXPECT_TRUE(failed_saying(run(show), "[BAD_KEY]"));
    } else {
      EXPECT_EQ(shown(show, "public_key"), vector.text("public_key"));
    }
  }
}

TEST_F(CliCrypto, DecryptsEveryCiphertextOfTheVectorsOrWritesNothing) {
  for (const Vector& vector : vectors_and_quirks("sm2_decrypt")) {
    const std::string& out = vector.text("id");
    SCOPED_TRACE(out);
    write("key", vector.text("private_key"));
    write("in", vector.bytes("ciphertext"));
    const Ran ran = run({"sm2", "decrypt", "--key", "key", "--in", "in", "--out", out});
    if (vector.text("result") == "invalid") {
      EXPECT_TRUE(failed_saying(ran, "ciphertext"));
      EXPECT_FALSE(has(out));
    } else {
      ASSERT_EQ(ran.status, 0) << ran.err;
      EXPECT_EQ(read(out), vector.bytes("plaintext"));
      EXPECT_TRUE(contains(ran.err, "The ciphertext was " + vector.text("encoding")));
    }
  }
}

TEST_F(CliCrypto, GivesEverySignatureOfTheVectorsItsVerdict) {
  for (const Vector& vector : vectors_and_quirks("sm2_verify")) {
    write("key", vector.text("public_key"));
    write("in", vector.bytes("message"));
    write("signature", vector.bytes("signature"));
    Words verify{"sm2", "verify", "--key", "key", "--in", "in", "--signature", "signature"};
    if (const Bytes id = vector.bytes("user_id"); id.find('\0') != Bytes::npos) {
      verify.insert(verify.end(), {"--id-hex", to_hex(id)});
    } else if (id != "1234567812345678") {
      verify.insert(verify.end(), {"--id", id});
    }
    EXPECT_EQ(run(verify).status, vector.text("result") == "invalid" ? 1 : 0) << vector.text("id");
  }
}

TEST_F(CliCrypto, ANewKeyIsPrivateAndNoCommandWritesOverIt) {
  output_of({"key", "generate", "--out", "key", "--public-out", "public"});
  const std::string pem = read("key");
  EXPECT_TRUE(is_private("key"));
  EXPECT_EQ(output_of({"key", "convert", "key", "--public"}), read("public"));
  EXPECT_TRUE(failed_saying(run({"key", "generate", "--out", "key"}), "exists already"));
  EXPECT_TRUE(failed_saying(run({"key", "convert", "public", "--out", "key"}), "exists already"));
  EXPECT_TRUE(
      failed_saying(run({"sm2", "sign", "--key", "key", "--signature", "./key"}), "is the key"));
  EXPECT_EQ(read("key"), pem);
}

TEST_F(CliCrypto, APasswordFileMayBeSavedAsWindowsDoes) {
  write("unix", "口令 1\n");
  write("windows", "\ufeff口令 1\r\n");
  output_of({"key", "generate", "--out", "key", "--password-file", "unix"});
  EXPECT_TRUE(failed_saying(run({"key", "show", "key"}), "--password-file"));
  EXPECT_EQ(shown({"key", "show", "--json", "--password-file", "windows", "key"}, "form"),
            "encrypted PKCS#8, PEM");
}

TEST_F(CliCrypto, SaysWhichFormItFoundAndWhichUserIdWouldPass) {
  write("key", output_of({"key", "generate"}));
  write("in", output_of({"sm2", "encrypt", "--key", "key", "--format", "C1C2C3", "--c1", "bare",
                         "--encoding", "base64"},
                        "hello"));
  EXPECT_EQ(output_of({"sm2", "decrypt", "--key", "key", "--in", "in", "--out", "out", "--json"}),
            R"({"format":"c1c2c3","c1":"bare","encoding":"base64","bytes":5})"
            "\n");
  EXPECT_TRUE(is_private("out"));
  EXPECT_TRUE(failed_saying(
      run({"sm2", "decrypt", "--key", "key", "--in", "in", "--out", "out", "--format", "der"}),
      "not der"));
  EXPECT_EQ(read("out"), "hello");

  output_of({"sm2", "sign", "--key", "key", "--id", "", "--signature", "signature"}, "hello");
  EXPECT_TRUE(
      failed_saying(run({"sm2", "verify", "--key", "key", "--signature", "signature"}, "hello"),
                    "passes under the empty user ID"));
}

TEST_F(CliCrypto, ARequestThatMakesNoSenseFailsWithItsCause) {
  write("key", output_of({"key", "generate"}));
  write("public", output_of({"key", "convert", "key", "--format", "compressed"}));
  const std::vector<std::pair<Words, std::string>> cases{
      {{"sm2", "encrypt", "--key", "public", "--out", "out"}, "plaintext is empty"},
      {{"sm2", "encrypt", "--key", "public", "--c1", "bare"}, "--c1 needs"},
      {{"sm2", "decrypt", "--key", "public", "--out", "out"}, "Give the private key"},
      {{"sm2", "sign", "--key", "key", "--signature", "out", "--id-hex", "x"}, "--id-hex"},
      {{"sm2", "verify", "--key", "key", "--signature", "-"}, "Only one input"},
      {{"key", "convert", "public", "--format", "sec1", "--out", "out"}, "cannot be sec1"},
      {{"key", "generate", "--format", "raw", "--encoding", "pem"}, "hex, base64 or binary"},
      {{"key", "generate", "--password-file", "-", "--out", "out"}, "password is empty"},
      {{"key", "show", "missing"}, "Cannot read missing"},
  };
  for (const auto& [arguments, cause] : cases) EXPECT_TRUE(failed_saying(run(arguments), cause));
  EXPECT_FALSE(has("out"));
}

TEST_F(CliCrypto, OpensThePapersTable2AndPrintsItsAck) {
  const Vector table = load_vectors("paper.jsonl").front();
  for (const char* name : {"rprk", "sc", "sc1", "sc2", "sc3"}) write(name, table.text(name) + "\n");
  const std::string ack = output_of({"sm3"}, table.bytes("salt")).substr(0, 64);
  EXPECT_EQ(output_of({"paper", "open", "--key", "rprk", "--in", "sc"}),
            "ACK: " + ack + "\nMessage: " + table.bytes("message") + "\n");
  EXPECT_EQ(
      shown({"paper", "open", "--key", "rprk", "--in", "sc1", "sc2", "sc3", "--out", "m", "--json"},
            "ack"),
      ack);
  EXPECT_EQ(read("m"), table.bytes("message"));
}

}  // namespace
}  // namespace smgate::test
