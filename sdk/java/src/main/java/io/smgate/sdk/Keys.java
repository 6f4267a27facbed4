package io.smgate.sdk;

import com.google.protobuf.ByteString;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** One version of a device's two key pairs. Immutable. */
final class Keys {
  /** How many items {@link #toItems} gives. */
  static final int ITEMS = 5;

  private final ByteString signingSecret;
  private final ByteString signingKey;
  private final ByteString encryptionSecret;
  private final ByteString encryptionKey;
  private final ByteString endorsement;

  private Keys(
      ByteString signingSecret,
      ByteString signingKey,
      ByteString encryptionSecret,
      ByteString encryptionKey,
      ByteString endorsement) {
    this.signingSecret = signingSecret;
    this.signingKey = signingKey;
    this.encryptionSecret = encryptionSecret;
    this.encryptionKey = encryptionKey;
    this.endorsement = endorsement;
  }

  static Keys generate() {
    return of(Sm2.newPrivateKey(), Sm2.newPrivateKey());
  }

  static Keys of(ByteString signingSecret, ByteString encryptionSecret) {
    return new Keys(
        signingSecret,
        Sm2.publicKey(signingSecret),
        encryptionSecret,
        Sm2.publicKey(encryptionSecret),
        ByteString.EMPTY);
  }

  static Keys fromItems(List<ByteString> items) {
    return new Keys(items.get(0), items.get(1), items.get(2), items.get(3), items.get(4));
  }

  /**
   * What people compare to recognise a device: six groups of four hex digits. The history has the
   * signing key and then the encryption key of each version, oldest first.
   */
  static String fingerprint(List<ByteString> history) {
    String digits = Sm.hex(Sm.sm3(ByteString.copyFrom(history)).substring(0, 12));
    return digits.replaceAll("(.{4})(?!$)", "$1-");
  }

  List<ByteString> toItems() {
    return Arrays.asList(signingSecret, signingKey, encryptionSecret, encryptionKey, endorsement);
  }

  ByteString signingKey() {
    return signingKey;
  }

  ByteString encryptionKey() {
    return encryptionKey;
  }

  ByteString endorsement() {
    return endorsement;
  }

  ByteString sign(ByteString message, SecureRandom random) {
    return Sm2.sign(signingSecret, message, random);
  }

  Optional<ByteString> decrypt(ByteString ciphertext) {
    return Sm2.decrypt(encryptionSecret, ciphertext);
  }

  Keys endorsed(ByteString signature) {
    return new Keys(signingSecret, signingKey, encryptionSecret, encryptionKey, signature);
  }

  /** These keys, able to decrypt but no longer to sign. */
  Keys retired() {
    return new Keys(ByteString.EMPTY, signingKey, encryptionSecret, encryptionKey, endorsement);
  }
}
