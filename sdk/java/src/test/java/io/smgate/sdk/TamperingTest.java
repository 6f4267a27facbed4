package io.smgate.sdk;

import static io.smgate.sdk.Fixtures.assertRefused;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.UnknownFieldSet;
import io.smgate.v1.Attachment;
import io.smgate.v1.Capsule;
import io.smgate.v1.Chunk;
import io.smgate.v1.Content;
import io.smgate.v1.DirectRecipient;
import io.smgate.v1.Envelope;
import io.smgate.v1.Header;
import io.smgate.v1.Role;
import java.io.IOException;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** Each rule of docs/envelope.md and docs/attachments.md, broken by itself. */
class TamperingTest {
  private static final String MALFORMED = "MALFORMED_ENVELOPE";
  private static final Identity ALICE = Fixtures.identity("alice", "phone");
  private static final Identity BOB = Fixtures.identity("bob", "desk");
  private static final MessageId ID = MessageId.of(1);
  private static final ByteString KEY = Sm.random(Sm.RANDOM, 16);
  private static final ByteString SALT = ALICE.salt(ID.value(), BOB.address());
  private static final Envelope HYBRID = seal(Outgoing.toUser("bob"));
  private static final Envelope DIRECT = seal(Outgoing.toUser("bob").directTo("desk"));
  private static final Attachment FILE =
      Attachment.newBuilder()
          .setId(Fixtures.zeros(16))
          .setKey(KEY)
          .setSize(2 * 65_536)
          .setDigest(Fixtures.zeros(32))
          .build();

  @Test
  void noChangedByteOfAnEnvelopeGoesUnnoticed() {
    for (Envelope envelope : List.of(HYBRID, DIRECT)) {
      assertEquals("hello", open(envelope).text());
      ByteString bytes = envelope.toByteString();
      for (int i = 0; i < bytes.size(); i++) {
        ByteString changed = Fixtures.flip(bytes, i);
        Exception refusal = assertThrows(Exception.class, () -> open(Envelope.parseFrom(changed)));
        assertTrue(
            refusal instanceof SmgateException || refusal instanceof InvalidProtocolBufferException,
            refusal::toString);
      }
    }
  }

  @Test
  void eachRuleOfTheHeaderGivesItsReason() {
    assertHeader(MALFORMED, HYBRID, h -> h.setMetadata(Fixtures.zeros(8192)));
    assertHeader("UNSUPPORTED_VERSION", HYBRID, h -> h.setVersion(2).clearTenant());
    assertHeader("UNSUPPORTED_VERSION", HYBRID, h -> h.setSuiteValue(3));
    assertHeader(MALFORMED, HYBRID, h -> h.setDirect(DirectRecipient.getDefaultInstance()));
    assertHeader(MALFORMED, HYBRID, h -> h.setKeyCommitment(Fixtures.zeros(31)));
    assertHeader(MALFORMED, DIRECT, h -> h.setKeyCommitment(Fixtures.zeros(32)));
    assertHeader(MALFORMED, DIRECT, h -> h.setGroup("team"));
    assertHeader(MALFORMED, DIRECT, h -> h.getDirectBuilder().clearKeyVersion());
    assertHeader(MALFORMED, DIRECT, h -> h.getDirectBuilder().clearReceiptHash());
    assertHeader("BAD_NAME", DIRECT, h -> h.getDirectBuilder().clearDevice());
    assertHeader("UNSUPPORTED_VERSION", HYBRID, h -> h.clearDeliveryClass());
    assertHeader(MALFORMED, HYBRID, h -> h.setDeliveryClassValue(2).setReceiptWanted(true));
    assertHeader(MALFORMED, HYBRID, h -> h.setDeliveryClassValue(2).addAttachmentIds(KEY));
    assertHeader("BAD_NAME", HYBRID, h -> h.setTenant("a\u0085"));
    assertHeader("BAD_NAME", HYBRID, h -> h.setUser("雷".repeat(43)));
    assertHeader("BAD_NAME", HYBRID, h -> h.clearAddressee());
    assertHeader("BAD_NAME", HYBRID, h -> h.getSenderBuilder().clearDevice());
    assertHeader(MALFORMED, HYBRID, h -> h.clearSigningKeyVersion());
    assertHeader(MALFORMED, HYBRID, h -> h.setMessageId(Fixtures.zeros(17)));
    assertHeader(MALFORMED, HYBRID, h -> h.clearSentAtMs());
    assertHeader(MALFORMED, HYBRID, h -> h.setExpiresAtMs(h.getSentAtMs()));
    assertHeader(MALFORMED, HYBRID, h -> h.setExpiresAtMs(253_402_300_800_000L));
    assertHeader("TOO_LARGE", HYBRID, h -> h.setMetadata(Fixtures.zeros(1025)));
    assertHeader("TOO_LARGE", HYBRID, h -> h.addAllAttachmentIds(Collections.nCopies(65, KEY)));
    assertHeader(MALFORMED, HYBRID, h -> h.addAttachmentIds(Fixtures.zeros(15)));
    ByteString notUtf8 = HYBRID.getHeader().concat(ByteString.fromHex("1a01ff"));
    assertEnvelope(MALFORMED, HYBRID, e -> e.setHeader(notUtf8));
  }

  @Test
  void eachPublicCheckGivesItsReason() {
    assertEnvelope(MALFORMED, HYBRID, e -> e.clearDigest());
    assertEnvelope(MALFORMED, HYBRID, e -> e.setSignature(Fixtures.zeros(65)));
    assertEnvelope(MALFORMED, HYBRID, e -> e.setBody(Fixtures.zeros(15)));
    assertEnvelope(MALFORMED, DIRECT, e -> e.setBody(Fixtures.zeros(144)));
    assertEnvelope(MALFORMED, DIRECT, e -> e.addCapsules(HYBRID.getCapsules(0)));
    assertEnvelope("BAD_NAME", HYBRID, e -> e.getCapsulesBuilder(0).clearRecipient());
    assertEnvelope(MALFORMED, HYBRID, e -> e.getCapsulesBuilder(0).clearCiphertext());
    assertEnvelope("BAD_DIGEST", HYBRID, e -> e.setBody(Fixtures.flip(e.getBody(), 0)));
    assertEnvelope("BAD_CHECK", HYBRID, e -> e.getCapsulesBuilder(0).setKeyVersion(2));
    assertEnvelope("BAD_SIGNATURE", HYBRID, e -> e.setSignature(DIRECT.getSignature()));
    assertEnvelope("WRONG_ADDRESSEE", HYBRID, e -> e.clearCapsules());
    assertRefused("WRONG_ADDRESSEE", () -> open(forge(h -> h.setTenant("other"), KEY, KEY)));
    assertRefused("WRONG_ADDRESSEE", () -> open(seal(Outgoing.toUser("carol"))));
    assertRefused("WRONG_ADDRESSEE", () -> open(seal(Outgoing.toUser("carol").directTo("desk"))));
  }

  @Test
  void unknownFieldsOfTheHeaderAreIgnored() {
    var field = UnknownFieldSet.Field.newBuilder().addVarint(1).build();
    var unknown = UnknownFieldSet.newBuilder().addField(99, field).build();
    assertArrayEquals(
        KEY.toByteArray(), open(forge(h -> h.setUnknownFields(unknown), KEY, KEY)).body());
  }

  @Test
  void everyFailureAfterTheSignatureReadsTheSame() throws IOException {
    Envelope good = forge(h -> { }, KEY, KEY);
    ByteString binding = Hashes.binding(good.getDigest(), good.getCapsules(0));
    ByteString otherKey = Fixtures.flip(KEY, 0);
    Header.Builder later = Header.parseFrom(DIRECT.getHeader()).toBuilder().setSentAtMs(2);
    List<Envelope> spoilt =
        List.of(
            recapsule(good, c -> c.setCiphertext(Fixtures.flip(c.getCiphertext(), 100))),
            recapsule(good, c -> c.setKeyVersion(2)),
            recapsule(good, c -> c.setCiphertext(toBob(KEY, SALT, Fixtures.flip(binding, 0)))),
            forge(h -> h.setKeyCommitment(Hashes.keyCommitment(ID.value(), otherKey)), KEY, KEY),
            forge(h -> { }, otherKey, KEY),
            recapsule(good, c -> c.setReceiptHash(Fixtures.zeros(32))),
            sign(DIRECT.getHeader(), Fixtures.flip(DIRECT.getBody(), 145)),
            sign(later.build().toByteString(), DIRECT.getBody()),
            sign(DIRECT.getHeader(), toBob(Hashes.header(DIRECT.getHeader()), KEY, KEY)),
            attaching(ByteString.fromHex("ff")),
            attaching(ByteString.EMPTY),
            attaching(content(FILE.toBuilder().setId(KEY))),
            attaching(content(FILE.toBuilder().clearKey())),
            attaching(content(FILE.toBuilder().setSize(-1))));
    assertEquals(List.of(FILE), open(attaching(content(FILE.toBuilder()))).attachments());

    Set<String> words = new HashSet<>();
    spoilt.forEach(each -> words.add(assertRefused("CANNOT_OPEN", () -> open(each)).getMessage()));

    assertEquals(1, words.size());
  }

  @Test
  void chunksThatAreChangedMovedOrCutAreRefused() {
    Chunks chunks = new Chunks(FILE);
    ByteString piece = Fixtures.zeros(65_536);
    Chunk first = chunks.encrypt(0, piece);
    assertEquals(piece, chunks.decrypt(0, first));

    assertRefused("BAD_CHUNK", () -> chunks.decrypt(1, first));
    assertRefused("BAD_CHUNK", () -> chunks.decrypt(1, redigest(1, first.getCiphertext())));
    assertRefused("BAD_CHUNK", () -> chunks.decrypt(2, chunks.encrypt(2, ByteString.EMPTY)));
    for (Chunk bad :
        List.of(
            first.toBuilder().setDigest(Fixtures.flip(first.getDigest(), 0)).build(),
            redigest(0, Fixtures.flip(first.getCiphertext(), 0)),
            chunks.encrypt(0, piece.substring(1)),
            new Chunks(FILE.toBuilder().setSize(65_536).build()).encrypt(0, piece),
            new Chunks(FILE.toBuilder().setId(KEY).build()).encrypt(0, piece))) {
      assertRefused("BAD_CHUNK", () -> chunks.decrypt(0, bad));
    }
  }

  @Test
  void unknownFieldsInACapsulesAddressAreOverlooked() {
    Envelope newer =
        recapsule(HYBRID, c -> c.getRecipientBuilder().setUnknownFields(Fixtures.newerField()));
    assertEquals("hello", open(newer).text());
  }

  private static Chunk redigest(int index, ByteString ciphertext) {
    Transcript digest = new Transcript("chunk").add(FILE.getId()).addU32(index).add(ciphertext);
    return Chunk.newBuilder().setCiphertext(ciphertext).setDigest(digest.hash()).build();
  }

  private static Envelope seal(Outgoing.Builder message) {
    return new Sealer(ALICE, Sm.RANDOM)
        .seal(message.text("hello").build(), ID, 1, List.of(Fixtures.reader(BOB)));
  }

  private static Message open(Envelope envelope) {
    return new Opener(BOB, false, (sender, version) -> ALICE.keys().signingKey())
        .open(envelope, Role.ROLE_RECIPIENT);
  }

  private static void assertEnvelope(
      String reason, Envelope base, Consumer<Envelope.Builder> edit) {
    Envelope.Builder envelope = base.toBuilder();
    edit.accept(envelope);
    assertRefused(reason, () -> open(envelope.build()));
  }

  private static void assertHeader(String reason, Envelope base, Consumer<Header.Builder> edit) {
    Header.Builder header = EnvelopeRules.check(base).toBuilder();
    edit.accept(header);
    assertEnvelope(reason, base, e -> e.setHeader(header.build().toByteString()));
  }

  /** What a dishonest sender could make: its capsule holds KEY, whatever the body's key is. */
  private static Envelope forge(Consumer<Header.Builder> edit, ByteString key, ByteString message) {
    Header.Builder fields = EnvelopeRules.check(HYBRID).toBuilder();
    edit.accept(fields.setKeyCommitment(Hashes.keyCommitment(ID.value(), KEY)));
    ByteString header = fields.build().toByteString();
    Envelope signed = sign(header, Sm.encrypt(key, new byte[12], header, message));
    return recapsule(
        signed.toBuilder().addCapsules(HYBRID.getCapsules(0)).build(),
        c -> c.setCiphertext(toBob(KEY, SALT, Hashes.binding(signed.getDigest(), c))));
  }

  private static Envelope attaching(ByteString content) {
    return forge(h -> h.addAttachmentIds(FILE.getId()), KEY, content);
  }

  private static ByteString content(Attachment.Builder attachment) {
    return Content.newBuilder().addAttachments(attachment).build().toByteString();
  }

  private static Envelope sign(ByteString header, ByteString body) {
    ByteString digest = Hashes.digest(header, body);
    return Envelope.newBuilder()
        .setHeader(header)
        .setBody(body)
        .setDigest(digest)
        .setSignature(ALICE.keys().sign(digest, Sm.RANDOM))
        .build();
  }

  private static Envelope recapsule(Envelope envelope, Consumer<Capsule.Builder> edit) {
    Capsule.Builder capsule = envelope.getCapsules(0).toBuilder();
    edit.accept(capsule);
    capsule.setCheck(Hashes.check(envelope.getDigest(), capsule));
    return envelope.toBuilder().setCapsules(0, capsule).build();
  }

  private static ByteString toBob(ByteString... parts) {
    return Sm2.encrypt(BOB.keys().encryptionKey(), ByteString.copyFrom(List.of(parts)), Sm.RANDOM);
  }
}
