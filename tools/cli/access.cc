#include "tools/cli/access.h"

#include <iostream>

#include "base/file.h"
#include "sdk/cpp/credential.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

namespace fs = std::filesystem;

constexpr Reason kNotConfirmed{Code::kCancelled, "NOT_CONFIRMED"};

/// A person is waiting, and would rather be told that the gateway is down.
const sdk::ConnectionOptions kImpatient{.patience = std::chrono::seconds(2)};

Result<v1::Credential> find_credential(const AdminArguments& arguments) {
  if (!arguments.credential.empty()) return sdk::read_credential(arguments.credential);
  const fs::path path = fs::path(arguments.data) / gateway::kOperatorFile;
  if (std::error_code error; !fs::exists(path, error) && !error) {
    return kFileError("There is no " + path.string() +
                      ". Run `smgate serve` first, or name the gateway's folder with --data.");
  }
  return sdk::read_credential(path);
}

}  // namespace

Result<sdk::Operator> as_operator(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const v1::Credential credential, find_credential(arguments));
  if (!credential.tenant().empty()) {
    return reason::kNotAllowed(
        "That is a backend's credential; this command needs the operator's.");
  }
  return sdk::Operator(credential, kImpatient);
}

Result<sdk::Directory> open_directory(const AdminArguments& arguments) {
  SMGATE_ASSIGN(const v1::Credential credential, find_credential(arguments));
  const sdk::Connection connection(credential, kImpatient);
  if (credential.tenant().empty()) return sdk::Directory(connection, arguments.tenant);
  if (credential.tenant() == arguments.tenant) return sdk::Directory(connection);
  return reason::kNotAllowed("The credential is for the tenant " + credential.tenant() + ".");
}

bool agreed(const std::string& question) {
  tell(question + " [y/N]");
  std::string answer;
  std::getline(std::cin, answer);
  return answer == "y" || answer == "Y" || answer == "yes";
}

Status confirm(const AdminArguments& arguments, const std::string& question) {
  if (arguments.yes || agreed(question)) return {};
  return kNotConfirmed("Nothing was changed. Answer y, or pass --yes.");
}

}  // namespace smgate::tools
