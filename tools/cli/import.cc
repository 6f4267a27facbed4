// `smgate user import`.

#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>

#include "base/reasons.h"
#include "formats/text.h"
#include "formats/user_table.h"
#include "tools/cli/access.h"
#include "tools/cli/crypto_files.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

/// The rows, gathered by user.
struct Roster {
  std::vector<v1::UserSpec> users;
  std::vector<std::vector<size_t>> lines;  ///< Of each user.
  size_t devices = 0;
};

Roster roster_of(const std::vector<formats::UserRow>& rows) {
  Roster roster;
  std::map<std::string_view, size_t> positions;
  for (const formats::UserRow& row : rows) {
    const auto [position, is_new] = positions.try_emplace(row.user, roster.users.size());
    if (is_new) {
      roster.users.emplace_back().set_id(row.user);
      roster.lines.emplace_back();
    }
    roster.lines[position->second].push_back(row.line);
    if (!row.has_device()) continue;
    ++roster.devices;
    v1::DeviceSpec& device = *roster.users[position->second].add_devices();
    device.set_name(row.device);
    device.set_custody(row.gateway_custody ? v1::CUSTODY_GATEWAY : v1::CUSTODY_DEVICE);
    if (row.gateway_custody) continue;
    device.set_signing_key(row.signing_key->copy());
    device.set_encryption_key(row.encryption_key->copy());
  }
  return roster;
}

/// A call that fails as a whole gives every user its error, which is then no line's fault.
bool failed_as_a_whole(const std::vector<Result<v1::User>>& results) {
  const auto is_the_first_error = [&](const auto& result) {
    return !result && result.error().message == results.front().error().message;
  };
  if (!std::ranges::all_of(results, is_the_first_error)) return false;
  return std::ranges::none_of(
      std::array{reason::kBadName, reason::kBadKey, reason::kDeviceExists, reason::kTooManyDevices,
                 reason::kWrongCustody},
      [&](const auto& of_one_user) { return results.front().error().is(of_one_user); });
}

/// Adds the gateway's refusals to the `mistakes`. If there are any of either, nothing is stored.
Status put_roster(const AdminArguments& arguments, const Roster& roster,
                  std::vector<Error>& mistakes) {
  if (roster.users.empty()) return {};
  SMGATE_ASSIGN(const sdk::Directory directory, open_directory(arguments));
  const auto results = directory.put_users(
      roster.users, {.all_or_nothing = true, .dry_run = arguments.dry_run || !mistakes.empty()});
  if (failed_as_a_whole(results)) return results.front().error();
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i] || results[i].error().is(reason::kAbortedWithBatch)) continue;
    Error& mistake = mistakes.emplace_back(results[i].error());
    mistake.message =
        fmt::format("line {}: {}", fmt::join(roster.lines[i], " or "), mistake.message);
  }
  return {};
}

size_t line_of(const Error& mistake) {
  return std::stoul(mistake.message.substr(std::string_view("line ").size()));
}

}  // namespace

Status import_users(const AdminArguments& arguments) {
  const auto in_file = [&](Error error) {
    error.message = arguments.file + ", " + error.message;
    return error;
  };
  SMGATE_ASSIGN(const engine::Engine engine, engine::Engine::create());
  SMGATE_ASSIGN(const Bytes file, load(arguments.file, size_t{256} << 20));
  Result<formats::UserTable> table = formats::read_user_table(engine, file, kDefaultDevice);
  if (!table) return in_file(table.error());
  auto& [rows, mistakes, notes] = *table;
  if (rows.empty() && mistakes.empty()) {
    return formats::kBadText(arguments.file + " has a header, but no users under it.");
  }

  const Roster roster = roster_of(rows);
  if (const size_t bare = rows.size() - roster.devices; bare > 0) {
    notes.push_back("With no keys, " + count_of(bare, "row") +
                    " will make no device. `smgate user invite` lets a device enrol itself.");
  }
  SMGATE_TRY(put_roster(arguments, roster, mistakes));
  std::ranges::stable_sort(mistakes, {}, line_of);

  nlohmann::json errors = nlohmann::json::array();
  for (const std::string& note : notes) tell(note);
  for (const Error& mistake : mistakes) {
    complain(in_file(mistake));
    errors.push_back(
        {{"line", line_of(mistake)}, {"reason", mistake.reason}, {"message", mistake.message}});
  }
  const bool is_good = mistakes.empty();
  if (arguments.json) {
    const nlohmann::json report{{"imported", is_good && !arguments.dry_run},
                                {"users", roster.users.size()},
                                {"devices", roster.devices},
                                {"notes", notes},
                                {"errors", errors}};
    SMGATE_TRY(print(report.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n'));
  } else if (is_good) {
    SMGATE_TRY(print(fmt::format("{} {} and {}.\n", arguments.dry_run ? "Would import" : "Imported",
                                 count_of(roster.users.size(), "user"),
                                 count_of(roster.devices, "device"))));
  }
  if (is_good) return {};
  tell("Nothing was imported. Mend " + count_of(mistakes.size(), "line") + ", and run this again.");
  return kReported({});
}

}  // namespace smgate::tools
