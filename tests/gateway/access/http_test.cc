#include <gmock/gmock.h>

#include <list>

#include "base/file.h"
#include "gateway/http/greeting.h"
#include "tests/gateway/access/web_client.h"
#include "tests/support/results.h"
#include "tests/support/shell.h"

namespace smgate::test {
namespace {

using gateway::http::classify;
using gateway::http::Greeting;
using testing::HasSubstr;

const std::string kHealth = "GET /healthz HTTP/1.1\r\n\r\n";

std::string with_length(size_t digits, const std::string& bytes) {
  std::string prefix;
  while (digits-- > 0) prefix += static_cast<char>(bytes.size() >> (8 * digits));
  return prefix + bytes;
}

std::string client_hello(const std::vector<std::string>& protocols) {
  using namespace std::string_literals;
  std::string names;
  for (const std::string& name : protocols) names += with_length(1, name);
  std::string extensions = "\0\x15"s + with_length(2, std::string(300, '\0'));
  if (!names.empty()) extensions += "\0\x10"s + with_length(2, with_length(2, names));
  const std::string hello = "\3\3" + std::string(32, 'r') + with_length(1, "session") +
                            with_length(2, "\x13\1") + with_length(1, "\0"s) +
                            with_length(2, extensions);
  return "\x16\3\1" + with_length(2, "\1" + with_length(3, hello));
}

TEST(AdminGreeting, OnlyAWholeHelloThatOffersH2WithoutHttp1IsGrpcs) {
  const std::string grpc = client_hello({"grpc-exp", "h2"});
  EXPECT_EQ(classify(grpc), Greeting::kGrpc);
  EXPECT_EQ(classify(client_hello({"h2", "http/1.1"})), Greeting::kHttps);
  EXPECT_EQ(classify(client_hello({})), Greeting::kHttps);
  EXPECT_EQ(classify(kHealth), Greeting::kPlain);
  for (size_t size = 0; size < grpc.size(); ++size) {
    EXPECT_EQ(classify(grpc.substr(0, size)), Greeting::kIncomplete) << size;
    if (size < 5) continue;
    const std::string cut = grpc.substr(0, 3) + with_length(2, grpc.substr(5, size - 5));
    EXPECT_EQ(classify(cut), Greeting::kHttps) << size;
  }
  EXPECT_EQ(classify("\x16\3\1\xff\xff" + std::string(size_t{1} << 14, 'x')), Greeting::kHttps);
}

TEST(AdminHttp, ServesTheConsolesFilesUnderAStrictPolicyAndNothingElse) {
  const ScratchDir scratch;
  const std::filesystem::path files = scratch.path() / "console";
  std::filesystem::create_directory(files);
  const GatewayProcess gateway("[console]\nfiles = '" + files.string() + "'\n");
  const Browser browser(gateway);
  EXPECT_THAT(browser.get("/").body, HasSubstr("tools/setup.sh console"));

  for (const char* name : {"index.html", "console.js", ".hidden.js", "../outside.txt"}) {
    must(write_private_file(files / name, std::string(name), IfExists::kFail));
  }
  const WebResponse page = browser.get("/?x=1");
  EXPECT_EQ(page.body, "index.html");
  EXPECT_THAT(page.header("Content-Security-Policy"),
              testing::AllOf(HasSubstr("default-src 'none'"), HasSubstr("frame-ancestors 'none'"),
                             testing::Not(HasSubstr("unsafe"))));
  EXPECT_EQ(page.header("X-Content-Type-Options"), "nosniff");
  EXPECT_EQ(browser.get("/console.js").header("Content-Type"), "text/javascript; charset=utf-8");
  for (const std::string& path :
       std::vector<std::string>{"/../outside.txt", "/..%2foutside.txt", "/.hidden.js", "?",
                                "/" + (scratch.path() / "outside.txt").string()}) {
    EXPECT_EQ(browser.get(path).status, 404) << path;
  }

  WebConnection connection(gateway, admin_root(gateway));
  connection.write("HEAD / HTTP/1.1\r\n\r\nDELETE / HTTP/1.1\r\n\r\n" + kHealth);
  EXPECT_EQ(connection.read(/*head_only=*/true).header("Content-Length"), "10");
  EXPECT_EQ(connection.read().status, 405);
  EXPECT_EQ(connection.read().body, "ok\n");
}

TEST(AdminHttp, PlainHttpGetsHealthAndOtherwiseTheWayToHttps) {
  const GatewayProcess gateway;
  WebConnection plain(gateway);
  EXPECT_EQ(plain.exchange(kHealth).status, 200);
  EXPECT_EQ(plain.exchange("GET /readyz HTTP/1.1\r\n\r\n").body, "ready\n");
  EXPECT_EQ(plain.exchange("GET /metrics HTTP/1.1\r\nHost: gw:7444\r\n\r\n").header("Location"),
            "https://gw:7444/metrics");
  const WebResponse call = plain.exchange(
      "POST /api/smgate.v1.AccessService/GetSession HTTP/1.1\r\nHost: gw\r\n"
      "Content-Type: application/json\r\n\r\n");
  EXPECT_EQ(call.status, 400);
  EXPECT_THAT(call.body, HasSubstr("https://"));
  EXPECT_EQ(plain.exchange("\x01 rubbish\r\n\r\n").status, 400);
}

TEST(AdminHttp, IsNotReadyWhileItMustRefuseMail) {
  const GatewayProcess gateway("[store]\nreserve_bytes = '1000 TiB'\n");
  const WebResponse ready = Browser(gateway).get("/readyz");
  EXPECT_EQ(ready.status, 503);
  EXPECT_EQ(ready.body, "DISK_FULL\n");
  EXPECT_EQ(Browser(gateway).get("/healthz").status, 200);
}

TEST(AdminHttp, MetricsAreForLoopbackOrForTheirToken) {
  GatewayProcess gateway;
  Browser browser(gateway);
  EXPECT_THAT(browser.get("/metrics").body, HasSubstr("# TYPE smgate_"));
  browser.headers["X-Forwarded-For"] = "192.0.2.1";
  EXPECT_EQ(browser.get("/metrics").status, 403);

  const ScratchDir scratch;
  const std::filesystem::path file = scratch.path() / "token";
  const std::string config = "[console]\nmetrics_token_file = '" + file.string() + "'\n";
  must(write_private_file(file, std::string("short\n"), IfExists::kFail));
  EXPECT_EQ(gateway.terminate(), 0);
  EXPECT_ANY_THROW(gateway.restart(config));
  EXPECT_THAT(gateway.log(), HasSubstr("at least 16"));
  Shell shell;
  shell.write("smgate.toml", config);
  const Ran check = shell.run({"serve", "--check", "--config", "smgate.toml"});
  EXPECT_EQ(check.status, 1);
  EXPECT_THAT(check.out + check.err, HasSubstr("at least 16"));
  must(write_private_file(file, std::string("0123456789abcdef\n"), IfExists::kReplace));
  gateway.restart(config);
  EXPECT_EQ(Browser(gateway).get("/metrics").status, 401);
  browser.headers["Authorization"] = "Bearer 0123456789abcdef";
  EXPECT_EQ(browser.get("/metrics").status, 200);
  EXPECT_EQ(browser.call("AdminService/ListTenants").outcome(), "BAD_TOKEN");
}

TEST(AdminHttp, ShowsBrowsersTheSitesCertificateAndReplacesItUnderOpenConnections) {
  Shell shell;
  const auto issue = [&] {
    const ScratchDir logs;
    const Ran made =
        Job({.arguments = {"/usr/bin/env", "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                           "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=site", "-keyout",
                           shell.folder() / "key.pem", "-out", shell.folder() / "site.pem"},
             .output = logs.path() / "out",
             .errors = logs.path() / "err"})
            .finish();
    EXPECT_EQ(made.status, 0) << made.err;
    return shell.read("site.pem");
  };
  const std::string first = issue();
  const std::string folder = shell.folder();
  const GatewayProcess gateway("[console]\nconnection_timeout = '1 h'\ncertificate = '" + folder +
                               "/site.pem'\nkey = '" + folder + "/key.pem'\n");
  WebConnection before(gateway, first);
  EXPECT_EQ(before.exchange(kHealth).status, 200);

  const std::string second = issue();
  shell.output_of({"tls", "reload", "--data", gateway.data_dir()});
  EXPECT_EQ(WebConnection(gateway, second).exchange(kHealth).status, 200);
  EXPECT_ANY_THROW(WebConnection(gateway, first));
  EXPECT_EQ(before.exchange(kHealth).status, 200);
}

TEST(AdminHttp, LimitsTheSizeOfRequestsAndHeadersHoweverTheyCome) {
  const GatewayProcess gateway("[console]\nmax_request_bytes = '16 KiB'\n");
  const auto status_of = [&](const std::string& start, const std::string& piece, int times) {
    WebConnection connection(gateway, admin_root(gateway));
    connection.write(start);
    while (times-- > 0) connection.write(piece);
    return connection.read().status;
  };
  const std::string post = "POST /api/smgate.v1.AccessService/GetSession HTTP/1.1\r\n";
  const std::string chunked = post + "Transfer-Encoding: chunked\r\n\r\n";
  const std::string filler(1024, 'x');
  EXPECT_EQ(status_of(post + "Content-Length: 16385\r\n\r\n", "", 0), 413);
  EXPECT_EQ(status_of(chunked, "400\r\n" + filler + "\r\n", 17), 413);
  EXPECT_EQ(status_of(chunked + "1;", filler, 17), 431);
  EXPECT_EQ(status_of(post, "X: " + filler + "\r\n", 17), 431);
  EXPECT_EQ(status_of("GET /", filler, 17), 431);
  EXPECT_EQ(Browser(gateway).call("AccessService/LogIn", std::string(9000, ' ')).outcome(),
            "TOO_LARGE");
}

TEST(AdminHttp, ClosesConnectionsThatStall) {
  const GatewayProcess gateway("[console]\nconnection_timeout = 1\n");
  std::list<WebConnection> stalled;
  for (const std::string& start :
       std::vector<std::string>{"", client_hello({}).substr(0, 50), "GET / HT",
                                "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\n{"}) {
    stalled.emplace_back(gateway).write(start);
  }
  for (WebConnection& connection : stalled) EXPECT_EQ(connection.read().status, 0);
}

TEST(AdminHttp, ClosesAGrpcConnectionThatShowsNoToken) {
  const GatewayProcess gateway("[limits]\nstranger_timeout = 1\n");
  // On a slow machine it may not even get as far as the end of its handshake.
  std::optional<WebConnection> stranger;
  await([&] {
    try {
      stranger.emplace(gateway, admin_root(gateway), "\x02h2");
    } catch (const std::runtime_error&) {
      return false;
    }
    return true;
  });
  const std::string empty_settings("\0\0\0\4\0\0\0\0\0", 9);
  stranger->write("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + empty_settings);
  EXPECT_EQ(stranger->read().status, 0);
}

TEST(AdminHttp, ThoseWhoStallMakeRoomForOthersAndDoNotHoldUpAShutdown) {
  GatewayProcess gateway("[console]\nmax_connections = 8\nconnection_timeout = '1 h'\n");
  std::list<WebConnection> stalled;
  for (int i = 0; i < 20; ++i) stalled.emplace_back(gateway);
  EXPECT_EQ(Browser(gateway).get("/healthz").status, 200);
  EXPECT_TRUE(succeeded(gateway.admin().stats()));
  EXPECT_EQ(stalled.front().read().status, 0);
  EXPECT_EQ(stalled.back().exchange(kHealth).status, 200);
  EXPECT_EQ(gateway.terminate(), 0);
}

}  // namespace
}  // namespace smgate::test
