#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/encoding.h"
#include "base/file.h"
#include "tools/cli/party.h"
#include "tools/io/output.h"
#include "tools/process/on_signal.h"

namespace smgate::tools {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

/// Leaves room, within a file system's 255 bytes, for a prefix and a temporary suffix.
constexpr size_t kLongestFileName = 200;

Json to_json(const sdk::Address& address) {
  return {{"user", address.user}, {"device", address.device}};
}

Status print_line(const Json& line) {
  return print(line.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
}

/// The sender's name for a file, if it is harmless here, and otherwise the message's id.
std::string file_name_of(const sdk::Message& message) {
  const std::string name =
      message.metadata.starts_with(kFilePrefix) ? message.metadata.substr(kFilePrefix.size()) : "";
  const bool harmless = !name.empty() && name.size() <= kLongestFileName && is_plain_text(name) &&
                        !name.starts_with('.') && name.find_first_of("/\t\n") == std::string::npos;
  return harmless ? name : to_hex(message.id);
}

/// Mail is acknowledged next, and then a file behind stdout has the only copy.
Status sync_stdout() {
  struct stat info{};
  if (fstat(STDOUT_FILENO, &info) != 0 || !S_ISREG(info.st_mode)) return {};
  return fdatasync(STDOUT_FILENO) == 0 ? Status() : kFileError("Cannot sync stdout to the disk.");
}

/// Makes the folder, if need be, in a way that lasts through a power cut.
Status make_folder(const fs::path& folder) {
  std::error_code error;
  const bool made = fs::create_directories(folder, error);
  if (error) return kFileError("Cannot make " + folder.string() + ": " + error.message() + ".");
  if (!made) return {};
  const int fd = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  const bool synced = fd >= 0 && syncfs(fd) == 0;
  if (fd >= 0) close(fd);
  return synced ? Status() : kFileError("Cannot sync " + folder.string() + " to the disk.");
}

/// Never over another file.
Result<fs::path> save(const fs::path& folder, const sdk::Message& message) {
  SMGATE_TRY(make_folder(folder));
  std::error_code error;
  const std::string name = file_name_of(message);
  fs::path path = folder / name;
  for (int copy = 2; fs::exists(fs::symlink_status(path, error)); ++copy) {
    path = folder / fmt::format("{}-{}", copy, name);
  }
  SMGATE_TRY(write_private_file(path, message.body, IfExists::kFail));
  return path;
}

/// Indented after the first line, so that no message can pass for two.
std::string indented(std::string_view text) {
  while (text.ends_with('\n') || text.ends_with('\r')) text.remove_suffix(1);
  std::string lines;
  for (const char c : text) lines += c == '\n' ? "\n    " : std::string(1, c);
  return lines;
}

Status show(const sdk::Message& message, const RecvArguments& arguments, bool json) {
  if (arguments.raw) return print(message.body);
  std::optional<fs::path> file;
  if (message.metadata.starts_with(kFilePrefix) || !is_plain_text(message.body)) {
    SMGATE_ASSIGN(file, save(arguments.out, message));
  }
  if (json) {
    return print_line({{"type", "message"},
                       {"id", to_hex(message.id)},
                       {"from", to_json(message.from)},
                       {"to", message.to},
                       {"sent_at_ms", to_unix_ms(message.sent_at)},
                       {"direct", message.direct},
                       {"bytes", message.body.size()},
                       {file ? "file" : "text", file ? file->string() : message.body}});
  }
  return print(fmt::format(
      "{}  {}{}{}: {}\n", to_text(message.sent_at), to_string(message.from),
      message.to == message.mailbox.user ? "" : " to " + message.to,
      message.direct ? " (direct)" : "",
      file ? fmt::format("({}, saved as {})", count_of(message.body.size(), "byte"), file->string())
           : indented(message.body)));
}

Status show(const sdk::Receipt& receipt, bool json) {
  if (json) {
    return print_line(
        {{"type", "receipt"}, {"id", to_hex(receipt.id)}, {"from", to_json(receipt.from)}});
  }
  return print(fmt::format("{}  receipt: {} opened {}\n", to_text(system_time()),
                           to_string(receipt.from), to_hex(receipt.id)));
}

Status show(const sdk::Unreadable& mail, Error error, bool json) {
  error.message =
      fmt::format("Mail{} {}. {}", mail.from.user.empty() ? "" : " from " + to_string(mail.from),
                  mail.kept ? "is left waiting" : "was dropped", error.message);
  complain(error);
  if (!json) return {};
  return print_line({{"type", "unreadable"},
                     {"from", to_json(mail.from)},
                     {"reason", error.reason},
                     {"kept", mail.kept}});
}

}  // namespace

Status recv(const PartyArguments& party, const RecvArguments& arguments) {
  const std::chrono::seconds timeout(arguments.timeout_seconds);
  const bool timed = timeout.count() > 0;
  SMGATE_ASSIGN(Party reader, Party::open(party, timed ? std::min(timeout, kPatience) : kPatience));
  SMGATE_TRY(reader.limits());

  std::stop_source stop;
  size_t shown = 0;
  bool any_unreadable = false;
  const auto count = [&](Status status) {
    if (status) status = sync_stdout();
    if (status && ++shown == arguments.count) stop.request_stop();
    return status;
  };
  sdk::Handlers handlers{
      .on_message =
          [&](const sdk::Message& mail) { return count(show(mail, arguments, party.json)); },
      .on_receipt = [&](const sdk::Receipt& mail) { return count(show(mail, party.json)); },
      .on_unreadable =
          [&](const sdk::Unreadable& mail) {
            any_unreadable = true;
            return show(mail, reader.explained(mail.error), party.json);
          }};
  if (arguments.raw) handlers.on_receipt = nullptr;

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
  return any_unreadable ? kReported({}) : Status();
}

}  // namespace smgate::tools
