#include "tools/cli/crypto_files.h"

#include <unistd.h>

#include <fstream>

#include "base/file.h"
#include "base/reasons.h"
#include "formats/text.h"
#include "tools/io/input.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

Error about_key_file(const CryptoArguments& arguments, Error error) {
  error.message = (arguments.key == "-" ? "stdin" : arguments.key) + ": " + error.message;
  if (error.is(reason::kBadPassword) && arguments.password_file.empty()) {
    error.message += " --password-file names a file that holds it.";
  }
  return error;
}

}  // namespace

Result<Bytes> load(const std::string& name, size_t limit) {
  static bool stdin_is_spent = false;
  if (name == "-" && std::exchange(stdin_is_spent, true)) {
    return reason::kBadRequest("Only one input can come from stdin. Name a file for the others.");
  }
  Result<Bytes> content = read_message(name, limit);
  if (content || !content.error().is(reason::kTooLarge)) return content;
  return reason::kTooLarge(name + " is too large: it may have " + count_of(limit, "byte") + ".");
}

Result<formats::Wiped> load_password(const std::string& name) {
  SMGATE_ASSIGN(const formats::Wiped file, load(name, 4096));
  // A password in GBK was most likely given to the key's writer as those very bytes.
  Result<formats::Text> text = formats::decode_text(*file);
  const formats::Wiped lines = text && !text->was_gbk ? std::move(text->utf8) : Bytes(*file);
  return lines->substr(0, lines->find_first_of("\r\n"));
}

Result<formats::Key> load_key(const engine::Engine& engine, const CryptoArguments& arguments) {
  SMGATE_ASSIGN(const formats::Wiped file, load(arguments.key, formats::kMaxKeyBytes));
  const bool has_password = !arguments.password_file.empty();
  SMGATE_ASSIGN(const formats::Wiped password,
                has_password ? load_password(arguments.password_file) : formats::Wiped());
  formats::KeyOptions options;
  if (has_password) options.password = *password;
  Result<formats::Key> key = formats::read_key(engine, *file, options);
  return key ? key : about_key_file(arguments, key.error());
}

Result<engine::KeyPair> load_private_key(const engine::Engine& engine,
                                         const CryptoArguments& arguments) {
  SMGATE_ASSIGN(const formats::Key key, load_key(engine, arguments));
  if (key.private_key) return engine::KeyPair{*key.private_key, key.public_key};
  return about_key_file(arguments, reason::kBadKey("This is a public key. Give the private key."));
}

Status save(const CryptoArguments& arguments, const std::string& name, ByteView content,
            Readers readers) {
  if (name == "-") {
    if (isatty(STDOUT_FILENO) == 0 || is_plain_text(content.chars())) return print(content.chars());
    return kFileError("The output is binary. Send it to a file or a pipe.");
  }
  std::error_code ignored;
  if (std::filesystem::equivalent(name, arguments.key, ignored)) {
    return kFileError(name + " is the key. Name another file for the output.");
  }
  // A device, a pipe or a link such as /dev/stdout is written to, not replaced.
  const bool is_special = std::filesystem::exists(name, ignored) &&
                          !is_regular_file(std::filesystem::symlink_status(name, ignored));
  if (readers == Readers::kOwner && !is_special) {
    return write_private_file(name, content, IfExists::kReplace);
  }
  std::ofstream file(name, std::ios::binary);
  if (file << content.chars() << std::flush) return {};
  return cannot("write", name);
}

formats::Encoding encoding_called(std::string_view name) {
  using enum formats::Encoding;
  return spelled(name, {kHex, kBase64}).value_or(kBinary);
}

Bytes as_file(ByteView bytes, formats::Encoding encoding) {
  return formats::encode(bytes, encoding) + (encoding == formats::Encoding::kBinary ? "" : "\n");
}

}  // namespace smgate::tools
