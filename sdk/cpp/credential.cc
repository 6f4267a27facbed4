#include "sdk/cpp/credential.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include "base/file.h"
#include "engine/types.h"
#include "envelope/json_file.h"
#include "sdk/cpp/errors.h"

namespace smgate::sdk {
namespace {

constexpr std::string_view kInvitationPrefix = "smgate-invite:";

bool is_complete(const v1::Contact& contact) {
  return !contact.addresses().empty() && !contact.tls_root().empty() &&
         contact.gateway_key().size() == engine::PublicKey::kSize;
}

}  // namespace

Result<v1::Credential> read_credential(const std::filesystem::path& path) {
  SMGATE_ASSIGN(const Bytes text, read_file(path));
  v1::Credential credential;
  if (!envelope::parse_json(text, credential) || credential.token().empty() ||
      !is_complete(credential.contact())) {
    return kBadCredential(path.string() +
                          " is not a credential: it should be JSON with a contact and a token.");
  }
  return credential;
}

Status write_credential(const std::filesystem::path& path, const v1::Credential& credential) {
  return envelope::write_json_file(path, credential, IfExists::kFail);
}

std::string to_text(const v1::Invitation& invitation) {
  return std::string(kInvitationPrefix) + absl::Base64Escape(invitation.SerializeAsString());
}

Result<v1::Invitation> parse_invitation(std::string_view text) {
  std::string compact(text);
  std::erase_if(compact, absl::ascii_isspace);
  if (!compact.starts_with(kInvitationPrefix)) {
    return kBadInvitation("That is not an invitation, which starts with \"smgate-invite:\".");
  }
  Bytes bytes;
  v1::Invitation invitation;
  if (!absl::Base64Unescape(compact.substr(kInvitationPrefix.size()), &bytes) ||
      !invitation.ParseFromString(bytes) || !is_complete(invitation.contact()) ||
      invitation.code().empty()) {
    return kBadInvitation("The invitation is cut short or damaged; copy the whole of it again.");
  }
  return invitation;
}

}  // namespace smgate::sdk
