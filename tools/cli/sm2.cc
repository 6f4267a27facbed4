// `smgate sm2` and `smgate paper`.

#include <fmt/format.h>

#include <filesystem>

#include "base/encoding.h"
#include "base/reasons.h"
#include "formats/ciphertexts.h"
#include "formats/paper.h"
#include "formats/signatures.h"
#include "tools/cli/crypto_files.h"
#include "tools/io/output.h"

namespace smgate::tools {
namespace {

/// Its ciphertext, even in hex, must be small enough to `load` again.
constexpr size_t kLongestPlaintext = size_t{256} << 20;

std::optional<formats::Layout> layout_called(std::string_view name) {
  using enum formats::Layout;
  return spelled(name, {kDer, kC1C3C2, kC1C2C3});
}

Result<Bytes> user_id_of(const CryptoArguments& arguments) {
  std::optional<Bytes> id = arguments.id.value_or(Bytes(engine::kDefaultUserId));
  if (arguments.id_hex) id = from_hex(*arguments.id_hex);
  if (!id) return reason::kBadRequest("--id-hex takes pairs of hex digits.");
  if (id->size() <= formats::kMaxUserIdBytes) return *id;
  return reason::kBadRequest("The user ID is too long: it holds 8,191 bytes at most.");
}

}  // namespace

Status sm2_encrypt(const CryptoArguments& arguments) {
  using enum formats::PointForm;
  const formats::CiphertextForm form{
      layout_called(arguments.format).value_or(formats::Layout::kDer),
      spelled(arguments.c1, {kBare, kCompressed}).value_or(kUncompressed)};
  if (form.layout == formats::Layout::kDer && !arguments.c1.empty()) {
    return reason::kBadRequest("--c1 needs --format c1c3c2 or c1c2c3.");
  }
  SMGATE_ASSIGN(const engine::Engine engine, engine::Engine::create());
  SMGATE_ASSIGN(const formats::Key key, load_key(engine, arguments));
  SMGATE_ASSIGN(const Bytes plaintext, load(arguments.in, kLongestPlaintext));
  const std::array batch{formats::Encryption{&key.public_key, plaintext, form}};
  SMGATE_ASSIGN(const Bytes ciphertext, std::move(formats::encrypt(engine, batch).front()));
  return save(arguments, arguments.out, as_file(ciphertext, encoding_called(arguments.encoding)),
              Readers::kAnyone);
}

Status sm2_decrypt(const CryptoArguments& arguments) {
  if (arguments.json && arguments.out == "-") {
    return reason::kBadRequest("--json needs --out FILE, since its report goes to stdout.");
  }
  SMGATE_ASSIGN(const engine::Engine engine, engine::Engine::create());
  SMGATE_ASSIGN(const engine::KeyPair key, load_private_key(engine, arguments));
  SMGATE_ASSIGN(const Bytes ciphertext, load(arguments.in));
  const std::array batch{
      formats::Decryption{&key.private_key, ciphertext, layout_called(arguments.format)}};
  SMGATE_ASSIGN(const formats::Decrypted opened,
                std::move(formats::decrypt(engine, batch).front()));
  SMGATE_TRY(save(arguments, arguments.out, opened.plaintext, Readers::kOwner));
  if (arguments.json) {
    return print(fmt::format(R"({{"format":"{}","c1":"{}","encoding":"{}","bytes":{}}})",
                             name_of(opened.form.layout), name_of(opened.form.c1),
                             name_of(opened.form.encoding), opened.plaintext.size()) +
                 '\n');
  }
  if (!batch.front().layout) tell("The ciphertext was " + describe(opened.form) + ".");
  return {};
}

Status sm2_sign(const CryptoArguments& arguments) {
  SMGATE_ASSIGN(const Bytes id, user_id_of(arguments));
  if (std::error_code ignored;
      std::filesystem::equivalent(arguments.in, arguments.signature, ignored)) {
    return reason::kBadRequest("The signature would replace the message. Name another file.");
  }
  SMGATE_ASSIGN(const engine::Engine engine, engine::Engine::create());
  SMGATE_ASSIGN(const engine::KeyPair key, load_private_key(engine, arguments));
  SMGATE_ASSIGN(const Bytes message, load(arguments.in));
  engine::SignJob job{&key, message, id};
  engine.sign(std::span(&job, 1));
  if (job.outcome != engine::Outcome::kOk) return reason::kBadKey("The key cannot sign.");
  using enum formats::SignatureForm;
  const Bytes signature = write_signature(job.signature, arguments.format == "raw" ? kRaw : kDer);
  return save(arguments, arguments.signature,
              as_file(signature, encoding_called(arguments.encoding)), Readers::kAnyone);
}

Status sm2_verify(const CryptoArguments& arguments) {
  SMGATE_ASSIGN(const Bytes id, user_id_of(arguments));
  SMGATE_ASSIGN(const engine::Engine engine, engine::Engine::create());
  SMGATE_ASSIGN(const formats::Key key, load_key(engine, arguments));
  SMGATE_ASSIGN(const Bytes signature, load(arguments.signature, 4096));
  SMGATE_ASSIGN(const Bytes message, load(arguments.in));
  const std::array batch{formats::Verification{&key.public_key, message, signature, id}};
  Status verdict = formats::verify(engine, batch).front();
  if (arguments.json) {
    SMGATE_TRY(print(fmt::format("{{\"valid\":{}}}\n", verdict.ok())));
  } else if (verdict) {
    SMGATE_TRY(print("The signature is good.\n"));
  }
  return verdict;
}

Status open_paper(const CryptoArguments& arguments) {
  SMGATE_ASSIGN(const engine::Engine engine, engine::Engine::create());
  SMGATE_ASSIGN(const engine::KeyPair key, load_private_key(engine, arguments));
  Bytes sc;
  for (const std::string& name : arguments.blocks) {
    SMGATE_ASSIGN(const Bytes block, load(name));
    sc += formats::decode(block).bytes;
  }
  SMGATE_ASSIGN(const formats::PaperMessage message,
                formats::open_paper_message(engine, key.private_key, sc));
  const Bytes& plaintext = message.plaintext;
  const std::string ack = to_hex(message.ack);
  if (arguments.out != "-") {
    SMGATE_TRY(save(arguments, arguments.out, plaintext, Readers::kOwner));
    return print(arguments.json ? R"({"ack":")" + ack + "\"}\n" : "ACK: " + ack + '\n');
  }
  if (arguments.json) {
    return print(fmt::format(R"({{"ack":"{}","message":"{}"}})", ack, to_hex(plaintext)) + '\n');
  }
  return print("ACK: " + ack + '\n' +
               (is_plain_text(plaintext) ? "Message: " + plaintext
                                         : "Message in hex: " + to_hex(plaintext)) +
               '\n');
}

}  // namespace smgate::tools
