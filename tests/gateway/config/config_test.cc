#include "gateway/config/config.h"

#include <cstring>
#include <sstream>

#include "base/file.h"
#include "tests/support/results.h"
#include "tests/support/scratch_dir.h"
#include "tests/support/vectors.h"

namespace smgate::gateway {
namespace {

using namespace std::literals;
using test::must;

class ConfigFile : public testing::Test {
 protected:
  Result<Config> load(const std::string& text) {
    must(write_private_file(file, text, IfExists::kReplace));
    return load_config(file);
  }

  test::ScratchDir scratch;
  std::filesystem::path file = scratch.path() / "smgate.toml";
};

template <class Section>
bool same_numbers(const Section& a, const Section& b) {
  static_assert(std::has_unique_object_representations_v<Section>);
  return std::memcmp(&a, &b, sizeof a) == 0;
}

TEST_F(ConfigFile, TheExampleShowsTheDefaults) {
  const Config example = must(load_config(test::source_dir() / "configs/smgate.toml"));
  const Config defaults;
  EXPECT_EQ(example.server.listen.to_string(), defaults.server.listen.to_string());
  EXPECT_EQ(example.server.admin_listen.to_string(), defaults.server.admin_listen.to_string());
  EXPECT_EQ(example.server.drain_timeout, defaults.server.drain_timeout);
  EXPECT_EQ(example.server.session_lifetime, defaults.server.session_lifetime);
  const auto numbers = [](const Config& config) {
    const Config::Console& console = config.console;
    return std::tuple(console.session_lifetime, console.session_idle_timeout,
                      console.connection_timeout, console.max_connections,
                      console.max_request_bytes, config.kvrocks.replicas, config.kvrocks.timeout,
                      config.kvrocks.stale_after);
  };
  EXPECT_TRUE(numbers(example) == numbers(defaults));
  EXPECT_TRUE(example.engine == defaults.engine);
  EXPECT_TRUE(same_numbers(example.store, defaults.store));
  EXPECT_TRUE(same_numbers(example.limits, defaults.limits));
  EXPECT_EQ(example.log.level, defaults.log.level);
}

TEST_F(ConfigFile, TheExampleNamesEverySetting) {
  const Bytes example = must(read_file(test::source_dir() / "configs/smgate.toml"));
  for (const std::string section : {"server", "tls", "engine", "store", "limits", "log"}) {
    const std::string error = load("[" + section + "]\nunknown = 1").error().message;
    std::istringstream names(error.substr(error.rfind(':') + 1));
    int count = 0;
    for (std::string name; std::getline(names >> std::ws, name, ','); ++count) {
      EXPECT_NE(example.find(name + " = "), Bytes::npos) << name;
    }
    EXPECT_GT(count, 0) << section;
  }
}

TEST_F(ConfigFile, ReadsUnitsAddressesAndPathsAsWindowsSavesThem) {
  const Config config =
      must(load("\xef\xbb\xbf[server]\r\nlisten = \"[::1]:0\"\r\ndata = \"数据\"\r\n"
                "public_addresses = [\"a.example:1\", \"b.example:2\"]\r\n"
                "[limits]\r\nmax_body_bytes = \"64MiB\"\r\nretention = \"36 h\"\r\nmax_batch_bytes "
                "= 2097152"));
  EXPECT_EQ(config.server.listen.host, "::1");
  EXPECT_EQ(config.server.data, scratch.path() / "数据");
  EXPECT_EQ(config.server.public_addresses.at(1).to_string(), "b.example:2");
  EXPECT_EQ(config.limits.retention, 36h);
  EXPECT_EQ(config.limits.max_body_bytes, 64 * kMiB);
  EXPECT_EQ(config.limits.request_bytes(), 68 * kMiB);
}

TEST_F(ConfigFile, ReadsGbkAndUtf16) {
  const std::string gbk = "# \xc5\xe4\xd6\xc3\r\n[server]\r\ndata = \"\xca\xfd\xbe\xdd\"";
  EXPECT_EQ(must(load(gbk)).server.data, scratch.path() / "数据");
  const std::u16string_view wide = u"\ufeff# 配置\r\n[server]\r\ndata = \"数据\"";
  const std::string utf16(reinterpret_cast<const char*>(wide.data()), 2 * wide.size());
  EXPECT_EQ(must(load(utf16)).server.data, scratch.path() / "数据");
}

TEST_F(ConfigFile, EveryMistakeNamesItsLineAndCause) {
  const std::pair<std::string, std::string> mistakes[] = {
      {"[server]\nlisen = \"a:1\"", "server.lisen is not a setting"},
      {"\n[sever]", "\"sever\" is not a [section]"},
      {"\nlisten = \"a:1\"", "\"listen\" is not a [section]"},
      {"\nserver = 1", "\"server\" is not a [section]"},
      {"[server]\nlisten = 7443", "server.listen must be text"},
      {"[server]\nlisten = \"a:65536\"", "is not HOST:PORT"},
      {"[server]\nlisten = \"::1:80\"", "is not HOST:PORT"},
      {"[server]\npublic_addresses = \"a:1\"", "must be a list"},
      {"[server]\npublic_addresses = [\"0.0.0.0:1\"]", "a client can connect to"},
      {"[server]\ndata = \"\"", "must name a path"},
      {"[engine]\nworkers = -1", "engine.workers must be a whole number from 0 to 1024"},
      {"[engine]\nworkers = 1.5", "must be a whole number"},
      {"[engine]\nworkers = true", "must be a whole number"},
      {"[engine]\ngpu = \"on\"", R"(must be "auto", "off" or "required")"},
      {"[limits]\nmax_body_bytes = \"65 MiB\"", R"(from "1 B" to "64 MiB")"},
      {"[engine]\nworkers = \"2\"", "must be a whole number"},
      {"[limits]\nmax_body_bytes = \"4096\"", "must be a size"},
      {"[store]\nreserve_bytes = \"0\"", "must be a size"},
      {"[limits]\nmax_body_bytes = \"3 MB\"", "must be a size in B, KiB"},
      {"[limits]\nmax_stored_bytes = \"16777217 TiB\"", "must be a size"},
      {"[limits]\nretention = \"a week\"", "must be a time"},
      {"[log]\nlevel = \"loud\"", "must be \"debug\""},
      {"[log]\nlevel = \"info", "string"},
      {"[log]\n# caf\xe9\n", "Save the file as UTF-8"},
      {"\n[tls]\ncertificate = \"a.pem\"", "needs tls.key"},
  };
  for (const auto& [text, cause] : mistakes) {
    const Result<Config> config = load(text);
    ASSERT_TRUE(test::failed_with(config, kBadConfig)) << text;
    const std::string& message = config.error().message;
    EXPECT_TRUE(message.starts_with(file.string() + ", line 2: ")) << message;
    EXPECT_NE(message.find(cause), std::string::npos) << message;
  }
  EXPECT_TRUE(test::failed_with(load_config(scratch.path() / "absent.toml"), kFileError));
}

}  // namespace
}  // namespace smgate::gateway
