package io.smgate.sdk;

import com.google.protobuf.ByteString;
import io.smgate.v1.Address;
import io.smgate.v1.CapsuleOrBuilder;

/** The values that docs/envelope.md derives, under its names for them. */
final class Hashes {
  static final int SALT_BYTES = 16;

  private Hashes() {}

  static ByteString keyCommitment(ByteString messageId, ByteString key) {
    return new Transcript("key").add(messageId).add(key).hash();
  }

  static ByteString header(ByteString header) {
    return new Transcript("header").add(header).hash();
  }

  static ByteString digest(ByteString header, ByteString body) {
    return new Transcript("digest").add(header).add(body).hash();
  }

  static ByteString binding(ByteString digest, CapsuleOrBuilder capsule) {
    return place("binding", digest, capsule).hash();
  }

  static ByteString check(ByteString digest, CapsuleOrBuilder capsule) {
    return place("check", digest, capsule)
        .add(capsule.getCiphertext())
        .add(capsule.getReceiptHash())
        .hash();
  }

  static ByteString salt(
      ByteString receiptKey, Address sender, ByteString messageId, Address reader) {
    Transcript input = new Transcript("salt").add(sender).add(messageId).add(reader);
    return Sm.hmac(receiptKey, input.bytes()).substring(0, SALT_BYTES);
  }

  static ByteString receipt(ByteString salt) {
    return Sm.sm3(salt);
  }

  static ByteString receiptHash(ByteString salt) {
    return Sm.sm3(receipt(salt));
  }

  static ByteString rotation(
      String tenant, Address device, int version, ByteString signingKey, ByteString encryptionKey) {
    return new Transcript("rotation")
        .add(tenant)
        .add(device)
        .addU32(version)
        .add(signingKey)
        .add(encryptionKey)
        .hash();
  }

  private static Transcript place(String label, ByteString digest, CapsuleOrBuilder capsule) {
    return new Transcript(label)
        .add(digest)
        .add(capsule.getRecipient())
        .addU32(capsule.getKeyVersion());
  }
}
