// A libFuzzer target for each parser in formats/, in one program so that they compile once.
// SMGATE_FUZZ_TARGET picks one. Whatever a parser accepts must also survive a round trip.

#include <cstdlib>
#include <map>

#include "base/encoding.h"
#include "formats/ciphertexts.h"
#include "formats/keys.h"
#include "formats/paper.h"
#include "formats/signatures.h"
#include "formats/text.h"
#include "formats/user_table.h"

namespace smgate::formats {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

const engine::Engine& fuzzed_engine() {
  static const engine::Engine engine = *engine::Engine::create();
  return engine;
}

const engine::KeyPair& recipient() {
  static const engine::KeyPair key = *read_private_key(fuzzed_engine(), Bytes(64, '1'));
  return key;
}

void fuzz_encoding(ByteView input) {
  require(decode(encode(input, Encoding::kHex)).bytes == input.chars());
  const Decoded decoded = decode(input);
  require(decoded.bytes.size() <= input.size());
  require(decoded.encoding != Encoding::kBinary || decoded.bytes == input.chars());
}

void fuzz_key(ByteView input) {
  // The password and the cost of most protected keys among the seeds.
  const Result<Key> key = read_key(fuzzed_engine(), input, {"pw-4b60968d", 2048});
  if (!key) return;
  require(fuzzed_engine().is_on_curve(key->public_key));
  const Bytes written = key->private_key ? write_private_key({*key->private_key, key->public_key},
                                                             PrivateKeyForm::kPkcs8)
                                         : write_public_key(key->public_key, PublicKeyForm::kSpki);
  require(read_key(fuzzed_engine(), written)->public_key == key->public_key);
}

void fuzz_ciphertext(ByteView input) {
  const auto readings = read_ciphertext(fuzzed_engine(), input);
  if (!readings) return;
  for (const auto& [strict, form] : *readings) {
    require(strict.size() > engine::kSm2Overhead);
    const auto again =
        read_ciphertext(fuzzed_engine(), write_ciphertext(strict, form), form.layout);
    require(again->front().strict == strict);
  }
  require(!decrypt(fuzzed_engine(), std::array{Decryption{&recipient().private_key, input}})[0]);
}

void fuzz_signature(ByteView input) {
  const Result<engine::Signature> signature = read_signature(input);
  if (!signature) return;
  // DER of exactly 64 bytes is read as r || s.
  const Bytes der = write_signature(*signature, SignatureForm::kDer);
  require(der.size() == engine::Signature::kSize || *read_signature(der) == *signature);
}

void fuzz_paper(ByteView input) {
  static_cast<void>(open_paper_message(fuzzed_engine(), recipient().private_key, input));
  // No mutation gets past SC3 and C3, so the input also serves as SC2's content and then SC1.
  const size_t size = input.size() % 16 == 0 ? 32 : 56;
  if (input.size() < size) return;
  const Encryption sc2{&recipient().public_key, input.first(size), {Layout::kC1C3C2}};
  Bytes sc = ByteView(input.subspan(size)).copy() + *encrypt(fuzzed_engine(), std::array{sc2})[0];
  sc += fuzzed_engine().digest(sc).copy();
  const auto message = open_paper_message(fuzzed_engine(), recipient().private_key, sc);
  // C1's 04 may complete SC1's last block and leave C1 bare, so even padded it can be as long.
  require(!message || message->plaintext.size() <= input.size() - size);
}

void fuzz_text(ByteView input) {
  const Result<Text> text = decode_text(input);
  if (!text) return;
  require(text->utf8.find_first_of(std::string{'\r', '\0'}) == std::string::npos);
  const Result<Text> again = decode_text(text->utf8);
  require(again->utf8 == text->utf8 && !again->was_gbk);
}

void fuzz_users(ByteView input) {
  const Result<UserTable> table = read_user_table(fuzzed_engine(), input, "main");
  if (!table) return;
  for (const Error& mistake : table->mistakes) require(mistake.message.starts_with("line "));
  size_t line = 1;
  for (const UserRow& row : table->rows) {
    require(!row.user.empty() && std::exchange(line, row.line) < row.line);
    require(row.signing_key.has_value() == row.encryption_key.has_value());
  }
}

auto chosen_target() {
  const std::map<std::string_view, void (*)(ByteView)> targets{{"ciphertext", fuzz_ciphertext},
                                                               {"encoding", fuzz_encoding},
                                                               {"key", fuzz_key},
                                                               {"paper", fuzz_paper},
                                                               {"signature", fuzz_signature},
                                                               {"text", fuzz_text},
                                                               {"users", fuzz_users}};
  const char* name = std::getenv("SMGATE_FUZZ_TARGET");  // NOLINT(concurrency-mt-unsafe)
  return targets.at(name != nullptr ? name : "");
}

}  // namespace
}  // namespace smgate::formats

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto target = smgate::formats::chosen_target();
  target({data, size});
  return 0;
}
