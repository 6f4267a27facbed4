#include "envelope/transcript.h"

#include "base/byte_io.h"

namespace smgate::envelope {

using namespace std::literals;

engine::Digest login_transcript(const engine::Engine& engine, LoginRole signer,
                                const v1::Hello& hello, const v1::Challenge& challenge) {
  ByteWriter transcript;
  transcript.field("smgate/v1/login"sv)
      .field(signer == LoginRole::kGateway ? "gateway"sv : "device"sv)
      .field(hello.nonce())
      .field(challenge.nonce())
      .field(hello.tenant())
      .field(hello.device().user())
      .field(hello.device().device())
      .field(hello.signing_key())
      .field(hello.encryption_key());
  for (const Bytes& hash : challenge.certificate_hashes()) transcript.field(hash);
  return engine.digest(transcript.view());
}

engine::Digest rotation_transcript(const engine::Engine& engine, std::string_view tenant,
                                   const v1::Address& device, uint32_t version,
                                   ByteView signing_key, ByteView encryption_key) {
  return engine.digest(ByteWriter()
                           .field("smgate/v1/rotation"sv)
                           .field(tenant)
                           .field(device.user())
                           .field(device.device())
                           .field(ByteWriter().u32(version).view())
                           .field(signing_key)
                           .field(encryption_key)
                           .view());
}

}  // namespace smgate::envelope
