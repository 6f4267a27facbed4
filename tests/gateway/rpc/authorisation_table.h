#pragma once

// What each RPC needs, and what it gives those who come close. A new RPC needs a row here.

#include <utility>
#include <vector>

#include "smgate/v1/admin.pb.h"

namespace smgate::test::authorisation {

enum class Need {
  kDirectory = v1::SCOPE_DIRECTORY,
  kSubmit = v1::SCOPE_SUBMIT,
  kRead = v1::SCOPE_READ,
  kCrypto = v1::SCOPE_CRYPTO,
  kAnyToken = 100,
  kNoToken,
  kOperator,
};

/// An outcome is SHOWN if the response holds the row's secret, or else the reason that the call or
/// its item failed for, or else OK.
struct Row {
  const char* method;
  Need need;
  const char* request;            ///< In text format, about ann of tenant acme.
  const char* other_user = "";    ///< The outcome with every scope, but for bo alone.
  const char* other_tenant = "";  ///< The outcome with every scope, in another tenant.
  const char* secret = nullptr;   ///< Something of acme's that a rightful caller is shown.
};

inline constexpr const char* kDiaryDraft =
    "drafts { sender { $ANN } user: 'ann' message_id: 'aaaaaaaaaaaaaaaa' plaintext: 'dear diary' }";

// clang-format off
inline const std::vector<std::pair<const char*, const char*>> kSetUp{
  {"DirectoryService.RevokeDevice", "device { user: 'bo' device: 'lost' }"},
  {"DirectoryService.SuspendUsers", "ids: 'di'"},
  {"DirectoryService.PutUsers", "users { id: 'ann' devices { name: 'bot' custody: CUSTODY_GATEWAY }"
                                "  devices { name: 'ann-spare' custody: CUSTODY_GATEWAY } }"
                                "users { id: 'cy' }"},
  {"DirectoryService.PutGroups", "groups { id: 'ann-club' members: ['ann', 'di'] }"},
  {"CryptoService.CreateKey", "name: 'ann-key' owner: 'ann'"},
  {"AttachmentService.BeginUpload", "uploader { $ANN } id: $FILE size: 5"},
  {"AttachmentService.PutChunks", "uploader { $ANN } id: $FILE chunks { $CHUNK }"},
};

/// They run in order on one gateway, so those that destroy come after those that read.
inline const std::vector<Row> kRows{
  {"LoginService.Login", Need::kNoToken,
   "hello { tenant: 'acme' device { $ANN } nonce: '0123456789abcdef0123456789abcdef' }"},

  {"RelayService.GetLimits", Need::kAnyToken, "", "OK", "OK"},
  {"RelayService.Submit", Need::kSubmit,
   "submissions { envelope { $ENVELOPE } }", "NOT_ALLOWED", "NOT_ALLOWED"},
  {"RelayService.Submit", Need::kSubmit,
   "submissions { draft { sender { $ANN } user: 'ann' message_id: 'bbbbbbbbbbbbbbbb' } }",
   "NOT_ALLOWED", "UNKNOWN_USER"},
  {"RelayService.Subscribe", Need::kRead,
   "start { mailboxes { $ANN } }", "NOT_ALLOWED", "UNKNOWN_USER", "dear diary"},
  {"RelayService.Subscribe", Need::kRead, "start {}", "OK", "OK", "dear diary"},
  {"RelayService.WatchMail", Need::kRead, "mailboxes { $ANN }", "NOT_ALLOWED", "UNKNOWN_USER", "bot"},
  {"RelayService.WatchMail", Need::kRead, "", "OK", "OK", "ann-spare"},

  {"AttachmentService.BeginUpload", Need::kSubmit,
   "uploader { $ANN } id: $FILE size: 5", "NOT_ALLOWED", "UNKNOWN_USER"},
  {"AttachmentService.PutChunks", Need::kSubmit,
   "uploader { $ANN } id: $FILE chunks { $CHUNK }", "NOT_ALLOWED", "UNKNOWN_USER"},
  {"AttachmentService.GetChunks", Need::kRead,
   "reader { $ANN } id: $FILE", "NOT_ALLOWED", "UNKNOWN_USER", "\x96\x28\xa9\x64\x48\x3b"},

  {"CryptoService.Seal", Need::kCrypto, kDiaryDraft, "NOT_ALLOWED", "UNKNOWN_USER", "ann-spare"},
  {"CryptoService.Open", Need::kCrypto,
   "items { reader { $ANN } envelope { $ENVELOPE } }", "NOT_ALLOWED", "UNKNOWN_USER", "dear diary"},
  {"CryptoService.Decapsulate", Need::kCrypto,
   "items { reader { $ANN } envelope { $ENVELOPE } }", "NOT_ALLOWED", "UNKNOWN_USER"},
  {"CryptoService.Sign", Need::kCrypto, "items { key_name: 'ann-key' }", "UNKNOWN_KEY", "UNKNOWN_KEY"},
  {"CryptoService.Verify", Need::kCrypto,
   "items { public_key: $KEY signature: $SIGNATURE }", "OK", "OK"},
  {"CryptoService.Encrypt", Need::kCrypto, "items { public_key: $KEY plaintext: 'x' }", "OK", "OK"},
  {"CryptoService.Decrypt", Need::kCrypto,
   "items { key_name: 'ann-key' ciphertext: $CIPHERTEXT }", "UNKNOWN_KEY", "UNKNOWN_KEY", "dear diary"},
  {"CryptoService.Digest", Need::kCrypto, "messages: 'x'", "OK", "OK"},
  {"CryptoService.CreateKey", Need::kCrypto, "name: 'new' owner: 'ann'", "NOT_ALLOWED", "UNKNOWN_USER"},
  {"CryptoService.CreateKey", Need::kCrypto, "name: 'ownerless'", "NOT_ALLOWED", "OK"},
  {"CryptoService.ListKeys", Need::kCrypto, "", "OK", "OK", "ann-key"},
  {"CryptoService.DeleteKey", Need::kCrypto, "name: 'ann-key'", "UNKNOWN_KEY", "UNKNOWN_KEY"},

  {"DirectoryService.LookUpUsers", Need::kAnyToken, "ids: 'ann'", "SHOWN", "UNKNOWN_USER", "ann-spare"},
  {"DirectoryService.ListUsers", Need::kDirectory, "", "OK", "OK", "ann-spare"},
  {"DirectoryService.WatchDirectory", Need::kDirectory, "", "NOT_ALLOWED", "OK", "ann-spare"},
  {"DirectoryService.LookUpGroups", Need::kAnyToken,
   "ids: 'ann-club'", "UNKNOWN_GROUP", "UNKNOWN_GROUP", "\x12\x03" "ann"},
  {"DirectoryService.ListGroups", Need::kAnyToken, "", "OK", "OK", "ann-club"},
  {"DirectoryService.CreateInvitation", Need::kDirectory,
   "device { user: 'ann' device: 'new' }", "NOT_ALLOWED", "UNKNOWN_USER"},
  {"DirectoryService.RotateKeys", Need::kDirectory, "device { $ANN }", "NOT_ALLOWED", "UNKNOWN_USER"},
  {"DirectoryService.SetArchive", Need::kDirectory,
   "device { user: 'bo' device: 'phone' } archive: true", "NOT_ALLOWED", "UNKNOWN_USER"},
  {"DirectoryService.LookUpArchives", Need::kAnyToken, "", "SHOWN", "OK", "phone"},
  {"DirectoryService.RevokeDevice", Need::kDirectory,
   "device { user: 'ann' device: 'ann-spare' }", "NOT_ALLOWED", "UNKNOWN_USER"},
  {"DirectoryService.SuspendUsers", Need::kDirectory, "ids: 'ann'", "NOT_ALLOWED", "UNKNOWN_USER"},
  {"DirectoryService.ResumeUsers", Need::kDirectory, "ids: 'ann'", "NOT_ALLOWED", "UNKNOWN_USER"},
  {"DirectoryService.ChangeMembers", Need::kDirectory,
   "group: 'ann-club' add: 'bo'", "NOT_ALLOWED", "UNKNOWN_GROUP"},
  {"DirectoryService.PutGroups", Need::kDirectory, "groups { id: 'ann-club' }", "NOT_ALLOWED", "OK"},
  {"DirectoryService.DeleteGroups", Need::kDirectory, "ids: 'ann-club'", "NOT_ALLOWED", "OK"},
  {"DirectoryService.DeleteUsers", Need::kDirectory, "ids: 'cy'", "NOT_ALLOWED", "OK"},
  {"DirectoryService.PutUsers", Need::kDirectory,
   "users { id: 'ann' devices { name: 'mole' custody: CUSTODY_GATEWAY } }", "NOT_ALLOWED", "OK", "ann-spare"},

  {"AdminService.CreateTenant", Need::kOperator, "tenant { name: 'new' }"},
  {"AdminService.ListTenants", Need::kOperator, ""},
  {"AdminService.GetTenant", Need::kOperator, "name: 'acme'"},
  {"AdminService.UpdateTenant", Need::kOperator, "name: 'acme' weight: 9"},
  {"AdminService.DeleteTenant", Need::kOperator, "name: 'spare'"},
  {"AdminService.CreateToken", Need::kOperator, "tenant: 'acme' scopes: SCOPE_READ"},
  {"AdminService.ListTokens", Need::kOperator, "tenant: 'acme'"},
  {"AdminService.RevokeToken", Need::kOperator, "tenant: 'acme' id: $TOKEN"},
  {"AdminService.GetStats", Need::kOperator, ""},
};
// clang-format on

}  // namespace smgate::test::authorisation
