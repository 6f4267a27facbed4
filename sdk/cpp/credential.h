#pragma once

// The forms in which people pass credentials and invitations around. Both hold a secret.

#include <filesystem>
#include <string>
#include <string_view>

#include "base/result.h"
#include "smgate/v1/login.pb.h"

namespace smgate::sdk {

/// Reads a backend's or the operator's credential from its JSON file.
Result<v1::Credential> read_credential(const std::filesystem::path& path);

/// Writes a new file that only its owner can read.
Status write_credential(const std::filesystem::path& path, const v1::Credential& credential);

/// `smgate-invite:` and then base64.
std::string to_text(const v1::Invitation& invitation);

/// White space is ignored, so the text survives being wrapped.
Result<v1::Invitation> parse_invitation(std::string_view text);

}  // namespace smgate::sdk
