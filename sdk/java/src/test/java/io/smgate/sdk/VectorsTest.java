package io.smgate.sdk;

import static io.smgate.sdk.Fixtures.address;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.protobuf.ByteString;
import io.smgate.v1.Address;
import io.smgate.v1.Attachment;
import io.smgate.v1.Challenge;
import io.smgate.v1.Chunk;
import io.smgate.v1.Delivery;
import io.smgate.v1.Envelope;
import io.smgate.v1.Header;
import io.smgate.v1.Hello;
import io.smgate.v1.Invitation;
import io.smgate.v1.Proof;
import io.smgate.v1.Role;
import io.smgate.v1.RotateKeysRequest;
import io.smgate.v1.User;
import io.smgate.v1.VersionedKey;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Everything in docs/vectors, byte for byte, in both directions. */
class VectorsTest {
  private static final JsonObject ENVELOPES = read("envelope");
  private static final JsonObject SENDER = ENVELOPES.getAsJsonObject("sender");
  private static final JsonObject LOGINS = read("login");

  @ParameterizedTest
  @ValueSource(strings = {"sm2_sm4_gcm", "sm2_direct", "group"})
  void sealingGivesTheEnvelopeOfTheVector(String name) throws IOException {
    JsonObject vector = ENVELOPES.getAsJsonObject(name);
    boolean direct = name.equals("sm2_direct");
    List<ByteString> draws = new ArrayList<>();
    draws.add(bytes(vector, direct ? "encryption_k" : "sk"));
    draws.add(bytes(vector, "signature_k"));
    List<Sealer.Reader> readers = new ArrayList<>();
    for (JsonObject reader : objects(vector, "readers")) {
      VersionedKey.Builder key = VersionedKey.newBuilder().setKey(bytes(reader, "encryption_key"));
      key.setVersion(reader.get("key_version").getAsInt());
      readers.add(new Sealer.Reader(addressOf(reader), key.build()));
      draws.add(bytes(reader, "encryption_k"));
    }
    MessageId id = MessageId.of(string(vector, "name"));
    Outgoing message = outgoing(vector);
    Header.Builder fields = message.header(id, ENVELOPES.get("sent_at_ms").getAsLong());
    fields.setUnknownFields(Header.parseFrom(bytes(vector, "header")).getUnknownFields());

    Envelope envelope =
        new Sealer(sender(), Fixtures.scripted(draws)).seal(message, fields, readers);

    assertEquals(string(vector, "message_id"), id.toString());
    assertEquals(string(vector, "envelope"), Sm.hex(envelope.toByteString()));
  }

  @ParameterizedTest
  @ValueSource(strings = {"sm2_sm4_gcm", "sm2_direct", "group"})
  void everyReaderOpensTheEnvelopeOfTheVector(String name) throws IOException {
    JsonObject vector = ENVELOPES.getAsJsonObject(name);
    Map<String, Role> roles =
        Map.of(
            "desk", Role.ROLE_RECIPIENT,
            "laptop", Role.ROLE_SENDER_COPY,
            "vault", Role.ROLE_ARCHIVE);
    for (JsonObject reader : objects(vector, "readers")) {
      Role role = roles.get(string(reader, "device"));
      ByteString secret = bytes(reader, "encryption_private_key");
      List<Keys> keys =
          Collections.nCopies(reader.get("key_version").getAsInt(), Keys.of(secret, secret));
      Identity identity = new Identity(who(reader).build(), ByteString.EMPTY, keys, keys.size());

      Message message =
          new Opener(identity, role == Role.ROLE_ARCHIVE, (a, v) -> bytes(SENDER, "signing_key"))
              .open(Envelope.parseFrom(bytes(vector, "envelope")), role);

      assertEquals(bytes(reader, "encryption_key"), identity.keys().encryptionKey());
      assertArrayEquals(bytes(vector, "message").toByteArray(), message.body());
      assertArrayEquals(bytes(vector, "metadata").toByteArray(), message.metadata());
      assertEquals(attachments(vector), message.attachments());
      assertEquals(role, message.role());
      assertEquals(
          role == Role.ROLE_RECIPIENT ? bytes(reader, "receipt") : ByteString.EMPTY,
          message.ack(Delivery.getDefaultInstance()).getReceipt());
    }
  }

  @Test
  void numbersGiveTheIdsOfTheirDecimalForms() {
    assertEquals("29ca2157dc2cb6cf7737848cd6069ec5", MessageId.of(42).toString());
  }

  @Test
  void rotatingGivesTheEndorsementOfTheVector() {
    JsonObject vector = ENVELOPES.getAsJsonObject("rotation");
    SecureRandom random = Fixtures.scripted(List.of(bytes(vector, "signature_k")));
    Identity rotating = sender().rotating(keys(vector), random);

    RotateKeysRequest request = Rotation.request(rotating);

    assertEquals(vector.get("version").getAsInt(), request.getVersion());
    assertEquals(bytes(vector, "signing_key"), request.getSigningKey());
    assertEquals(bytes(vector, "encryption_key"), request.getEncryptionKey());
    assertEquals(bytes(vector, "signature"), request.getEndorsement());
    User now = Fixtures.listing(rotating);
    assertEquals(now, Changes.followRotations("acme", Fixtures.listing(sender()), now));
  }

  @ParameterizedTest
  @ValueSource(strings = {"enrolment", "login"})
  void loggingInGivesTheMessagesOfTheVector(String name) throws IOException {
    JsonObject vector = LOGINS.getAsJsonObject(name);
    JsonObject device = vector.getAsJsonObject("device");
    Identity invited = new Identity(invitation(), ByteString.EMPTY, List.of(keys(LOGINS)), 1);
    Identity identity = name.equals("login") ? invited.enrolled() : invited;
    SecureRandom random =
        Fixtures.scripted(List.of(bytes(vector, "device_nonce"), bytes(device, "signature_k")));
    Challenge challenge = Challenge.parseFrom(bytes(vector, "challenge"));
    ByteString certificate = challenge.getCertificateHashes(1);

    Hello hello = Login.hello(identity, random);
    Proof proof = Login.proof(identity, hello, challenge, certificate, random);

    assertEquals(bytes(vector, "hello"), hello.toByteString());
    assertEquals(bytes(vector, "proof"), proof.toByteString());
    for (String role : List.of("gateway", "device")) {
      ByteString expected = bytes(vector.getAsJsonObject(role), "transcript");
      assertEquals(expected, Login.transcript(role, hello, challenge));
    }
  }

  @Test
  void theInvitationOfTheVectorIsWrittenAndReadEvenIfWrapped() throws IOException {
    String text = string(LOGINS.getAsJsonObject("invitation"), "text");
    assertEquals(text, Backend.formatInvitation(invitation()));
    assertEquals(invitation(), Contacts.parseInvitation(text.replaceAll("(.{9})", "$1 \r\n\t")));
  }

  @Test
  void chunksAreThoseOfTheVectors() {
    for (JsonObject vector : objects(read("attachments"), "attachments")) {
      Attachment attachment = attachment(vector);
      byte[] file = new byte[(int) attachment.getSize()];
      IntStream.range(0, file.length).forEach(n -> file[n] = (byte) (n % 251));
      Chunks chunks = new Chunks(attachment);
      List<ByteString> digests = new ArrayList<>();
      for (JsonObject expected : objects(vector, "chunks")) {
        int index = digests.size();
        int start = index * 65_536;
        ByteString piece = ByteString.copyFrom(file, start, Math.min(65_536, file.length - start));
        Chunk chunk = chunks.encrypt(index, piece);
        assertEquals(bytes(expected, "digest"), chunk.getDigest());
        if (expected.has("ciphertext")) {
          assertEquals(bytes(expected, "ciphertext"), chunk.getCiphertext());
        }
        assertEquals(piece, chunks.decrypt(index, chunk));
        digests.add(chunk.getDigest());
      }
      assertEquals(digests.size(), chunks.count());
      assertEquals(attachment.getDigest(), chunks.digest(digests));
    }
  }

  private static Outgoing outgoing(JsonObject vector) {
    Outgoing.Builder message =
        vector.has("group")
            ? Outgoing.toGroup(string(vector, "group"))
            : Outgoing.toUser(string(ENVELOPES, "addressee"));
    if (vector.has("header_hash")) {
      message.directTo("desk");
    }
    attachments(vector).forEach(message::attach);
    long lifetime =
        ENVELOPES.get("expires_at_ms").getAsLong() - ENVELOPES.get("sent_at_ms").getAsLong();
    return message
        .body(bytes(vector, "message").toByteArray())
        .metadata(bytes(vector, "metadata").toByteArray())
        .lifetime(Duration.ofMillis(lifetime))
        .wantReceipt()
        .build();
  }

  private static List<Attachment> attachments(JsonObject vector) {
    JsonObject attached = vector.getAsJsonObject("attachment");
    return attached == null ? List.of() : List.of(attachment(attached));
  }

  private static Attachment attachment(JsonObject vector) {
    return Attachment.newBuilder()
        .setId(bytes(vector, "id"))
        .setKey(bytes(vector, "key"))
        .setSize(vector.get("size").getAsLong())
        .setDigest(bytes(vector, "digest"))
        .setName(string(vector, "name"))
        .build();
  }

  private static Identity sender() {
    ByteString secret = bytes(SENDER, "signing_private_key");
    List<Keys> keys = List.of(Keys.of(secret, secret));
    return new Identity(who(SENDER).build(), bytes(SENDER, "receipt_key"), keys, 1);
  }

  private static Invitation invitation() throws IOException {
    return Invitation.parseFrom(bytes(LOGINS.getAsJsonObject("invitation"), "serialised"));
  }

  private static Keys keys(JsonObject vector) {
    return Keys.of(bytes(vector, "signing_private_key"), bytes(vector, "encryption_private_key"));
  }

  private static Invitation.Builder who(JsonObject vector) {
    return Invitation.newBuilder()
        .setTenant(string(ENVELOPES, "tenant"))
        .setDevice(addressOf(vector));
  }

  private static Address addressOf(JsonObject vector) {
    return address(string(vector, "user"), string(vector, "device"));
  }

  private static List<JsonObject> objects(JsonObject vector, String key) {
    List<JsonElement> elements = vector.getAsJsonArray(key).asList();
    assertFalse(elements.isEmpty());
    return elements.stream().map(JsonElement::getAsJsonObject).toList();
  }

  private static ByteString bytes(JsonObject vector, String key) {
    return ByteString.fromHex(string(vector, key));
  }

  /** Empty if absent, as in protobuf. */
  private static String string(JsonObject vector, String key) {
    return vector.has(key) ? vector.get(key).getAsString() : "";
  }

  private static JsonObject read(String name) {
    try {
      Path file = Path.of("../../docs/vectors", name + ".json");
      return JsonParser.parseString(Files.readString(file)).getAsJsonObject();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
