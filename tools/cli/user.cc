// `smgate user`.

#include <fmt/format.h>
#include <unistd.h>

#include "envelope/header.h"
#include "sdk/cpp/credential.h"
#include "tools/cli/access.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

Status print_invitation(const AdminArguments& arguments, const v1::Invitation& invitation) {
  const std::string text = sdk::to_text(invitation);
  if (arguments.json) {
    return print(fmt::format("{{\"invitation\":\"{}\",\"expires_at_ms\":{}}}\n", text,
                             invitation.expires_at_ms()));
  }
  tell(fmt::format("Invited {}/{}. `smgate enrol FOLDER` takes the invitation once, until {}.",
                   arguments.user, arguments.device,
                   to_text(from_unix_ms(invitation.expires_at_ms()))));
  return print(text + '\n');
}

Status print_user(const AdminArguments& arguments, const v1::User& user, const std::string& news) {
  return print((arguments.json ? to_json(user) : news) + '\n');
}

std::string state_of(const v1::User& user, const v1::Device* device) {
  if (device != nullptr && device->revoked()) return "revoked";
  const std::string state = user.suspended()    ? "suspended"
                            : device != nullptr ? "in use"
                                                : "not enrolled";
  return device != nullptr && device->archive() ? state + ", archive" : state;
}

/// The directory, for a command on several users. One id that is not UTF-8 would spoil the batch.
Result<sdk::Directory> open_for_users(const AdminArguments& arguments) {
  for (const std::string& user : arguments.users) SMGATE_TRY(envelope::check_name("user", user));
  return open_directory(arguments);
}

/// Tells what became of each user, and fails if any did.
Status report_each(const AdminArguments& arguments, const std::vector<Result<v1::User>>& results,
                   const std::string& verb) {
  std::vector<v1::User> changed;
  for (const Result<v1::User>& user : results) {
    if (user) {
      changed.push_back(*user);
      if (!arguments.json) SMGATE_TRY(print(verb + " " + user->id() + ".\n"));
    } else {
      complain(user.error());
    }
  }
  if (arguments.json) SMGATE_TRY(print_json_array(changed));
  return changed.size() == results.size() ? Status() : kReported({});
}

}  // namespace

Status add_user(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_directory(arguments));
  const sdk::Address device{arguments.user, arguments.device};
  if (arguments.custody == "device") {
    SMGATE_ASSIGN(const v1::Invitation invitation,
                  directory.add_invited_device(device, std::chrono::days(arguments.days)));
    return print_invitation(arguments, invitation);
  }
  SMGATE_ASSIGN(const v1::User user, directory.add_held_device(device));
  return print_user(arguments, user,
                    "Added " + to_string(device) + ". The gateway holds its keys.");
}

Status list_users(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_directory(arguments));
  SMGATE_ASSIGN(const std::vector<v1::User> users, directory.list_users());
  if (arguments.json) return print_json_array(users);
  std::vector<std::vector<std::string>> rows{{"USER", "DEVICE", "CUSTODY", "STATE"}};
  for (const v1::User& user : users) {
    if (user.devices().empty()) rows.push_back({user.id(), "-", "-", state_of(user, nullptr)});
    for (const v1::Device& device : user.devices()) {
      rows.push_back({user.id(), device.name(),
                      device.custody() == v1::CUSTODY_GATEWAY ? "gateway" : "device",
                      state_of(user, &device)});
    }
  }
  return print_table(rows);
}

Status suspend_users(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_for_users(arguments));
  return report_each(arguments, directory.suspend_users(arguments.users), "Suspended");
}

Status resume_users(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_for_users(arguments));
  return report_each(arguments, directory.resume_users(arguments.users), "Resumed");
}

Status delete_users(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_for_users(arguments));
  // The gateway would delete a misspelt id without complaint, and the real user would stay.
  std::vector<Result<v1::User>> users = directory.look_up(arguments.users);
  for (const Result<v1::User>& user : users) SMGATE_TRY(user);
  SMGATE_TRY(
      confirm(arguments, fmt::format("Destroy {} for good, with all waiting mail and held keys?",
                                     fmt::join(arguments.users, ", "))));
  const std::vector<Status> results = directory.delete_users(arguments.users);
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i]) users[i] = results[i].error();
  }
  return report_each(arguments, users, "Deleted");
}

Status invite_device(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_directory(arguments));
  SMGATE_ASSIGN(
      const v1::Invitation invitation,
      directory.invite({arguments.user, arguments.device}, std::chrono::days(arguments.days)));
  return print_invitation(arguments, invitation);
}

Status revoke_device(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_directory(arguments));
  const sdk::Address device{arguments.user, arguments.device};
  // A script that shuts out a stolen device must not be left waiting for an answer.
  if (isatty(STDIN_FILENO) != 0) {
    SMGATE_TRY(confirm(arguments, "Shut " + to_string(device) + " out for good?"));
  }
  SMGATE_TRY(directory.revoke(device));
  return print("Revoked " + to_string(device) + ".\n");
}

Status rotate_held_keys(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_directory(arguments));
  const sdk::Address device{arguments.user, arguments.device};
  const Result<v1::User> user = directory.rotate_held_keys(device);
  if (user)
    return print_user(arguments, *user,
                      "The gateway has made new keys for " + to_string(device) + ".");
  Error error = user.error();
  if (error.is(reason::kWrongCustody)) error.message += " Run `smgate rotate --as FOLDER` there.";
  return error;
}

Status set_archive(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_directory(arguments));
  const sdk::Address device{arguments.user, arguments.device};
  const std::string name = to_string(device);
  SMGATE_TRY(
      confirm(arguments, fmt::format("{} {} {} every new message of {}? Devices that have pinned "
                                     "the archives stop sending until they accept that.",
                                     arguments.off ? "Stop" : "Let", name,
                                     arguments.off ? "getting" : "read", arguments.tenant)));
  SMGATE_ASSIGN(const v1::User user, directory.set_archive(device, !arguments.off));
  return print_user(arguments, user,
                    name + (arguments.off ? " is an ordinary device." : " is an archive."));
}

}  // namespace smgate::tools
