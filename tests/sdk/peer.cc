// The C++ SDK's side of the tests in tests/interop. Bodies are hex, and it prints one JSON object a
// line.

#include <iostream>
#include <nlohmann/json.hpp>

#include "base/encoding.h"
#include "sdk/cpp/device.h"

namespace smgate::test {
namespace {

using Arguments = std::span<const std::string>;
using nlohmann::json;

Error usage() {
  return reason::kBadRequest(
      "Usage: sdk_peer enrol DIR INVITATION\n"
      "       sdk_peer send DIR (user:ID | group:ID) ID BODY_HEX [direct=DEVICE] [attach=FILE]...\n"
      "       sdk_peer rotate DIR\n"
      "       sdk_peer recv DIR OUT_DIR [archive]");
}

Status print(const json& line) {
  std::cout << line.dump() << '\n' << std::flush;
  return {};
}

std::optional<std::string> after(std::string_view prefix, const std::string& word) {
  return word.starts_with(prefix) ? std::optional(word.substr(prefix.size())) : std::nullopt;
}

Status send(sdk::Device& device, Arguments words) {
  const std::optional<Bytes> body = from_hex(words[2]);
  if (!body) return usage();
  sdk::Outgoing message{.to = after("user:", words[0]).value_or(""),
                        .body = *body,
                        .id = words[1],
                        .want_receipt = true,
                        .group = after("group:", words[0]).value_or("")};
  for (const std::string& option : words.subspan(3)) {
    if (const auto name = after("direct=", option)) {
      message.direct_to_device = *name;
    } else if (const auto file = after("attach=", option)) {
      SMGATE_ASSIGN(message.attachments.emplace_back(), device.attachments().upload(*file));
    } else {
      return usage();
    }
  }
  SMGATE_TRY(device.send(message));
  return {};
}

Status receive(sdk::Device& device, const std::filesystem::path& out) {
  std::filesystem::create_directories(out);
  const auto on_message = [&](const sdk::Message& message) -> Status {
    std::vector<std::string> paths;
    for (const v1::Attachment& attachment : message.attachments) {
      paths.push_back(out / to_hex(attachment.id()));
      std::filesystem::remove(paths.back());
      SMGATE_TRY(device.attachments().download(attachment, paths.back()));
    }
    return print({{"from", to_string(message.from)},
                  {"group", message.group},
                  {"id", to_hex(message.id)},
                  {"body", to_hex(message.body)},
                  {"attachments", paths}});
  };
  const sdk::Handlers handlers{
      .on_message = on_message,
      .on_receipt =
          [](const auto& mail) {
            return print({{"receipt", to_hex(mail.id)}, {"from", to_string(mail.from)}});
          },
      .on_unreadable = [](const auto& mail) { return print({{"unreadable", mail.error.reason}}); },
      .on_notice = [](const auto& mail) { return print({{"notice", to_hex(mail.id)}}); }};
  return device.receive(handlers, {.caught_up = true});
}

Status run(Arguments words) {
  if (words.size() < 2) return usage();
  const std::string& command = words[0];
  const Arguments rest = words.subspan(2);
  if (command == "enrol" && rest.size() == 1) {
    SMGATE_TRY(sdk::Device::enrol(words[1], rest[0]));
    return {};
  }
  const bool archive = command == "recv" && rest.size() == 2 && rest[1] == "archive";
  SMGATE_ASSIGN(sdk::Device device, sdk::Device::load(words[1], {.archive = archive}));
  if (command == "send" && rest.size() >= 3) return send(device, rest);
  if (command == "rotate" && rest.empty()) return device.rotate_keys();
  if (command == "recv" && (rest.size() == 1 || archive)) return receive(device, rest[0]);
  return usage();
}

}  // namespace
}  // namespace smgate::test

int main(int argc, char** argv) try {
  const smgate::Status status = smgate::test::run(std::vector<std::string>(argv + 1, argv + argc));
  if (status) return 0;
  std::cerr << status.error().message << " [" << status.error().reason << "]\n";
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
