#pragma once

// Opening password-protected keys. Each gives one DER SEQUENCE, or BAD_PASSWORD, or BAD_KEY.

#include "formats/internal/armour.h"
#include "formats/keys.h"

namespace smgate::formats {

/// PKCS#8's EncryptedPrivateKeyInfo.
Result<Wiped> open_encrypted_pkcs8(ByteView der, const KeyOptions& options);

/// A block with Proc-Type and DEK-Info headers.
Result<Wiped> open_encrypted_pem(const PemBlock& block, const KeyOptions& options);

}  // namespace smgate::formats
