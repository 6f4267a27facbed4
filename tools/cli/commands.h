#pragma once

// What each command takes. docs/cli.md says what each does.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "gateway/app/serve.h"

namespace smgate::tools {

/// The name of a user's device where none is given.
inline constexpr std::string_view kDefaultDevice = "main";

/// Those that the command line gives.
struct TenantSettings {
  std::optional<bool> gateway_custody;
  std::optional<uint32_t> weight;
  std::optional<uint64_t> messages_per_second;
  std::optional<uint64_t> bytes_per_second;
  std::optional<uint64_t> max_stored_bytes;
  std::optional<uint32_t> max_mailbox_depth;
  std::optional<uint32_t> retention_seconds;

  bool operator==(const TenantSettings&) const = default;
};

/// Shared by `tenant`, `user`, `group` and their subcommands, each of which reads the fields that
/// it names.
struct AdminArguments {
  std::string data{gateway::kDefaultDataDir};
  std::string credential;
  bool json = false;
  bool yes = false;

  std::string tenant;
  std::string store_group;
  TenantSettings settings;

  std::string token_id;
  std::vector<std::string> scopes;
  std::vector<std::string> users;
  std::string out;
  uint32_t days = 0;

  std::string user;
  std::string device{kDefaultDevice};
  std::string custody = "device";

  std::string file;
  bool dry_run = false;
  bool off = false;

  std::string group;
};

Status create_tenant(const AdminArguments& arguments);
Status list_tenants(const AdminArguments& arguments);
Status update_tenant(const AdminArguments& arguments);
Status delete_tenant(const AdminArguments& arguments);
Status create_token(const AdminArguments& arguments);
Status list_tokens(const AdminArguments& arguments);
Status revoke_token(const AdminArguments& arguments);

Status add_user(const AdminArguments& arguments);
Status import_users(const AdminArguments& arguments);
Status list_users(const AdminArguments& arguments);
Status suspend_users(const AdminArguments& arguments);
Status resume_users(const AdminArguments& arguments);
Status delete_users(const AdminArguments& arguments);
Status invite_device(const AdminArguments& arguments);
Status revoke_device(const AdminArguments& arguments);
Status rotate_held_keys(const AdminArguments& arguments);
Status set_archive(const AdminArguments& arguments);

Status create_group(const AdminArguments& arguments);
Status add_members(const AdminArguments& arguments);
Status remove_members(const AdminArguments& arguments);
Status list_groups(const AdminArguments& arguments);
Status delete_group(const AdminArguments& arguments);

/// Who sends or receives: a device's folder or, with a credential, a user in gateway custody.
struct PartyArguments {
  std::string as;
  std::string credential;
  std::string device{kDefaultDevice};
  bool trust_directory = false;
  bool archive = false;
  bool json = false;
};

/// With no `invitation` it reads one from stdin.
Status enrol(const PartyArguments& party, const std::string& invitation);
Status rotate(const PartyArguments& party);

/// One of the first three is set.
struct TrustArguments {
  std::string user;
  std::string group;
  bool archives = false;
  bool yes = false;
};
/// Shows the changes, and asks unless `yes`.
Status trust(const PartyArguments& party, const TrustArguments& arguments);

struct SendArguments {
  std::string to;
  std::string group;
  std::vector<std::string> words;
  std::vector<std::string> files;
  std::vector<std::string> attachments;
  std::optional<std::string> id;
  std::string direct;
  bool receipt = false;
  bool transient = false;
};
Status send(const PartyArguments& party, const SendArguments& arguments);

struct RecvArguments {
  bool once = false;
  size_t count = 0;
  uint32_t timeout_seconds = 0;
  std::string out = "received";
  bool raw = false;
};
Status recv(const PartyArguments& party, const RecvArguments& arguments);

Status sm3(const std::vector<std::string>& files);

}  // namespace smgate::tools
