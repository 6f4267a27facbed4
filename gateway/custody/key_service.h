#pragma once

// The rules for named keys. The caller has SCOPE_CRYPTO. Thread-safe.

#include "gateway/directory/access.h"
#include "smgate/v1/crypto.pb.h"

namespace smgate::gateway {

/// A key that the caller may not use is UNKNOWN_KEY, like one that does not exist.
Result<NamedKeyRef> usable_key(const Caller& caller, std::string_view name);

/// Blocks, on the disk and for up to about a second on a password.
Result<v1::CreateKeyResponse> create_key(const Context& context, const Caller& caller,
                                         const v1::CreateKeyRequest& request);
Result<v1::ListKeysResponse> list_keys(const Caller& caller, const v1::ListKeysRequest& request);
/// Blocks.
Result<v1::DeleteKeyResponse> delete_key(const Caller& caller, const v1::DeleteKeyRequest& request);

}  // namespace smgate::gateway
