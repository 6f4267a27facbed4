package io.smgate.sdk;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import io.smgate.v1.Address;
import io.smgate.v1.Attachment;
import io.smgate.v1.Capsule;
import io.smgate.v1.Content;
import io.smgate.v1.DirectRecipient;
import io.smgate.v1.Envelope;
import io.smgate.v1.Header;
import io.smgate.v1.OpenedMessage;
import io.smgate.v1.Role;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Opens envelopes as one device: "Opening" in docs/envelope.md. */
final class Opener {
  /** Finds the public key that a sender signs with, or throws. */
  interface SigningKeys {
    ByteString find(Address sender, int version);
  }

  private final Identity reader;
  private final boolean archive;
  private final SigningKeys signingKeys;

  Opener(Identity reader, boolean archive, SigningKeys signingKeys) {
    this.reader = reader;
    this.archive = archive;
    this.signingKeys = signingKeys;
  }

  /** Makes checks 1 to 14. The claimed role counts only where the header cannot tell. */
  Message open(Envelope envelope, Role claimed) {
    Header header = EnvelopeRules.check(envelope);
    ByteString key = signingKeys.find(header.getSender(), header.getSigningKeyVersion());
    Failure.BAD_SIGNATURE.unless(
        Sm2.verify(key, envelope.getDigest(), envelope.getSignature()),
        "The envelope was not signed by " + Names.show(header.getSender()) + ".");
    requireAddressed(header.getTenant().equals(reader.tenant()));
    Role role = role(header, claimed);
    OpenedMessage.Builder opened =
        header.hasDirect() ? decryptDirect(envelope, header) : decryptHybrid(envelope, header);
    if (header.getAttachmentIdsCount() > 0) {
      Content content = content(header, opened.getPlaintext());
      opened.setPlaintext(content.getMessage()).addAllAttachments(content.getAttachmentsList());
    }
    if (!header.getReceiptWanted() || role != Role.ROLE_RECIPIENT) {
      opened.clearReceipt();
    }
    return new Message(reader.address(), role, opened.setHeader(header).build());
  }

  private Role role(Header header, Role claimed) {
    Address self = reader.address();
    if (header.getUser().equals(self.getUser())) {
      return Role.ROLE_RECIPIENT;
    }
    if (header.getSender().getUser().equals(self.getUser())) {
      boolean ownMessage = Names.same(header.getSender(), self);
      return archive && ownMessage ? Role.ROLE_ARCHIVE : Role.ROLE_SENDER_COPY;
    }
    if (header.hasGroup() && claimed != Role.ROLE_ARCHIVE) {
      return Role.ROLE_RECIPIENT;
    }
    requireAddressed(archive);
    return Role.ROLE_ARCHIVE;
  }

  private OpenedMessage.Builder decryptHybrid(Envelope envelope, Header header) {
    Optional<Capsule> own =
        envelope.getCapsulesList().stream()
            .filter(capsule -> Names.same(capsule.getRecipient(), reader.address()))
            .findFirst();
    requireAddressed(own.isPresent());
    Capsule capsule = own.get();

    Optional<ByteString> decrypted = decrypt(capsule.getKeyVersion(), capsule.getCiphertext());
    ByteString secrets = decrypted.orElse(Sm.wrap(new byte[EnvelopeRules.CAPSULE_BYTES]));
    ByteString key = secrets.substring(0, Sm.KEY_BYTES);
    ByteString salt = secrets.substring(Sm.KEY_BYTES, Sm.KEY_BYTES + Hashes.SALT_BYTES);
    ByteString binding = secrets.substring(Sm.KEY_BYTES + Hashes.SALT_BYTES);
    Optional<ByteString> message =
        Sm.decrypt(key, new byte[Sm.NONCE_BYTES], envelope.getHeader(), envelope.getBody());
    // Not &&: every check is made, whatever the earlier ones found.
    requireOpened(
        decrypted.isPresent()
            & Sm.same(binding, Hashes.binding(envelope.getDigest(), capsule))
            & Sm.same(header.getKeyCommitment(), Hashes.keyCommitment(header.getMessageId(), key))
            & message.isPresent()
            & Sm.same(capsule.getReceiptHash(), Hashes.receiptHash(salt)));
    return OpenedMessage.newBuilder().setPlaintext(message.get()).setReceipt(Hashes.receipt(salt));
  }

  private OpenedMessage.Builder decryptDirect(Envelope envelope, Header header) {
    DirectRecipient direct = header.getDirect();
    requireAddressed(
        Names.same(Names.address(header.getUser(), direct.getDevice()), reader.address()));

    Optional<ByteString> decrypted = decrypt(direct.getKeyVersion(), envelope.getBody());
    ByteString plaintext = decrypted.orElse(Sm.wrap(new byte[EnvelopeRules.DIRECT_PREFIX_BYTES]));
    ByteString salt = plaintext.substring(Sm.HASH_BYTES, EnvelopeRules.DIRECT_PREFIX_BYTES);
    requireOpened(
        decrypted.isPresent()
            & Sm.same(plaintext.substring(0, Sm.HASH_BYTES), Hashes.header(envelope.getHeader()))
            & Sm.same(direct.getReceiptHash(), Hashes.receiptHash(salt)));
    return OpenedMessage.newBuilder()
        .setPlaintext(plaintext.substring(EnvelopeRules.DIRECT_PREFIX_BYTES))
        .setReceipt(Hashes.receipt(salt));
  }

  private Optional<ByteString> decrypt(int keyVersion, ByteString ciphertext) {
    return reader.keys(keyVersion).flatMap(keys -> keys.decrypt(ciphertext));
  }

  private static Content content(Header header, ByteString plaintext) {
    try {
      Content content = Content.parseFrom(plaintext);
      List<ByteString> ids = new ArrayList<>();
      for (Attachment attachment : content.getAttachmentsList()) {
        requireOpened(Chunks.isWellFormed(attachment));
        ids.add(attachment.getId());
      }
      requireOpened(ids.equals(header.getAttachmentIdsList()));
      return content;
    } catch (InvalidProtocolBufferException e) {
      throw cannotOpen();
    }
  }

  private static void requireAddressed(boolean condition) {
    Failure.WRONG_ADDRESSEE.unless(
        condition, "The envelope is not for this device. An archive must say that it is one.");
  }

  private static void requireOpened(boolean condition) {
    if (!condition) {
      throw cannotOpen();
    }
  }

  private static SmgateException cannotOpen() {
    return Failure.CANNOT_OPEN.because("The envelope cannot be opened. Ask for it to be resent.");
  }
}
