// docs/operations.md against the code. config_test.cc holds the example's values to the defaults.

#include <map>
#include <sstream>

#include "base/file.h"
#include "gateway/config/config.h"
#include "tests/support/results.h"
#include "tests/support/scratch_dir.h"
#include "tests/support/vectors.h"

namespace smgate::test {
namespace {

/// By "section.name": the default as TOML, or nothing where it takes words to say.
using Defaults = std::map<std::string, std::string>;

std::istringstream lines_of(const char* file) {
  return std::istringstream(must(read_file(source_dir() / file)));
}

/// The names that the parser offers in place of an unknown one.
std::vector<std::string> offered_for(const std::string& mistake) {
  const ScratchDir scratch;
  must(write_private_file(scratch.path() / "file", mistake, IfExists::kFail));
  const std::string error = gateway::load_config(scratch.path() / "file").error().message;
  std::istringstream list(error.substr(error.rfind(':') + 1));
  std::vector<std::string> names;
  for (std::string name; list >> name;) names.push_back(name.substr(0, name.find_first_of(",.")));
  return names;
}

Defaults in_the_code() {
  Defaults example;
  std::string heading;
  std::istringstream lines = lines_of("configs/smgate.toml");
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('[')) heading = line.substr(1, line.size() - 2) + ".";
    const size_t equals = line.find(" = ");
    if (equals != std::string::npos)
      example[heading + line.substr(0, equals)] = line.substr(equals + 3);
  }
  Defaults all;
  for (const std::string& section : offered_for("[unknown]")) {
    for (const std::string& name : offered_for("[" + section + "]\nunknown = 1")) {
      const std::string setting = std::string(section).append(".").append(name);
      all[setting] = example[setting];
    }
  }
  return all;
}

Defaults in_the_manual() {
  Defaults all;
  bool in_table = false;
  std::istringstream lines = lines_of("docs/operations.md");
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("## ")) in_table = line == "## Settings";
    if (!in_table || !line.starts_with("| `")) continue;
    const size_t end = line.find("` | ");
    const size_t value = end + 5;
    all[line.substr(3, end - 3)] =
        line[value - 1] == '`' ? line.substr(value, line.find('`', value) - value) : "";
  }
  return all;
}

TEST(Manual, ListsEverySettingWithItsDefault) {
  Defaults manual = in_the_manual();
  for (const auto& [setting, value] : in_the_code()) {
    const auto row = manual.extract(setting);
    EXPECT_EQ(row ? row.mapped() : "no row in docs/operations.md", value) << setting;
  }
  EXPECT_EQ(manual, Defaults()) << "These are not settings.";
}

}  // namespace
}  // namespace smgate::test
