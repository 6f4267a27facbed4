#pragma once

// The format of Lu, Juanatas and Abisado, "Enhancing security in instant messaging systems with a
// hybrid SM2, SM3, and SM4 encryption framework", PLoS One 20(9), 2025. There is no writer: its
// body is SM4-ECB, and nothing in it authenticates the sender or the message.

#include "base/result.h"
#include "engine/engine.h"

namespace smgate::formats {

struct PaperMessage {
  Bytes plaintext;
  engine::Digest ack{};  ///< SM3 of the Salt's 16 bytes.
};

/// Opens SC1 || SC2 || SC3, in any encoding, as the paper's Table 2 or its equations build it.
/// Fails with BAD_CIPHERTEXT, BAD_CHECK or CANNOT_OPEN.
Result<PaperMessage> open_paper_message(const engine::Engine& engine, const engine::PrivateKey& key,
                                        ByteView input);

}  // namespace smgate::formats
