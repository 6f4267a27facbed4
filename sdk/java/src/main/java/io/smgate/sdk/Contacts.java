package io.smgate.sdk;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.util.JsonFormat;
import io.smgate.v1.Contact;
import io.smgate.v1.Credential;
import io.smgate.v1.Invitation;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.Base64;
import java.util.Optional;
import java.util.regex.Pattern;

/** Reads invitations and credentials, and checks the contact that each holds. */
final class Contacts {
  private static final String INVITATION_PREFIX = "smgate-invite:";
  private static final Pattern WHITE_SPACE = Pattern.compile("(?U)\\s");
  private static final int MAX_PORT = 65_535;

  private Contacts() {}

  static Invitation parseInvitation(String text) {
    String compact = WHITE_SPACE.matcher(text).replaceAll("");
    Failure.BAD_INVITATION.unless(
        compact.startsWith(INVITATION_PREFIX), "An invitation starts with " + INVITATION_PREFIX);
    String damaged = "The invitation is damaged. Copy all of it, or ask for a new one.";
    Invitation invitation;
    try {
      String base64 = compact.substring(INVITATION_PREFIX.length());
      invitation = Invitation.parseFrom(Base64.getDecoder().decode(base64));
    } catch (IllegalArgumentException | InvalidProtocolBufferException e) {
      throw Failure.BAD_INVITATION.because(damaged, e);
    }
    Failure.BAD_INVITATION.unless(
        Names.isName(invitation.getTenant())
            && Names.isAddress(invitation.getDevice())
            && !invitation.getCode().isEmpty(),
        damaged);
    return invitation;
  }

  static String formatInvitation(Invitation invitation) {
    return INVITATION_PREFIX + Base64.getEncoder().encodeToString(invitation.toByteArray());
  }

  static Credential readCredential(Path file) {
    Credential.Builder credential = Credential.newBuilder();
    try {
      String json = new String(Files.readAllBytes(file), UTF_8);
      JsonFormat.parser().ignoringUnknownFields().merge(json, credential);
    } catch (InvalidProtocolBufferException e) {
      // Without its cause, which may quote the token.
      throw Failure.BAD_CREDENTIAL.because(file + " is not a credential. Ask for a new one.");
    } catch (IOException e) {
      throw Failure.ofFile(file, e);
    }
    return credential.build();
  }

  /** Checks all that a connection needs, and blames any fault on the contact's source. */
  static void check(Contact contact, Failure source) {
    source.unless(
        contact.getAddressesCount() > 0
            && contact.getAddressesList().stream().allMatch(each -> endpoint(each).isPresent()),
        "The gateway's addresses are missing, or are not HOST:PORT.");
    source.unless(hasCertificate(contact.getTlsRootBytes()), "The TLS root is no certificate.");
  }

  /** Checks, besides, the key that a login needs. */
  static void checkForLogin(Contact contact, Failure source) {
    check(contact, source);
    source.unless(Sm2.isPoint(contact.getGatewayKey()), "The gateway's key is no SM2 key.");
  }

  static Optional<InetSocketAddress> endpoint(String address) {
    try {
      URI uri = new URI("//" + address);
      return uri.getHost() == null || uri.getPort() < 1 || uri.getPort() > MAX_PORT
          ? Optional.empty()
          : Optional.of(InetSocketAddress.createUnresolved(uri.getHost(), uri.getPort()));
    } catch (URISyntaxException e) {
      return Optional.empty();
    }
  }

  private static boolean hasCertificate(ByteString pem) {
    try {
      return !CertificateFactory.getInstance("X.509")
          .generateCertificates(pem.newInput())
          .isEmpty();
    } catch (CertificateException e) {
      return false;
    }
  }
}
