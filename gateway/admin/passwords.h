#pragma once

#include <string>

#include "base/result.h"

namespace smgate::gateway {

/// Argon2id, as a PHC string, which holds its salt and costs. Fails with WEAK_PASSWORD.
Result<std::string> hash_new_password(const std::string& password, std::string_view account);

/// With an empty hash it is false, but takes as long, so that the time shows no account's absence.
bool is_password(const std::string& password, const std::string& hash);

}  // namespace smgate::gateway
