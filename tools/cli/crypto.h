#pragma once

// `smgate key`, `smgate sm2` and `smgate paper`, which need no gateway.

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace smgate::tools {

/// Each command reads the fields that it names. A file called `-` is stdin or stdout, and an empty
/// choice is the command's default.
struct CryptoArguments {
  std::string key;
  std::string password_file;
  std::string in = "-";
  std::string out = "-";
  std::string format;
  std::string encoding;
  bool json = false;

  std::string public_out;
  std::string new_password_file;
  bool only_public = false;

  std::string c1;

  std::string signature;
  std::optional<std::string> id;
  std::optional<std::string> id_hex;

  std::vector<std::string> blocks{"-"};
};

Status generate_key(const CryptoArguments& arguments);
Status show_key(const CryptoArguments& arguments);
Status convert_key(const CryptoArguments& arguments);

Status sm2_encrypt(const CryptoArguments& arguments);
Status sm2_decrypt(const CryptoArguments& arguments);
Status sm2_sign(const CryptoArguments& arguments);
Status sm2_verify(const CryptoArguments& arguments);
Status open_paper(const CryptoArguments& arguments);

}  // namespace smgate::tools
