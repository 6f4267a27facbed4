#include "formats/paper.h"

#include "formats/ciphertexts.h"
#include "tests/formats/fixture.h"

namespace smgate::formats {
namespace {

class PaperFormat : public ::testing::Test {
 protected:
  Result<PaperMessage> open(const Bytes& sc) const {
    return open_paper_message(the_engine(), key, sc);
  }

  /// As equations 22 to 24 have it, with a fresh SC2.
  Bytes by_the_equations(const Bytes& secrets, const CiphertextForm& form) const {
    const auto recipient = engine::PublicKey::prefix_of('\4' + table.bytes("rpuk"));
    const Bytes both =
        table.bytes("sc1") +
        must(encrypt(the_engine(), std::array{Encryption{&recipient, secrets, form}})[0]);
    return both + the_engine().digest(both).copy();
  }

  const test::Vector table = test::load_vectors("paper.jsonl").front();
  const engine::PrivateKey key = engine::PrivateKey::prefix_of(table.bytes("rprk"));
};

TEST_F(PaperFormat, OpensTable2AndWhatTheEquationsDescribe) {
  std::vector<Bytes> inputs = spellings_of(table.bytes("sc"));
  inputs.push_back(table.text("sc1") + "\n04" + table.text("sc2") + "\n" + table.text("sc3"));
  const Bytes secrets = table.bytes("sk") + table.bytes("salt");
  inputs.push_back(by_the_equations(secrets, {Layout::kC1C3C2, PointForm::kBare}));
  inputs.push_back(by_the_equations(secrets, {Layout::kC1C2C3, PointForm::kUncompressed}));
  for (const Bytes& input : inputs) {
    const PaperMessage message = must(open(input));
    EXPECT_EQ(message.plaintext, table.bytes("message"));
    EXPECT_EQ(message.ack, the_engine().digest(table.bytes("salt")));
  }
}

TEST_F(PaperFormat, RefusesAChangeToAnyByteAndSecretsThatDoNotFit) {
  const Bytes sc = table.bytes("sc");
  for (size_t i = 0; i < sc.size(); ++i) {
    Bytes changed = sc;
    changed[i] ^= 1;
    EXPECT_TRUE(refused(open(changed), reason::kBadCheck, "SC3"));
    EXPECT_FALSE(open(sc.substr(0, i)).ok());
  }
  const auto other = the_engine().generate_key().private_key;
  EXPECT_TRUE(
      refused(open_paper_message(the_engine(), other, sc), reason::kCannotOpen, "this key"));
  EXPECT_TRUE(refused(open(by_the_equations(Bytes(56, '?'), {Layout::kC1C3C2})),
                      reason::kCannotOpen, "does not hold SK"));
  EXPECT_TRUE(refused(open(by_the_equations(Bytes(32, '?'), {Layout::kC1C3C2})),
                      reason::kCannotOpen, "SC1 does not open"));
}

}  // namespace
}  // namespace smgate::formats
