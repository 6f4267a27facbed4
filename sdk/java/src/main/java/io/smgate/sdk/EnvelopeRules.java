package io.smgate.sdk;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import io.smgate.v1.Capsule;
import io.smgate.v1.DeliveryClass;
import io.smgate.v1.DirectRecipient;
import io.smgate.v1.Envelope;
import io.smgate.v1.Header;
import io.smgate.v1.Suite;

/** The checks of docs/envelope.md that need no key, in its order. */
final class EnvelopeRules {
  static final int VERSION = 1;
  /** What SM2_DIRECT encrypts before the message: the header's hash and the salt. */
  static final int DIRECT_PREFIX_BYTES = Sm.HASH_BYTES + Hashes.SALT_BYTES;
  /** What a capsule encrypts: the key, the salt and the binding. */
  static final int CAPSULE_BYTES = Sm.KEY_BYTES + Hashes.SALT_BYTES + Sm.HASH_BYTES;

  private static final int MAX_HEADER_BYTES = 8192;
  private static final int MAX_METADATA_BYTES = 1024;
  private static final int MAX_ATTACHMENTS = 64;
  private static final long YEAR_10000_MS = 253_402_300_800_000L;

  private EnvelopeRules() {}

  /** Makes checks 1 to 5 of "Opening", and gives the header. */
  static Header check(Envelope envelope) {
    Header header = parseHeader(envelope.getHeader());
    boolean direct = header.hasDirect();
    int leastBody = direct ? Sm2.CIPHERTEXT_OVERHEAD + DIRECT_PREFIX_BYTES : Sm.TAG_BYTES;
    require(envelope.getDigest().size() == Sm.HASH_BYTES, "digest must have 32 bytes");
    require(envelope.getSignature().size() == Sm2.SIGNATURE_BYTES, "signature must have 64 bytes");
    require(envelope.getBody().size() >= leastBody, "body is too short");
    require(!direct || envelope.getCapsulesCount() == 0, "suite has no capsules");
    for (Capsule capsule : envelope.getCapsulesList()) {
      Names.check(capsule.getRecipient(), "A capsule's");
      require(
          capsule.getCiphertext().size() == Sm2.CIPHERTEXT_OVERHEAD + CAPSULE_BYTES
              && capsule.getReceiptHash().size() == Sm.HASH_BYTES
              && capsule.getCheck().size() == Sm.HASH_BYTES,
          "capsule has a part of the wrong size");
    }
    Failure.BAD_DIGEST.unless(
        Sm.same(envelope.getDigest(), Hashes.digest(envelope.getHeader(), envelope.getBody())),
        "The envelope's header or body changed after it was sealed.");
    for (Capsule capsule : envelope.getCapsulesList()) {
      Failure.BAD_CHECK.unless(
          Sm.same(capsule.getCheck(), Hashes.check(envelope.getDigest(), capsule)),
          "A capsule changed after it was sealed.");
    }
    return header;
  }

  /** Applies the rules of "Header" to one that is about to be sealed, and serialises it. */
  static ByteString serialise(Header header) {
    checkHeader(header);
    return header.toByteString();
  }

  private static Header parseHeader(ByteString bytes) {
    require(bytes.size() <= MAX_HEADER_BYTES, "header is over 8,192 bytes");
    try {
      Header header = Header.parseFrom(bytes);
      checkHeader(header);
      return header;
    } catch (InvalidProtocolBufferException e) {
      throw Failure.MALFORMED_ENVELOPE.because("The envelope's header does not parse.", e);
    }
  }

  private static void checkHeader(Header header) {
    requireKnown(header.getVersion() == VERSION, "version");
    checkSuite(header);
    if (header.getDeliveryClass() == DeliveryClass.DELIVERY_CLASS_TRANSIENT) {
      require(
          !header.getReceiptWanted() && header.getAttachmentIdsCount() == 0,
          "class is transient, so it can have no receipt and no attachment");
    } else {
      requireKnown(
          header.getDeliveryClass() == DeliveryClass.DELIVERY_CLASS_DURABLE, "delivery class");
    }
    Names.check(header.getTenant(), "The tenant");
    Names.check(header.getSender(), "The sender's");
    Names.check(header.hasGroup() ? header.getGroup() : header.getUser(), "The addressee");
    require(header.getSigningKeyVersion() != 0, "signing key has no version");
    require(header.getMessageId().size() == MessageId.BYTES, "message id must have 16 bytes");
    require(
        0 < header.getSentAtMs()
            && header.getSentAtMs() < header.getExpiresAtMs()
            && header.getExpiresAtMs() < YEAR_10000_MS,
        "expiry must follow its send time, between 1970 and the year 10000");
    Failure.TOO_LARGE.unless(
        header.getMetadata().size() <= MAX_METADATA_BYTES
            && header.getAttachmentIdsCount() <= MAX_ATTACHMENTS,
        "A message may have at most 1,024 bytes of metadata and 64 attachments.");
    for (ByteString id : header.getAttachmentIdsList()) {
      require(id.size() == Chunks.ID_BYTES, "attachment ids must have 16 bytes");
    }
  }

  private static void checkSuite(Header header) {
    if (header.getSuite() == Suite.SUITE_SM2_SM4_GCM) {
      require(
          !header.hasDirect() && header.getKeyCommitment().size() == Sm.HASH_BYTES,
          "suite needs a key commitment and no direct recipient");
      return;
    }
    requireKnown(header.getSuite() == Suite.SUITE_SM2_DIRECT, "suite");
    DirectRecipient direct = header.getDirect();
    require(
        header.getKeyCommitment().isEmpty()
            && !header.hasGroup()
            && direct.getKeyVersion() != 0
            && direct.getReceiptHash().size() == Sm.HASH_BYTES,
        "suite needs a direct recipient, and no group or key commitment");
    Names.check(direct.getDevice(), "The direct recipient's device");
  }

  private static void require(boolean condition, String fault) {
    Failure.MALFORMED_ENVELOPE.unless(condition, "The envelope's " + fault + ".");
  }

  private static void requireKnown(boolean condition, String part) {
    Failure.UNSUPPORTED_VERSION.unless(
        condition, "The envelope's " + part + " is unknown. A newer SDK may read it.");
  }
}
