package io.smgate.sdk;

import com.google.protobuf.ByteString;
import io.smgate.v1.Address;
import io.smgate.v1.Capsule;
import io.smgate.v1.DirectRecipient;
import io.smgate.v1.Envelope;
import io.smgate.v1.Header;
import io.smgate.v1.Suite;
import io.smgate.v1.VersionedKey;
import java.security.SecureRandom;
import java.util.List;

/** Seals envelopes as one device: "Sealing" in docs/envelope.md. */
final class Sealer {
  /** A device to seal for, with its current encryption key. */
  static final class Reader {
    private final Address address;
    private final VersionedKey key;

    Reader(Address address, VersionedKey key) {
      this.address = address;
      this.key = key;
    }
  }

  private final Identity sender;
  private final SecureRandom random;

  Sealer(Identity sender, SecureRandom random) {
    this.sender = sender;
    this.random = random;
  }

  /** A direct message has exactly one reader. */
  Envelope seal(Outgoing message, MessageId id, long nowMs, List<Reader> readers) {
    return seal(message, message.header(id, nowMs), readers);
  }

  /** Seals under a header that has the application's fields already. */
  Envelope seal(Outgoing message, Header.Builder fields, List<Reader> readers) {
    Header.Builder header =
        fields
            .setVersion(EnvelopeRules.VERSION)
            .setTenant(sender.tenant())
            .setSender(sender.address())
            .setSigningKeyVersion(sender.version());
    return message.directDevice().isPresent()
        ? sealDirect(header, message.content(), readers.get(0))
        : sealHybrid(header, message.content(), readers);
  }

  private Envelope sealHybrid(Header.Builder fields, ByteString content, List<Reader> readers) {
    ByteString id = fields.getMessageId();
    ByteString key = Sm.random(random, Sm.KEY_BYTES);
    fields.setSuite(Suite.SUITE_SM2_SM4_GCM).setKeyCommitment(Hashes.keyCommitment(id, key));
    ByteString header = EnvelopeRules.serialise(fields.build());
    Envelope.Builder envelope =
        sign(header, Sm.encrypt(key, new byte[Sm.NONCE_BYTES], header, content));
    for (Reader reader : readers) {
      ByteString salt = sender.salt(id, reader.address);
      Capsule.Builder capsule =
          Capsule.newBuilder()
              .setRecipient(reader.address)
              .setKeyVersion(reader.key.getVersion())
              .setReceiptHash(Hashes.receiptHash(salt));
      ByteString secrets = key.concat(salt).concat(Hashes.binding(envelope.getDigest(), capsule));
      capsule.setCiphertext(Sm2.encrypt(reader.key.getKey(), secrets, random));
      envelope.addCapsules(capsule.setCheck(Hashes.check(envelope.getDigest(), capsule)));
    }
    return envelope.build();
  }

  private Envelope sealDirect(Header.Builder fields, ByteString content, Reader reader) {
    ByteString salt = sender.salt(fields.getMessageId(), reader.address);
    fields
        .setSuite(Suite.SUITE_SM2_DIRECT)
        .setDirect(
            DirectRecipient.newBuilder()
                .setDevice(reader.address.getDevice())
                .setKeyVersion(reader.key.getVersion())
                .setReceiptHash(Hashes.receiptHash(salt)));
    ByteString header = EnvelopeRules.serialise(fields.build());
    ByteString plaintext = Hashes.header(header).concat(salt).concat(content);
    return sign(header, Sm2.encrypt(reader.key.getKey(), plaintext, random)).build();
  }

  private Envelope.Builder sign(ByteString header, ByteString body) {
    ByteString digest = Hashes.digest(header, body);
    return Envelope.newBuilder()
        .setHeader(header)
        .setBody(body)
        .setDigest(digest)
        .setSignature(sender.keys().sign(digest, random));
  }
}
