#include "gateway/admin/passwords.h"

#include <argon2.h>

#include <set>

#include "base/random.h"
#include "base/reasons.h"
#include "base/search.h"

namespace smgate::gateway {
namespace {

constexpr uint32_t kArgonPasses = 2;
constexpr uint32_t kArgonKiB = 32 * 1024;
constexpr uint32_t kArgonLanes = 1;
constexpr size_t kArgonSaltBytes = 16;
constexpr size_t kArgonHashBytes = 32;

constexpr ptrdiff_t kShortestPassword = 10;
constexpr ptrdiff_t kLongestPassword = 256;
constexpr size_t kFewestDistinctBytes = 5;

Result<std::string> argon2id(const std::string& password) {
  const Bytes salt = random_bytes(kArgonSaltBytes);
  std::array<char, 160> encoded{};
  const int error = argon2id_hash_encoded(kArgonPasses, kArgonKiB, kArgonLanes, password.data(),
                                          password.size(), salt.data(), salt.size(),
                                          kArgonHashBytes, encoded.data(), encoded.size());
  if (error == ARGON2_OK) return std::string(encoded.data());
  return reason::kOverloaded(
      "Cannot hash the password: " + std::string(argon2_error_message(error)) + ".");
}

Status check_strength(const std::string& password, std::string_view account) {
  const auto characters =
      std::ranges::count_if(password, [](char c) { return (static_cast<uint8_t>(c) >> 6) != 2; });
  if (characters < kShortestPassword || characters > kLongestPassword) {
    return reason::kWeakPassword("A password needs 10 to 256 characters.");
  }
  if (password.size() == account.size() && mentions(password, account)) {
    return reason::kWeakPassword("The password is the account's name; choose another.");
  }
  const bool repeats = (password + password).find(password, 1) < password.size();
  if (repeats || std::set(password.begin(), password.end()).size() < kFewestDistinctBytes) {
    return reason::kWeakPassword("The password repeats a few characters; choose another.");
  }
  return {};
}

}  // namespace

Result<std::string> hash_new_password(const std::string& password, std::string_view account) {
  SMGATE_TRY(check_strength(password, account));
  return argon2id(password);
}

bool is_password(const std::string& password, const std::string& hash) {
  if (hash.empty()) {
    static_cast<void>(argon2id(password));
    return false;
  }
  return argon2id_verify(hash.c_str(), password.data(), password.size()) == ARGON2_OK;
}

}  // namespace smgate::gateway
