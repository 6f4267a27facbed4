#include "formats/user_table.h"

#include "formats/keys.h"
#include "formats/text.h"
#include "tests/formats/fixture.h"

namespace smgate::formats {
namespace {

Result<UserTable> table_in(const Bytes& file) {
  return read_user_table(the_engine(), file, "main");
}

/// The rows as "user/device ", with a star for gateway custody, and then the mistakes.
std::string outline_of(const Bytes& file) {
  const UserTable table = must(table_in(file));
  std::string text;
  for (const UserRow& row : table.rows) {
    text += row.user + "/" + row.device + (row.gateway_custody ? "* " : " ");
  }
  for (const Error& mistake : table.mistakes) text += mistake.message;
  return text;
}

TEST(UserTable, IsTheSameHoweverASpreadsheetSavesIt) {
  const std::string plain = "user,device,custody\n007,,\nbot,desk,gateway\n";
  for (
      const Bytes& file : {
          plain,
          "\ufeff" + replaced(plain, "\n", "\r\n"),
          replaced(plain, "\n", "\r"),
          utf16_of_ascii(replaced(plain, ",", "\t")),
          "sep=;\n" + replaced(plain, ",", ";"),
          "User,,\n\"Exported\" today; by hand\n,,\n" + replaced(plain, "\n", ",,\n\n,,\n"),
          plain + "user,device,custody\n",
          "ID,Custody (optional), USER_NAME *,Device Name\n1,,=\"007\"\n2,Gateway,\u3000bot ,desk"s,
          ",\"User ID\",Remark,Device,Custody\n,\"007\",\"a, \"\"b\"\"\nc\"\n,bot,,desk,gateway"s,
          "序号;用户名（必填）;设备;托管方式\n1;007;;设备\n2;bot;desk;网关"s,
      }) {
    EXPECT_EQ(outline_of(file), "007/main bot/desk* ") << file;
  }
}

TEST(UserTable, ReadsChineseInGbkAndUtf16AndSaysWhatItAssumed) {
  // 用户,部门 and 张三,東. In GBK the last character ends with the byte of a separator, |.
  const Bytes gbk = "list\r\n\xd3\xc3\xbb\xa7,\xb2\xbf\xc3\xc5\r\n\xd5\xc5\xc8\xfd,\x96\x7c\r\n";
  EXPECT_EQ(outline_of(gbk), "张三/main ");
  EXPECT_EQ(must(table_in(gbk)).notes,
            (std::vector<std::string>{"The file is not UTF-8, and was read as GBK.",
                                      "The header is on line 2. What stands above it is ignored.",
                                      "The column \"部门\" is ignored."}));
  EXPECT_EQ(outline_of("\xfe\xff\x75\x28\x62\x37\x00\x0a\x5f\x20\x4e\x09"s), "张三/main ");
}

TEST(UserTable, TakesPublicKeysInAnyForm) {
  const engine::PublicKey signing = the_engine().generate_key().public_key;
  const engine::PublicKey encryption = the_engine().generate_key().public_key;
  const UserTable table = must(
      table_in("user,Encryption key,签名公钥\nalice,\"" +
               to_pem(write_public_key(encryption, PublicKeyForm::kSpki), "PUBLIC KEY") + "\"," +
               to_hex(write_public_key(signing, PublicKeyForm::kCompressed)) + "\nbob"));
  ASSERT_EQ(table.rows.size(), 2);
  EXPECT_EQ(table.rows[0].signing_key, signing);
  EXPECT_EQ(table.rows[0].encryption_key, encryption);
  EXPECT_EQ(table.rows[1].line, 7);
  EXPECT_FALSE(table.rows[1].has_device());
}

TEST(UserTable, NamesTheLineAndCauseOfEveryMistake) {
  const engine::KeyPair key = the_engine().generate_key();
  const std::string point = to_hex(key.public_key);
  const std::string scalar = to_hex(key.private_key.expose());
  const std::pair<std::string, std::string> rows[] = {
      {",phone", "user is missing"},
      {"alice,main", "on line 2 too"},
      {"1.38E+10", "rounded"},
      {"合计：3", "a total"},
      {"```", "a remark"},
      {"a,,cloud", "custody must be"},
      {"b,,," + point, "needs both"},
      {"c,,gateway," + point + "," + point, "gateway makes"},
      {"d,,," + point + "," + scalar, "encryption key is refused. This is a private key"},
      {"e,,,,,extra", "more cells"},
      {"\"f\"g,h", "closing quote"},
      {"\"i\nj", "never closes"},
  };
  std::string file = "user,device,custody,signing key,encryption key\nalice\n\n";
  for (const auto& row : rows) file += row.first + "\n";
  const UserTable table = must(table_in(file));
  EXPECT_EQ(table.rows.size(), 1);
  ASSERT_EQ(table.mistakes.size(), std::size(rows));
  for (size_t i = 0; i < std::size(rows); ++i) {
    const std::string& message = table.mistakes[i].message;
    EXPECT_TRUE(message.starts_with("line " + std::to_string(i + 4) + ": ")) << message;
    EXPECT_TRUE(refused(Status(table.mistakes[i]), kBadText, rows[i].second));
    EXPECT_EQ(message.find(scalar), std::string::npos);
  }
}

TEST(UserTable, RefusesAFileThatItWouldHaveToGuessAt) {
  EXPECT_TRUE(refused(table_in(""), kBadText, "no header"));
  EXPECT_TRUE(refused(table_in("alice\nbob\n"), kBadText, "no header"));
  EXPECT_TRUE(refused(table_in("user,account\na,b\n"), kBadText, "means the same"));
  EXPECT_TRUE(refused(table_in("PK\3\4"), kBadText, "workbook"));
  EXPECT_TRUE(refused(table_in("user\nJos\xe9\n"), kBadText, "line 2: this is not text"));
  EXPECT_TRUE(refused(table_in(utf16_of_ascii("user").substr(2)), kBadText, "byte order mark"));
}

}  // namespace
}  // namespace smgate::formats
