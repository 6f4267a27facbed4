// `smgate key`.

#include <fmt/format.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/reasons.h"
#include "tools/cli/crypto_files.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

struct KeyBytes {
  formats::Wiped bytes;
  std::string_view pem_label{};  ///< Empty for bare numbers.
};

Result<KeyBytes> public_bytes(const engine::PublicKey& key, const CryptoArguments& arguments) {
  using enum formats::PublicKeyForm;
  const std::string& format = arguments.format;
  if (!arguments.new_password_file.empty()) {
    return reason::kBadRequest("A public key takes no password.");
  }
  if (format.empty() || format == "spki")
    return KeyBytes{write_public_key(key, kSpki), "PUBLIC KEY"};
  if (format == "raw") return KeyBytes{write_public_key(key, kUncompressed)};
  if (format == "bare") return KeyBytes{write_public_key(key, kBare)};
  if (format == "compressed") return KeyBytes{write_public_key(key, kCompressed)};
  return reason::kBadRequest("A public key cannot be " + format +
                             ". Choose spki, raw, bare or compressed.");
}

Result<KeyBytes> private_bytes(const engine::KeyPair& key, const CryptoArguments& arguments) {
  using enum formats::PrivateKeyForm;
  const bool is_pkcs8 = arguments.format.empty() || arguments.format == "pkcs8";
  if (!arguments.new_password_file.empty()) {
    if (!is_pkcs8) return reason::kBadRequest("Only the format pkcs8 takes a password.");
    SMGATE_ASSIGN(const formats::Wiped password, load_password(arguments.new_password_file));
    SMGATE_ASSIGN(Bytes encrypted, formats::write_private_key(key, *password));
    return KeyBytes{std::move(encrypted), "ENCRYPTED PRIVATE KEY"};
  }
  if (is_pkcs8) return KeyBytes{write_private_key(key, kPkcs8), "PRIVATE KEY"};
  if (arguments.format == "sec1") return KeyBytes{write_private_key(key, kSec1), "EC PRIVATE KEY"};
  return KeyBytes{write_private_key(key, kScalar)};
}

/// A key may be the only copy, so none of these commands replaces a file.
Status check_is_new(const std::string& name) {
  if (std::error_code ignored; name == "-" || !std::filesystem::is_regular_file(name, ignored)) {
    return {};
  }
  return kFileError(name + " exists already. Remove it, or name another file.");
}

Status save_key(const formats::Key& key, const CryptoArguments& arguments) {
  const std::string& format = arguments.format;
  const bool is_private = key.private_key && !arguments.only_public && format != "spki" &&
                          format != "bare" && format != "compressed";
  SMGATE_TRY(check_is_new(arguments.out));
  SMGATE_ASSIGN(const KeyBytes written,
                is_private ? private_bytes({*key.private_key, key.public_key}, arguments)
                           : public_bytes(key.public_key, arguments));
  std::string encoding = arguments.encoding;
  if (encoding.empty()) encoding = written.pem_label.empty() ? "hex" : "pem";
  if (written.pem_label.empty() && (encoding == "pem" || encoding == "der")) {
    return reason::kBadRequest("The format " + format + " is written as hex, base64 or binary.");
  }
  const formats::Wiped file = encoding == "pem"
                                  ? formats::to_pem(*written.bytes, written.pem_label)
                                  : as_file(*written.bytes, encoding_called(encoding));
  SMGATE_TRY(
      save(arguments, arguments.out, *file, is_private ? Readers::kOwner : Readers::kAnyone));
  if (is_private && !arguments.password_file.empty() && arguments.new_password_file.empty()) {
    tell("The copy has no password. --new-password-file would give it one.");
  }
  return {};
}

}  // namespace

Status generate_key(const CryptoArguments& arguments) {
  SMGATE_ASSIGN(const engine::Engine engine, engine::Engine::create());
  const engine::KeyPair pair = engine.generate_key();
  const formats::Key key{pair.public_key, pair.private_key};
  SMGATE_TRY(check_is_new(arguments.public_out));
  SMGATE_TRY(save_key(key, arguments));
  if (arguments.public_out.empty()) return {};
  return save_key(key, {.out = arguments.public_out,
                        .format = arguments.format == "raw" ? "raw" : "spki",
                        .encoding = arguments.encoding,
                        .only_public = true});
}

Status show_key(const CryptoArguments& arguments) {
  SMGATE_ASSIGN(const engine::Engine engine, engine::Engine::create());
  SMGATE_ASSIGN(const formats::Key key, load_key(engine, arguments));
  const std::string_view kind = key.private_key ? "private" : "public";
  const std::string point = to_hex(key.public_key);
  if (!arguments.json) {
    return print(fmt::format("An SM2 {} key: {}.\nPublic key: {}\n", kind, key.form, point));
  }
  return print(
      fmt::format(R"({{"kind":"{}","form":"{}","public_key":"{}"}})", kind, key.form, point) +
      '\n');
}

Status convert_key(const CryptoArguments& arguments) {
  SMGATE_ASSIGN(const engine::Engine engine, engine::Engine::create());
  SMGATE_ASSIGN(const formats::Key key, load_key(engine, arguments));
  return save_key(key, arguments);
}

}  // namespace smgate::tools
