// What a stolen disk or log would give away.

#include "base/encoding.h"
#include "base/file.h"
#include "tests/sdk/fixture.h"

namespace smgate::test {
namespace {

namespace fs = std::filesystem;

/// Random, so that no compression could hide it from the search.
std::string unusual(const std::string& prefix) { return prefix + to_hex(random_bytes(12)); }

/// The files under `folder` that hold the bytes, as they are or in hex.
std::vector<std::string> files_with(const fs::path& folder, const Bytes& needle) {
  std::vector<std::string> names;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    const Bytes content = must(read_file(entry));
    if (content.find(needle) != Bytes::npos || content.find(to_hex(needle)) != Bytes::npos) {
      names.push_back(entry.path().filename());
    }
  }
  return names;
}

TEST(Secrecy, NeitherTheStoreNorTheDebugLogHoldsTextNamesKeysOrTokens) {
  GatewayProcess gateway("[log]\nlevel = \"debug\"\n");
  const std::string tenant = "acme";
  const sdk::Address sender{unusual("sender"), unusual("phone")};
  const sdk::Address reader{unusual("reader"), unusual("desk")};
  const sdk::Address bot{unusual("bot"), unusual("server")};
  gateway.add_tenant(tenant);
  sdk::Device device = gateway.enrol(tenant, sender);
  sdk::Device other = gateway.enrol(tenant, reader);
  gateway.add_held_device(tenant, bot);
  const v1::Credential credential = gateway.add_backend(tenant, {.users = {bot.user}});
  const sdk::Backend backend(credential);
  const v1::Invitation pending = gateway.invite(tenant, {unusual("invited"), "phone"});

  const Bytes text = unusual("text");
  const Bytes metadata = unusual("metadata");
  const auto send_of_every_kind = [&] {
    sdk::Outgoing message{
        .to = reader.user, .body = text, .want_receipt = true, .metadata = metadata};
    must(backend.send(bot, message));
    must(device.send(message));
    message.direct_to_device = reader.device;
    must(device.send(message));
    must(device.send({.to = bot.user, .body = text, .want_receipt = true, .metadata = metadata}));
  };
  // The first lot is read and acknowledged, and the second is left waiting.
  send_of_every_kind();
  Collected got = collect(other);
  must(backend.receive({bot}, got.handlers(), {.caught_up = true}));
  ASSERT_EQ(got.bodies(), Bodies(4, text));
  send_of_every_kind();
  // Refusals are what a log is likeliest to quote.
  const std::string stranger = unusual("stranger");
  EXPECT_FALSE(backend.send(bot, {stranger, text}).ok());
  EXPECT_FALSE(sdk::Connection(gateway.contact(), must(sdk::Identity::generate(tenant, reader)))
                   .token()
                   .ok());

  const Bytes signing_key = device.identity().signing.private_key.expose().copy();
  const std::vector<Bytes> secrets{text,
                                   metadata,
                                   sender.user,
                                   sender.device,
                                   reader.user,
                                   reader.device,
                                   bot.user,
                                   bot.device,
                                   stranger,
                                   pending.device().user(),
                                   pending.code(),
                                   signing_key,
                                   other.identity().encryption.private_key.expose().copy(),
                                   must(device.connection().token()),
                                   credential.token()};
  const std::string operator_token = gateway.operator_credential().token();
  // The keys that the gateway holds are unknown here, but each is stored with its public half.
  const Bytes held_public_key =
      must(backend.directory().look_up(bot.user)).devices(0).encryption_keys(0).key();
  const Bytes ciphertext = peek(other).at(0).envelope().body();

  const auto search = [&] {
    const fs::path data = gateway.data_dir();
    const std::string log = gateway.log();
    for (const Bytes& secret : secrets) {
      EXPECT_EQ(files_with(data, secret), std::vector<std::string>()) << to_hex(secret);
      EXPECT_EQ(log.find(secret), std::string::npos) << to_hex(secret);
      EXPECT_EQ(log.find(to_hex(secret)), std::string::npos) << to_hex(secret);
    }
    EXPECT_EQ(files_with(data, held_public_key), std::vector<std::string>());
    EXPECT_EQ(log.find(operator_token), std::string::npos);

    // The same search finds what is meant to be there.
    EXPECT_EQ(files_with(data, operator_token), std::vector<std::string>{"operator.json"});
    EXPECT_FALSE(files_with(data, ciphertext).empty());
    EXPECT_FALSE(files_with(gateway.folder_of(tenant, sender), signing_key).empty());
    EXPECT_NE(log.find("debug"), std::string::npos);
  };
  // First in the write-ahead log, and then in the tables that a restart makes of it.
  gateway.kill();
  search();
  gateway.restart();
  EXPECT_EQ(gateway.terminate(), 0);
  search();
}

}  // namespace
}  // namespace smgate::test
