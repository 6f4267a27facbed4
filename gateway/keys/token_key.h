#pragma once

// A master key on a PKCS#11 token: AES-256, which wraps by GCM and never leaves the token. The URI
// is RFC 7512's. It must name the module and the object, and may name the PIN's file or credential.

#include "gateway/keys/master_key.h"

namespace smgate::gateway {

Result<std::unique_ptr<MasterKey>> open_token_key(const std::string& uri);

Status create_token_key(const std::string& uri);

}  // namespace smgate::gateway
