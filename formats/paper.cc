#include "formats/paper.h"

#include "base/encoding.h"
#include "base/reasons.h"
#include "formats/internal/armour.h"
#include "formats/internal/curve.h"
#include "formats/internal/openssl.h"

namespace smgate::formats {
namespace {

/// The size of an SM4 block, of SK and of the Salt.
constexpr size_t kBlock = 16;
/// The equations put SK || Salt in SC2. Table 2 puts SK in base64 and then the Salt in hex.
constexpr size_t kBinarySecrets = 2 * kBlock;
constexpr size_t kBase64Key = 24;
constexpr size_t kTextSecrets = kBase64Key + 2 * kBlock;

struct Blocks {
  ByteView sc1, sc2, sc3;
};

/// SC1 is whole blocks, and each of SC2's four possible sizes leaves a different remainder.
std::optional<Blocks> split_blocks(ByteView sc) {
  for (const size_t secrets : {kTextSecrets, kBinarySecrets}) {
    for (const PointForm c1 : {PointForm::kBare, PointForm::kUncompressed}) {
      const size_t sc2 = size_of(c1) + engine::Digest::kSize + secrets;
      const size_t tail = sc2 + engine::Digest::kSize;
      if (sc.size() <= tail || (sc.size() - tail) % kBlock != 0) continue;
      return Blocks{sc.first(sc.size() - tail), sc.last(tail).first(sc2),
                    sc.last(engine::Digest::kSize)};
    }
  }
  return std::nullopt;
}

/// Equation 23 hashes SC1 || SC2. Table 2 hashes SC2 in hex, with its 04, and then SC1 in base64.
bool sc3_matches(const engine::Engine& engine, const Blocks& blocks) {
  const std::string_view lost_prefix = blocks.sc2.size() % 2 == 0 ? "04" : "";
  const std::string sc2_text = to_hex(blocks.sc2);
  const std::string sc1_text = encode(blocks.sc1, Encoding::kBase64);
  std::array<engine::DigestJob, 2> jobs{
      {{.message = {blocks.sc1, blocks.sc2}}, {.message = {lost_prefix, sc2_text, sc1_text}}}};
  engine.digest(jobs);
  return jobs[0].digest.view() == blocks.sc3 || jobs[1].digest.view() == blocks.sc3;
}

}  // namespace

Result<PaperMessage> open_paper_message(const engine::Engine& engine, const engine::PrivateKey& key,
                                        ByteView input) {
  const Bytes sc = decode(input).bytes;
  const std::optional<Blocks> blocks = split_blocks(sc);
  if (!blocks) {
    return reason::kBadCiphertext(std::to_string(sc.size()) +
                                  " bytes cannot be SC1, SC2 and SC3. Give all three, in order.");
  }
  if (!sc3_matches(engine, *blocks)) {
    return reason::kBadCheck(
        "SC3 does not match SC1 and SC2. The message is altered or cut short.");
  }

  const Decryption sc2{&key, blocks->sc2};
  SMGATE_ASSIGN(Decrypted opened, std::move(decrypt(engine, std::span(&sc2, 1)).front()));
  const Wiped secrets = std::move(opened.plaintext);
  const std::string_view both = *secrets;
  const bool is_text = both.size() == kTextSecrets;
  const Wiped sk =
      is_text ? from_base64(both.substr(0, kBase64Key)).value_or("") : secrets->substr(0, kBlock);
  const Wiped salt = is_text ? from_hex(both.substr(kBase64Key)).value_or("")
                             : secrets->substr(std::min(kBlock, both.size()));
  if (sk->size() != kBlock || salt->size() != kBlock) {
    return reason::kCannotOpen("SC2 opens, but does not hold SK and a Salt.");
  }

  const OpenSslErrorScope errors;
  std::optional<Bytes> plaintext = decrypt_padded(EVP_sm4_ecb(), *sk, {}, blocks->sc1);
  if (!plaintext) return reason::kCannotOpen("SC1 does not open with the SK in SC2.");
  return PaperMessage{*std::move(plaintext), engine.digest(*salt)};
}

}  // namespace smgate::formats
