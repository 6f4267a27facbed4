// `smgate group`.

#include <fmt/format.h>

#include "tools/cli/access.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

Status print_group(const AdminArguments& arguments, const Result<v1::Group>& group) {
  SMGATE_TRY(group);
  if (arguments.json) return print(to_json(*group) + '\n');
  return print(fmt::format("The group {} has {}.\n", group->id(),
                           count_of(static_cast<size_t>(group->members_size()), "member")));
}

}  // namespace

Status create_group(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_directory(arguments));
  // Putting a group that exists would replace its members.
  const Result<v1::Group> existing = directory.look_up_group(arguments.group);
  if (existing) {
    return reason::kBadRequest("The group " + arguments.group +
                               " exists; `smgate group add` and `remove` change it.");
  }
  if (!existing.error().is(reason::kUnknownGroup)) return existing.error();
  return print_group(arguments, directory.put_group(arguments.group, arguments.users));
}

Status add_members(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_directory(arguments));
  return print_group(arguments, directory.change_members(arguments.group, arguments.users, {}));
}

Status remove_members(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_directory(arguments));
  // The gateway would remove a misspelt id without complaint, and the real member would read on.
  for (const std::string& user : arguments.users) SMGATE_TRY(directory.look_up(user));
  return print_group(arguments, directory.change_members(arguments.group, {}, arguments.users));
}

Status list_groups(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_directory(arguments));
  SMGATE_ASSIGN(const std::vector<v1::Group> groups, directory.list_groups());
  if (arguments.json) return print_json_array(groups);
  std::vector<std::vector<std::string>> rows{{"GROUP", "MEMBERS"}};
  for (const v1::Group& group : groups) {
    rows.push_back({group.id(), group.members().empty()
                                    ? "-"
                                    : fmt::to_string(fmt::join(group.members(), ","))});
  }
  return print_table(rows);
}

Status delete_group(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const sdk::Directory directory, open_directory(arguments));
  SMGATE_ASSIGN(const v1::Group group, directory.look_up_group(arguments.group));
  SMGATE_TRY(confirm(arguments,
                     fmt::format("Remove the group {}, which has {}?", group.id(),
                                 count_of(static_cast<size_t>(group.members_size()), "member"))));
  const std::vector<Status> results = directory.delete_groups({&arguments.group, 1});
  SMGATE_TRY(results.front());
  return print("Deleted the group " + arguments.group + ".\n");
}

}  // namespace smgate::tools
