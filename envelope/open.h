#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "engine/engine.h"
#include "envelope/types.h"
#include "smgate/v1/envelope.pb.h"

namespace smgate::envelope {

struct OpenJob {
  const v1::Envelope* envelope = nullptr;
  const v1::Header* header = nullptr;         ///< What `parse_header` made of the envelope's.
  const engine::PublicKey* signer = nullptr;  ///< The sender's key that the header names.
  std::string_view tenant{};                  ///< The reader's.
  const v1::Address* reader = nullptr;
  const engine::PrivateKey* key = nullptr;  ///< The reader's key that `key_version_for` names.
  bool archive = false;  ///< The reader opens other people's mail as well as its own.

  /// Whatever goes wrong once the private key is in use is the same error, CANNOT_OPEN.
  Status status{};
  Bytes message{};            ///< Empty unless `status` is ok.
  ReceiptValue receipt{};     ///< Zero unless `status` is ok.
  engine::Sm4Key body_key{};  ///< Zero unless `status` is ok, and in SM2_DIRECT.
  std::vector<v1::Attachment> attachments{};
};

/// Which of the reader's encryption keys opens the envelope; WRONG_ADDRESSEE if it is not for them.
Result<uint32_t> key_version_for(const v1::Envelope& envelope, const v1::Header& header,
                                 const v1::Address& reader, bool archive = false);

/// Runs `check`, then decrypts, and checks the addressee, the capsule's binding, the key
/// commitment, the tag and the receipt's hash. The caller still has to refuse an envelope that has
/// expired or that it has seen before.
void open(const engine::Engine& engine, std::span<OpenJob> jobs);

/// As `open`, for envelopes whose digests the caller has already verified the signatures of and has
/// kept safe since. `signer` is not used.
void open_verified(const engine::Engine& engine, std::span<OpenJob> jobs);

}  // namespace smgate::envelope
