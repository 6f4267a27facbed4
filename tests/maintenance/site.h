#pragma once

#include <nlohmann/json.hpp>

#include "base/file.h"
#include "sdk/cpp/credential.h"
#include "tests/sdk/fixture.h"
#include "tests/support/shell.h"

namespace smgate::test {

namespace fs = std::filesystem;
using nlohmann::json;

/// Every file under a folder, by its path within it.
inline std::map<std::string, Bytes> files_in(const fs::path& folder) {
  std::map<std::string, Bytes> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    // A running gateway may be removing it.
    if (const Result<Bytes> content = read_file(entry.path())) {
      files[entry.path().lexically_relative(folder)] = *content;
    }
  }
  return files;
}

inline Words files_holding(const fs::path& folder, const Bytes& bytes) {
  Words names;
  for (const auto& [name, content] : files_in(folder)) {
    if (content.find(bytes) != Bytes::npos) names.push_back(name);
  }
  return names;
}

inline fs::path largest(const fs::path& where, const std::string& extension) {
  fs::path found;
  for (const auto& entry : fs::recursive_directory_iterator(where)) {
    if (entry.path().extension() != extension) continue;
    if (found.empty() || entry.file_size() > fs::file_size(found)) found = entry.path();
  }
  return found;
}

inline void flip_byte(const fs::path& file, size_t offset) {
  Bytes content = must(read_file(file));
  content.at(offset) ^= 1;
  must(write_private_file(file, content, IfExists::kReplace));
}

/// Runs another program than smgate, and gives its output.
inline std::string run_tool(const fs::path& folder, Words arguments) {
  arguments.insert(arguments.begin(), "/usr/bin/env");
  const Ran ran =
      Job({arguments, "/dev/null", folder / "tool.out", folder / "tool.err", folder}).finish();
  if (ran.status != 0) throw std::runtime_error(arguments.at(1) + " failed: " + ran.err);
  return ran.out;
}

/// A gateway with Alice and Bob, and a shell on its machine.
class Site : public ::testing::Test, public Shell, public Acme {
 protected:
  Words here(Words arguments) const {
    arguments.insert(arguments.end(), {"--data", gateway.data_dir()});
    return arguments;
  }
  Ran attempt(const Words& arguments, const std::string& input = {}) {
    return run(here(arguments), input);
  }
  json report(Words arguments) {
    arguments.emplace_back("--json");
    return json::parse(output_of(here(arguments)));
  }

  void stop() { ASSERT_EQ(gateway.terminate(), 0); }
  fs::path store() const { return gateway.data_dir() / "store"; }
  void send(const Bytes& body) { must(alice.send({.to = "bob", .body = body})); }
  v1::Attachment send_attachment(const Bytes& content) {
    write("upload", content);
    v1::Attachment attachment = must(alice.attachments().upload(folder() / "upload"));
    must(alice.send({.to = "bob", .body = "attached", .attachments = {attachment}}));
    return attachment;
  }
  Bytes download(const v1::Attachment& attachment) {
    fs::remove(folder() / "download");
    must(bob.attachments().download(attachment, folder() / "download"));
    return read("download");
  }
};

}  // namespace smgate::test
