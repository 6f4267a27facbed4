#pragma once

// How an administrator's command reaches the gateway, and makes sure that it is meant.

#include "sdk/cpp/operator.h"
#include "tools/cli/commands.h"

namespace smgate::tools {

Result<sdk::Operator> as_operator(const AdminArguments& arguments);

/// As the operator, or as one of the tenant's backends.
Result<sdk::Directory> open_directory(const AdminArguments& arguments);

/// Asks on stderr, and reads the answer from stdin. Silence is a no.
bool agreed(const std::string& question);

/// Fails unless the person agrees, or has passed --yes.
Status confirm(const AdminArguments& arguments, const std::string& question);

}  // namespace smgate::tools
