package io.smgate.sdk;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import io.smgate.v1.Address;
import io.smgate.v1.Custody;
import io.smgate.v1.Invitation;
import io.smgate.v1.User;
import io.smgate.v1.VersionedKey;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.function.Executable;

/** Small things that many tests need. */
final class Fixtures {
  private Fixtures() {}

  static SmgateException assertRefused(String reason, Executable call) {
    SmgateException failure = assertThrows(SmgateException.class, call);
    assertEquals(reason, failure.reason(), failure::getMessage);
    return failure;
  }

  static Address address(String user, String device) {
    return Names.address(user, device);
  }

  static Outgoing text(String user, String text) {
    return Outgoing.toUser(user).text(text).build();
  }

  static Options defaults() {
    return Options.builder().build();
  }

  static Options impatient() {
    return Options.builder().patience(Duration.ofMillis(200)).build();
  }

  static ByteString flip(ByteString bytes, int index) {
    byte[] copy = bytes.toByteArray();
    copy[index] ^= 1;
    return ByteString.copyFrom(copy);
  }

  static ByteString zeros(int size) {
    return ByteString.copyFrom(new byte[size]);
  }

  /** A field that a later version of a message might have. */
  static UnknownFieldSet newerField() {
    var field = UnknownFieldSet.Field.newBuilder().addVarint(1).build();
    return UnknownFieldSet.newBuilder().addField(99, field).build();
  }

  /** Gives these values, in order, in place of random ones. */
  static SecureRandom scripted(List<ByteString> values) {
    ByteBuffer script = ByteString.copyFrom(values).asReadOnlyByteBuffer();
    return new SecureRandom() {
      private static final long serialVersionUID = 1;

      @Override
      public void nextBytes(byte[] bytes) {
        script.get(bytes);
      }
    };
  }

  static Identity identity(String user, String device) {
    return Identity.generate(
        Invitation.newBuilder().setTenant("acme").setDevice(address(user, device)).build());
  }

  /** The identity's device as the directory would list it. */
  static User listing(Identity identity) {
    var device =
        io.smgate.v1.Device.newBuilder()
            .setName(identity.address().getDevice())
            .setCustody(Custody.CUSTODY_DEVICE);
    for (int version = 1; identity.keys(version).isPresent(); version++) {
      Keys keys = identity.keys(version).get();
      VersionedKey.Builder key = VersionedKey.newBuilder().setVersion(version);
      device.addEncryptionKeys(key.setKey(keys.encryptionKey()).build());
      device.addSigningKeys(key.setKey(keys.signingKey()).setEndorsement(keys.endorsement()));
    }
    return User.newBuilder().setId(identity.address().getUser()).addDevices(device).build();
  }

  static Sealer.Reader reader(Identity identity) {
    return new Sealer.Reader(
        identity.address(),
        Changes.current(listing(identity).getDevices(0).getEncryptionKeysList()));
  }

  static Path randomFile(Path folder, int size) throws IOException {
    byte[] content = new byte[size];
    new Random(size).nextBytes(content);
    return Files.write(folder.resolve(size + ".bin"), content);
  }

  /** Runs another JVM on this class path to its end, and gives what it printed. */
  static String runJava(int expectedStatus, Path folder, String... arguments) throws Exception {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:+UseSerialGC", "-cp", System.getProperty("java.class.path")));
    command.addAll(List.of(arguments));
    Path log = folder.resolve("java.log");
    Process process =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    try {
      int status = process.waitFor();
      String output = Files.readString(log);
      assertEquals(expectedStatus, status, output);
      return output;
    } finally {
      process.destroyForcibly();
    }
  }
}
