package io.smgate.sdk;

import com.google.protobuf.ByteString;
import io.grpc.Attributes;
import io.grpc.Channel;
import io.grpc.Grpc;
import io.smgate.v1.Challenge;
import io.smgate.v1.Hello;
import io.smgate.v1.LoginRequest;
import io.smgate.v1.LoginResponse;
import io.smgate.v1.LoginServiceGrpc;
import io.smgate.v1.Proof;
import java.security.SecureRandom;
import java.security.cert.CertificateEncodingException;
import java.time.Duration;
import java.util.Optional;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;

/** Enrols a device or logs it in: the exchange of docs/login.md. */
final class Login implements Link.Authenticator {
  private static final int NONCE_BYTES = 32;
  private static final Duration STEP_TIMEOUT = Duration.ofSeconds(10);

  private final Folder folder;

  Login(Folder folder) {
    this.folder = folder;
  }

  static ByteString transcript(String role, Hello hello, Challenge challenge) {
    Transcript transcript =
        new Transcript("login")
            .add(role)
            .add(hello.getNonce())
            .add(challenge.getNonce())
            .add(hello.getTenant())
            .add(hello.getDevice())
            .add(hello.getSigningKey())
            .add(hello.getEncryptionKey());
    challenge.getCertificateHashesList().forEach(transcript::add);
    return transcript.hash();
  }

  static Hello hello(Identity identity, SecureRandom random) {
    Hello.Builder hello =
        Hello.newBuilder()
            .setTenant(identity.tenant())
            .setDevice(identity.address())
            .setNonce(Sm.random(random, NONCE_BYTES));
    if (identity.isEnrolling()) {
      Keys keys = identity.keys();
      hello.setSigningKey(keys.signingKey()).setEncryptionKey(keys.encryptionKey());
    }
    return hello.build();
  }

  /** Answers a challenge that came under this certificate, if the real gateway made it. */
  static Proof proof(
      Identity identity,
      Hello hello,
      Challenge challenge,
      ByteString certificateHash,
      SecureRandom random) {
    ByteString signed = transcript("gateway", hello, challenge);
    Failure.GATEWAY_NOT_TRUSTED.unless(
        Sm2.verify(identity.contact().getGatewayKey(), signed, challenge.getSignature()),
        "The server lacks the deployment's SM2 key. Check its address.");
    Failure.GATEWAY_NOT_TRUSTED.unless(
        challenge.getCertificateHashesList().contains(certificateHash),
        "The gateway did not sign the certificate in use. If a proxy of yours ends TLS, list its"
            + " certificate in tls.proxy_certificates.");
    return Proof.newBuilder()
        .setSignature(identity.keys().sign(transcript("device", hello, challenge), random))
        .setInvitationCode(identity.invitationCode())
        .build();
  }

  @Override
  public Bearer authenticate(Channel channel) {
    Identity identity = folder.identity();
    try {
      Bearer bearer = exchange(channel, identity);
      if (identity.isEnrolling()) {
        folder.update(Identity::enrolled);
      }
      return bearer;
    } catch (SmgateException e) {
      // The gateway may have taken a rotation whose answer was lost, or another process's.
      Identity latest = folder.identity();
      int newest = latest.version() + (latest.nextKeys().isPresent() ? 1 : 0);
      if (!e.is("LOGIN_FAILED") || newest == identity.version()) {
        throw e;
      }
      Bearer bearer = exchange(channel, latest.rotated(newest));
      folder.update(stored -> stored.rotated(newest));
      return bearer;
    }
  }

  private static Bearer exchange(Channel channel, Identity identity) {
    try (Duplex<LoginRequest, LoginResponse> stream =
        new Duplex<>(channel, LoginServiceGrpc.getLoginMethod())) {
      Hello hello = hello(identity, Sm.RANDOM);
      stream.send(LoginRequest.newBuilder().setHello(hello).build());
      LoginResponse first = stream.take(STEP_TIMEOUT);
      Failure.BAD_ANSWER.unless(first.hasChallenge(), "The server sent no challenge.");

      ByteString certificate =
          certificateHash(stream.attributes())
              .orElseThrow(() -> Failure.GATEWAY_NOT_TRUSTED.because("There is no certificate."));
      Proof proof = proof(identity, hello, first.getChallenge(), certificate, Sm.RANDOM);
      stream.sendLast(LoginRequest.newBuilder().setProof(proof).build());
      String token = stream.take(STEP_TIMEOUT).getSession().getToken();
      Failure.BAD_ANSWER.unless(Bearer.isToken(token), "The server sent no token.");
      return new Bearer(token, later -> certificateHash(later).equals(Optional.of(certificate)));
    }
  }

  private static Optional<ByteString> certificateHash(Attributes connection) {
    SSLSession tls = connection.get(Grpc.TRANSPORT_ATTR_SSL_SESSION);
    try {
      return tls == null
          ? Optional.empty()
          : Optional.of(Sm.sm3(Sm.wrap(tls.getPeerCertificates()[0].getEncoded())));
    } catch (SSLPeerUnverifiedException | CertificateEncodingException e) {
      return Optional.empty();
    }
  }
}
