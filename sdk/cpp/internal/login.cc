#include "sdk/cpp/internal/login.h"

#include "envelope/transcript.h"
#include "sdk/cpp/internal/convert.h"
#include "sdk/cpp/internal/shared_engine.h"

namespace smgate::sdk::internal {
namespace {

using engine::Engine;
using envelope::login_transcript;
using envelope::LoginRole;

/// The gateway allows ten seconds, and the connection has to be made first.
constexpr std::chrono::seconds kLoginTimeout{20};

v1::Hello make_hello(const Identity& identity, bool enrolling) {
  v1::Hello hello;
  hello.set_tenant(identity.tenant);
  *hello.mutable_device() = to_proto(identity.address);
  hello.set_nonce(random_bytes(envelope::kLoginNonceSize));
  if (enrolling) {
    hello.set_signing_key(identity.signing.public_key.copy());
    hello.set_encryption_key(identity.encryption.public_key.copy());
  }
  return hello;
}

Status check_challenge(const Engine& engine, const v1::Hello& hello, const v1::Challenge& challenge,
                       ByteView gateway_key, ByteView certificate) {
  const auto key = engine::PublicKey::from(gateway_key).value_or(engine::PublicKey{});
  const auto signature =
      engine::Signature::from(challenge.signature()).value_or(engine::Signature{});
  const engine::Digest transcript = login_transcript(engine, LoginRole::kGateway, hello, challenge);
  engine::VerifyJob job{&key, transcript, &signature};
  engine.verify({&job, 1});
  if (job.outcome != engine::Outcome::kOk) {
    return kGatewayNotTrusted(
        "The server does not hold this deployment's SM2 key; check its address with the operator.");
  }
  if (certificate.empty() ||
      std::ranges::count(challenge.certificate_hashes(), engine.digest(certificate).copy()) == 0) {
    return kGatewayNotTrusted(
        "The gateway does not vouch for the TLS certificate of this connection. Something is "
        "intercepting it, or the operator has to list a proxy's certificate.");
  }
  return {};
}

}  // namespace

Result<Session> log_in(const Channel& channel, ByteView gateway_key, const Identity& identity,
                       const Bytes& invitation_code) {
  SMGATE_ASSIGN(const Engine engine, shared_engine());
  const Deadline deadline = Deadline::clock::now() + kLoginTimeout;
  Stream stream(channel, "LoginService/Login", {});
  v1::LoginRequest request;
  v1::LoginResponse response;

  const v1::Hello hello = make_hello(identity, !invitation_code.empty());
  *request.mutable_hello() = hello;
  stream.write(request.SerializeAsString());
  SMGATE_TRY(stream.expect(response, deadline));
  const v1::Challenge& challenge = response.challenge();
  SMGATE_TRY(check_challenge(engine, hello, challenge, gateway_key, stream.peer_certificate()));

  const engine::Digest transcript = login_transcript(engine, LoginRole::kDevice, hello, challenge);
  engine::SignJob job{&identity.signing, transcript};
  engine.sign({&job, 1});
  if (job.outcome != engine::Outcome::kOk) {
    return reason::kBadKey("The device's signing key is not an SM2 key.");
  }
  request.mutable_proof()->set_signature(job.signature.copy());
  request.mutable_proof()->set_invitation_code(invitation_code);
  stream.write(request.SerializeAsString());
  stream.close_writes();
  SMGATE_TRY(stream.expect(response, deadline));
  if (!response.has_session()) return kBadAnswer("The gateway ended a login with no token.");
  return Session{response.session().token(), stream.peer_certificate()};
}

}  // namespace smgate::sdk::internal
