// Reloading certificates under connected devices.

#include <csignal>

#include "sdk/cpp/internal/login.h"
#include "tests/maintenance/site.h"

namespace smgate::test {
namespace {

class TlsReload : public Site {
 protected:
  /// Makes NAME.pem and NAME.key. With no issuer it is self-signed.
  void certify(const std::string& name, const std::string& issuer, const Words& extensions,
               const std::string& curve = "P-256") {
    Words words{"openssl",
                "req",
                "-x509",
                "-newkey",
                "ec",
                "-pkeyopt",
                "ec_paramgen_curve:" + curve,
                "-nodes",
                "-days",
                "30",
                "-subj",
                "/CN=" + name,
                "-keyout",
                name + ".key",
                "-out",
                name + ".pem"};
    if (!issuer.empty())
      words.insert(words.end(), {"-CA", issuer + ".pem", "-CAkey", issuer + ".key"});
    for (const std::string& extension : extensions)
      words.insert(words.end(), {"-addext", extension});
    run_tool(folder(), words);
  }
  void certify_server(const std::string& name, const std::string& issuer,
                      const std::string& host = "IP:127.0.0.1",
                      const std::string& curve = "P-256") {
    certify(name, issuer, {"subjectAltName=" + host, "basicConstraints=CA:FALSE"}, curve);
  }

  std::string settings(const std::string& name, const std::string& root) const {
    const std::string stem = folder() / name;
    return "[tls]\ncertificate = '" + stem + ".pem'\nkey = '" + stem + ".key'\nroot = '" +
           (folder() / root).string() + ".pem'\n";
  }
  void configure(const std::string& text) {
    must(write_private_file(gateway.data_dir().parent_path() / "smgate.toml", text,
                            IfExists::kReplace));
  }
  json reload_with(const std::string& text) {
    configure(text);
    return report({"tls", "reload"});
  }

  /// What a new connection sees, if it trusts only that root.
  std::string seen_trusting(const std::string& root) {
    return run_tool(folder(),
                    {"openssl", "s_client", "-connect", gateway.address(), "-alpn", "h2", "-CAfile",
                     root + ".pem", "-no-CApath", "-no-CAstore", "-verify_return_error"});
  }

  void SetUp() override {
    stop();
    gateway.restart("[server]\nsession_lifetime = '1 h'\n");  // So that it has a file to reread.
    certify("first-ca", "", {});
    certify_server("first", "first-ca");
  }
};

TEST_F(TlsReload, KeepsStreamsOpenAndDevicesFollowAnyChangeOfAuthority) {
  size_t retries = 0;
  sdk::DeviceOptions counting;
  counting.connection.on_retry = [&](const Error& /*error*/) { ++retries; };
  const sdk::Device listening = reload(bob, counting);
  sdk::Feed feed(listening.connection());
  ASSERT_TRUE(must(feed.next(in_a_minute())).caught_up());
  const v1::Credential backend = gateway.add_backend("acme");

  certify("second-ca", "", {});
  certify("middle", "second-ca", {});
  certify_server("second", "middle");
  write("second.pem", read("second.pem") + read("middle.pem") + read("second-ca.pem"));
  write("own.pem", gateway.contact().tls_root());
  const std::tuple<std::string, std::string, std::string> moves[] = {
      {settings("first", "first-ca"), "first", "first-ca"},
      {settings("second", "second-ca"), "second", "second-ca"},
      {"", "smgate", "own"}};
  for (const auto& [text, name, root] : moves) {
    const json outcome = reload_with(text);
    EXPECT_EQ(outcome["subject"], "CN=" + name);
    EXPECT_EQ(outcome["changed"], true);
    EXPECT_TRUE(contains(seen_trusting(root), name + "\n"));
    must(reload(alice).send({.to = "bob", .body = name}));
    must(sdk::Connection(backend).limits());
    alice = enrol({"user of " + name, "phone"});  // It has to follow the next move.
    EXPECT_EQ(must(feed.next(in_a_minute())).deliveries_size(), 1) << "nothing is sent again";
  }
  EXPECT_EQ(retries, 0);
  EXPECT_EQ(report({"tls", "reload"})["changed"], false);
}

TEST_F(TlsReload, ABadCertificateIsRefusedAndTheOldOneStays) {
  reload_with(settings("first", "first-ca"));
  certify("stranger", "", {});
  certify_server("elsewhere", "first-ca", "DNS:elsewhere.example");
  certify_server("own-root", "");
  certify_server("odd", "first-ca", "IP:127.0.0.1", "secp256k1");
  write("expired.key", read("first.key"));
  run_tool(folder(), {"openssl", "req", "-new", "-key", "expired.key", "-subj", "/CN=expired",
                      "-addext", "subjectAltName=IP:127.0.0.1", "-out", "request"});
  run_tool(folder(),
           {"openssl", "x509", "-req", "-in", "request", "-copy_extensions", "copy", "-CA",
            "first-ca.pem", "-CAkey", "first-ca.key", "-days", "0", "-out", "expired.pem"});
  write("mismatched.pem", read("first.pem"));
  write("mismatched.key", read("stranger.key"));
  write("cut.pem", read("first.pem") + read("first-ca.pem").substr(0, 200));
  write("cut.key", read("first.key"));

  const std::pair<std::string, std::string> mistakes[] = {
      {settings("absent", "first-ca"), "absent.pem"},
      {settings("mismatched", "first-ca"), "is not the unencrypted PEM key"},
      {settings("cut", "first-ca"), "not a certificate"},
      {settings("odd", "first-ca"), "P-256"},
      {settings("first", "stranger"), "does not verify under"},
      {settings("expired", "first-ca"), "has expired"},
      {settings("elsewhere", "first-ca"), "does not name 127.0.0.1"},
      {settings("own-root", "own-root"), "Devices would refuse"},
      {"[tls", "line 1"}};
  for (const auto& [text, cause] : mistakes) {
    configure(text);
    EXPECT_TRUE(failed_saying(attempt({"tls", "reload"}), cause)) << text;
  }
  EXPECT_TRUE(contains(seen_trusting("first-ca"), "first\n"));
  must(reload(alice).send({.to = "bob", .body = "still"}));
  EXPECT_EQ(must(gateway.admin().stats()).faults().at("tls_reload_failed"), std::size(mistakes));
}

TEST_F(TlsReload, TakesUpTheConsolesCertificateAndLeavesTheOperatorsAlone) {
  const std::string stem = folder() / "first";
  const json outcome =
      reload_with("[console]\ncertificate = '" + stem + ".pem'\nkey = '" + stem + ".key'\n");
  EXPECT_EQ(outcome["subject"], "CN=smgate");
  EXPECT_LT(outcome["expires_at_ms"], to_unix_ms(system_time() + std::chrono::days(31)));
  EXPECT_TRUE(contains(run_tool(folder(), {"openssl", "s_client", "-connect",
                                           gateway.admin_address(), "-alpn", "http/1.1"}),
                       "first\n"));
  EXPECT_TRUE(succeeded(gateway.admin().list_tenants()));
}

TEST_F(TlsReload, SighupDoesTheSameAndNeverStopsTheGateway) {
  configure("[tls");
  kill(gateway.pid(), SIGHUP);
  await([&] { return contains(gateway.log(), "The certificates in use stay"); });
  configure(settings("first", "first-ca"));
  kill(gateway.pid(), SIGHUP);
  await([&] { return contains(gateway.log(), "devices see CN=first"); });
  EXPECT_TRUE(contains(seen_trusting("first-ca"), "first\n"));
}

TEST_F(TlsReload, LoginsVouchForEarlierCertificatesUntilTheyAreDistrusted) {
  const sdk::internal::Channel early(gateway.address(), gateway.contact().tls_root(),
                                     std::chrono::minutes(1));
  const auto log_in = [&] {
    return sdk::internal::log_in(early, gateway.contact().gateway_key(), bob.identity(), {});
  };
  const Bytes certificate = must(log_in()).certificate;
  reload_with(settings("first", "first-ca"));
  report({"tls", "reload"});
  EXPECT_EQ(must(log_in()).certificate, certificate) << "the connection is the same";

  report({"tls", "reload", "--distrust-previous"});
  EXPECT_TRUE(failed_with(log_in(), sdk::kGatewayNotTrusted));
  must(reload(alice).send({.to = "bob", .body = "on a new connection"}));
}

}  // namespace
}  // namespace smgate::test
