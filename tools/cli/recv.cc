#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/encoding.h"
#include "base/file.h"
#include "tools/cli/party.h"
#include "tools/cli/saving.h"
#include "tools/io/output.h"
#include "tools/io/progress.h"
#include "tools/process/on_signal.h"

namespace smgate::tools {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr Reason kInterrupted{Code::kCancelled, "INTERRUPTED"};

Json json_of(const sdk::Address& address) {
  return {{"user", address.user}, {"device", address.device}};
}

Status print_line(const Json& line) {
  return print(line.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
}

/// Indented after the first line, so that no message can pass for two.
std::string indented(std::string_view text) {
  while (text.ends_with('\n') || text.ends_with('\r')) text.remove_suffix(1);
  std::string lines;
  for (const char c : text) lines += c == '\n' ? "\n    " : std::string(1, c);
  return lines;
}

std::string spelling_of(v1::Role role) {
  return role == v1::ROLE_ARCHIVE       ? "archive"
         : role == v1::ROLE_SENDER_COPY ? "sender_copy"
                                        : "recipient";
}

std::string heading_of(const sdk::Message& message) {
  std::string heading = to_text(message.sent_at) + "  " + to_string(message.from);
  if (!message.group.empty()) {
    heading += " in " + message.group;
  } else if (message.to != message.mailbox.user) {
    heading += " to " + message.to;
  }
  if (message.direct) heading += " (direct)";
  if (message.transient) heading += " (transient)";
  return heading;
}

std::string saved_as(uint64_t bytes, const fs::path& path) {
  return fmt::format("({}, saved as {})", count_of(bytes, "byte"), path.string());
}

/// Shows mail, and saves what cannot be shown.
class Display {
 public:
  Display(const Party& reader, const RecvArguments& arguments, bool json, std::stop_token stop)
      : reader_(reader), arguments_(arguments), json_(json), stop_(std::move(stop)) {}

  /// Whether some mail or attachment could not be read.
  bool missed_any() const { return missed_any_; }

  Status show(const sdk::Message& message) {
    std::vector<Result<fs::path>> downloads;
    for (const v1::Attachment& attachment : message.attachments) {
      const Result<fs::path>& path = downloads.emplace_back(download(attachment));
      if (path) continue;
      // Trying again would not cure these two, and the message would block all that is behind it.
      Error error = path.error();
      if (!error.is(reason::kUnknownAttachment) && !error.is(reason::kBadChunk)) return error;
      error.message =
          "An attachment from " + to_string(message.from) + " is lost. " + error.message;
      miss(error);
    }
    if (arguments_.raw) return print(message.body);
    SMGATE_ASSIGN(const std::optional<fs::path> file, save_body(message));
    return json_ ? print_json(message, file, downloads) : print_text(message, file, downloads);
  }

  Status show(const sdk::Receipt& receipt) const {
    if (json_) {
      return print_line(
          {{"type", "receipt"}, {"id", to_hex(receipt.id)}, {"from", json_of(receipt.from)}});
    }
    return print(fmt::format("{}  receipt: {} opened {}\n", to_text(system_time()),
                             to_string(receipt.from), to_hex(receipt.id)));
  }

  Status show(const sdk::Notice& notice) const {
    const bool expired = notice.kind == v1::NOTICE_KIND_EXPIRED;
    const bool unopened = notice.kind == v1::NOTICE_KIND_CANNOT_OPEN;
    if (json_) {
      return print_line({{"type", "notice"},
                         {"id", to_hex(notice.id)},
                         {"device", json_of(notice.device)},
                         {"kind", expired    ? "expired"
                                  : unopened ? "cannot_open"
                                             : "other"}});
    }
    // Unlike a message's sender and a receipt's, this name has passed no check.
    const std::string device = to_string(notice.device);
    return print(fmt::format("{}  notice: {} will never read {}{}\n", to_text(system_time()),
                             is_plain_text(device) ? indented(device) : "a device",
                             to_hex(notice.id),
                             expired    ? ": it expired"
                             : unopened ? ": it could not be opened"
                                        : ""));
  }

  Status show(const sdk::Unreadable& mail) {
    Error error = reader_.explained(mail.error);
    error.message =
        fmt::format("Mail{} {}. {}", mail.from.user.empty() ? "" : " from " + to_string(mail.from),
                    mail.kept ? "is left waiting" : "was dropped", error.message);
    if (mail.kept && error.is(reason::kWrongAddressee)) error.message += " --archive does that.";
    miss(error);
    if (!json_) return {};
    return print_line({{"type", "unreadable"},
                       {"from", json_of(mail.from)},
                       {"reason", error.reason},
                       {"kept", mail.kept}});
  }

 private:
  using Downloads = std::vector<Result<fs::path>>;

  void miss(const Error& error) {
    missed_any_ = true;
    complain(error);
  }

  Result<fs::path> download(const v1::Attachment& attachment) const {
    SMGATE_ASSIGN(fs::path path, free_path_in(arguments_.out, attachment.name(), attachment.id()));
    Progress progress("Downloading " + path.string(), attachment.size());
    const auto on_progress = [&](uint64_t bytes) {
      progress.update(bytes);
      return stop_.stop_requested() ? kInterrupted("The download will resume in the next `recv`.")
                                    : Status();
    };
    SMGATE_TRY(reader_.attachments().download(attachment, path, on_progress));
    return path;
  }

  /// If it is a file, or is not safe to show.
  Result<std::optional<fs::path>> save_body(const sdk::Message& message) const {
    const bool named = message.metadata.starts_with(kFilePrefix);
    if (!named && is_plain_text(message.body)) return std::nullopt;
    const std::string name = named ? message.metadata.substr(kFilePrefix.size()) : "";
    SMGATE_ASSIGN(fs::path path, free_path_in(arguments_.out, name, message.id));
    SMGATE_TRY(write_private_file(path, message.body, IfExists::kFail));
    return path;
  }

  static Status print_json(const sdk::Message& message, const std::optional<fs::path>& file,
                           const Downloads& downloads) {
    Json attachments = Json::array();
    for (size_t i = 0; i < downloads.size(); ++i) {
      const Result<fs::path>& path = downloads[i];
      attachments.push_back(
          {{"name", message.attachments[i].name()},
           {"bytes", message.attachments[i].size()},
           {path ? "file" : "reason", path ? path->string() : path.error().reason}});
    }
    return print_line({{"type", "message"},
                       {"id", to_hex(message.id)},
                       {"from", json_of(message.from)},
                       {"to", message.to},
                       {"group", message.group},
                       {"role", spelling_of(message.role)},
                       {"sent_at_ms", to_unix_ms(message.sent_at)},
                       {"direct", message.direct},
                       {"transient", message.transient},
                       {"bytes", message.body.size()},
                       {file ? "file" : "text", file ? file->string() : message.body},
                       {"attachments", attachments}});
  }

  static Status print_text(const sdk::Message& message, const std::optional<fs::path>& file,
                           const Downloads& downloads) {
    std::string text = heading_of(message) + ": " +
                       (file ? saved_as(message.body.size(), *file) : indented(message.body)) +
                       '\n';
    for (size_t i = 0; i < downloads.size(); ++i) {
      if (downloads[i])
        text += "  attachment " + saved_as(message.attachments[i].size(), *downloads[i]) + '\n';
    }
    return print(text);
  }

  const Party& reader_;
  const RecvArguments& arguments_;
  const bool json_;
  const std::stop_token stop_;
  bool missed_any_ = false;
};

}  // namespace

Status recv(const PartyArguments& party, const RecvArguments& arguments) {
  const std::chrono::seconds timeout(arguments.timeout_seconds);
  const bool timed = timeout.count() > 0;
  SMGATE_ASSIGN(Party reader, Party::open(party, timed ? std::min(timeout, kPatience) : kPatience));
  SMGATE_TRY(reader.limits());

  std::stop_source stop;
  size_t shown = 0;
  Display display(reader, arguments, party.json, stop.get_token());
  const auto show_and_count = [&](const auto& mail) -> Status {
    SMGATE_TRY(display.show(mail));
    SMGATE_TRY(sync_stdout());
    if (++shown == arguments.count) stop.request_stop();
    return {};
  };
  sdk::Handlers handlers{.on_message = show_and_count,
                         .on_unreadable = [&](const auto& mail) { return display.show(mail); }};
  if (!arguments.raw) {
    handlers.on_receipt = show_and_count;
    handlers.on_notice = show_and_count;
  }

  sdk::Until until{.caught_up = arguments.once, .stop = stop.get_token()};
  if (timed) until.deadline = sdk::Deadline::clock::now() + timeout;
  if (!arguments.once && isatty(STDERR_FILENO) != 0) {
    tell("Receiving for " + to_string(reader.address()) + ". Ctrl-C stops.");
  }
  const OnSignal on_signal([&](int) { stop.request_stop(); });
  SMGATE_TRY(reader.receive(handlers, until));
  if (shown < arguments.count) {
    return Error{Code::kDeadlineExceeded, "TOO_FEW",
                 fmt::format("Only {} of the {} came.", shown, arguments.count)};
  }
  return display.missed_any() ? kReported({}) : Status();
}

}  // namespace smgate::tools
