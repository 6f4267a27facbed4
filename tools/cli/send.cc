#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/encoding.h"
#include "base/file.h"
#include "tools/cli/party.h"
#include "tools/io/input.h"
#include "tools/io/output.h"
#include "tools/io/progress.h"

namespace smgate::tools {
namespace {

/// Everything is read before anything is sent, so a bad file stops the whole command.
Result<std::vector<sdk::Outgoing>> compose(const SendArguments& arguments, size_t limit) {
  std::vector<sdk::Outgoing> messages;
  const auto add = [&](Bytes body, Bytes metadata) {
    messages.push_back({.to = arguments.to,
                        .body = std::move(body),
                        .want_receipt = arguments.receipt,
                        .metadata = std::move(metadata),
                        .direct_to_device = arguments.direct,
                        .group = arguments.group,
                        .transient = arguments.transient});
  };
  if (!arguments.words.empty() || !arguments.attachments.empty())
    add(fmt::to_string(fmt::join(arguments.words, " ")), {});
  std::vector<std::string> files = arguments.files;
  if (messages.empty() && files.empty()) {
    if (isatty(STDIN_FILENO) != 0) tell("Type the message, and end it with Ctrl-D:");
    files.emplace_back("-");
  }
  for (const std::string& file : files) {
    SMGATE_ASSIGN(Bytes body, read_message(file, limit));
    const std::string name = std::filesystem::path(file).filename();
    add(std::move(body), file == "-" ? Bytes() : std::string(kFilePrefix) + name);
  }
  if (arguments.id) {
    if (messages.size() > 1)
      return reason::kBadRequest("--id names one message; send them one by one.");
    messages.front().id = *arguments.id;
  }
  return messages;
}

Status check_addressee(const Party& sender, const SendArguments& arguments) {
  if (arguments.group.empty()) {
    SMGATE_TRY(sender.directory().look_up(arguments.to));
  } else {
    SMGATE_TRY(sender.directory().look_up_group(arguments.group));
  }
  return {};
}

/// Uploads nothing unless every file is there and small enough.
Result<std::vector<v1::Attachment>> upload_all(const Party& sender,
                                               const std::vector<std::string>& files,
                                               uint64_t limit) {
  if (std::cmp_greater(files.size(), envelope::kMaxAttachments)) {
    return reason::kTooLarge("A message may have at most 64 attachments.");
  }
  std::vector<uint64_t> sizes;
  for (const std::string& file : files) {
    std::error_code error;
    sizes.push_back(std::filesystem::file_size(file, error));
    if (error) return kFileError("Cannot attach " + file + ": " + error.message() + ".");
    if (sizes.back() > limit) {
      return reason::kTooLarge(file + " is too large: an attachment may have " +
                               count_of(limit, "byte") + ".");
    }
  }
  std::vector<v1::Attachment> attachments(files.size());
  for (size_t i = 0; i < files.size(); ++i) {
    Progress progress("Uploading " + files[i], sizes[i]);
    const auto on_progress = [&](uint64_t bytes) {
      progress.update(bytes);
      return Status();
    };
    SMGATE_ASSIGN(attachments[i], sender.attachments().upload(files[i], on_progress));
  }
  return attachments;
}

Status report(const sdk::Outgoing& message, const sdk::Sent& sent, bool json) {
  auto skipped = nlohmann::ordered_json::array();
  for (const sdk::Address& device : sent.skipped) {
    skipped.push_back({{"user", device.user}, {"device", device.device}});
    tell("smgate: The mailbox of " + to_string(device) + " is full, so it will not get this.");
  }
  if (json) {
    const nlohmann::ordered_json line{{"id", to_hex(sent.id)},
                                      {"to", message.to},
                                      {"group", message.group},
                                      {"bytes", message.body.size()},
                                      {"attachments", message.attachments.size()},
                                      {"accepted_at_ms", to_unix_ms(sent.accepted_at)},
                                      {"duplicate", sent.duplicate},
                                      {"skipped", skipped}};
    return print(line.dump() + '\n');
  }
  return print(fmt::format(
      "{} {}{} to {} as {}.\n", sent.duplicate ? "Had already sent" : "Sent",
      count_of(message.body.size(), "byte"),
      message.attachments.empty() ? ""
                                  : " and " + count_of(message.attachments.size(), "attachment"),
      message.group.empty() ? message.to : "the group " + message.group, to_hex(sent.id)));
}

}  // namespace

Status send(const PartyArguments& party, const SendArguments& arguments) {
  SMGATE_ASSIGN(Party sender, Party::open(party));
  SMGATE_ASSIGN(const v1::Limits limits, sender.limits());
  SMGATE_ASSIGN(auto messages, compose(arguments, limits.max_body_bytes()));
  // A misspelt name should not cost a long upload.
  if (!arguments.attachments.empty()) SMGATE_TRY(check_addressee(sender, arguments));
  SMGATE_ASSIGN(messages.front().attachments,
                upload_all(sender, arguments.attachments, limits.max_attachment_bytes()));
  const auto is_addressed = [&](const sdk::Address& device) {
    return arguments.group.empty() ? device.user == arguments.to
                                   : device.user != sender.address().user;
  };
  const std::vector<Result<sdk::Sent>> results = sender.send(messages);
  Status status;
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i]) {
      SMGATE_TRY(report(messages[i], *results[i], party.json));
      if (std::ranges::any_of(results[i]->skipped, is_addressed)) status = kReported({});
      continue;
    }
    Error error = sender.explained(results[i].error(), arguments.group);
    if (const Bytes& metadata = messages[i].metadata; !metadata.empty()) {
      error.message = metadata.substr(kFilePrefix.size()) + ": " + error.message;
    }
    complain(error);
    status = kReported({});
  }
  return status;
}

}  // namespace smgate::tools
