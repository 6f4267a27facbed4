package io.smgate.sdk;

import static io.smgate.sdk.Fixtures.assertRefused;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.ByteString;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The places where Java's signed, minimal integers differ from the wire's. */
class Sm2Test {
  private static final ByteString MESSAGE = ByteString.copyFromUtf8("message");
  private static final ByteString ORDER =
      ByteString.fromHex("fffffffeffffffffffffffffffffffff7203df6b21c6052b53bbf40939d54123");

  @Test
  void keysWithLeadingZerosOrTheTopBitWork() {
    ByteString zeroX = firstScalar(d -> Sm2.publicKey(d).byteAt(1) == 0);
    ByteString zeroY = firstScalar(d -> Sm2.publicKey(d).byteAt(33) == 0);
    for (ByteString secret : List.of(zeroX, zeroY, Fixtures.flip(ORDER, 20))) {
      ByteString key = Sm2.publicKey(secret);
      assertEquals(65, key.size());
      assertTrue(Sm2.verify(key, MESSAGE, Sm2.sign(secret, MESSAGE, Sm.RANDOM)));
      ByteString ciphertext = Sm2.encrypt(key, MESSAGE, Fixtures.scripted(List.of(secret)));
      assertEquals(key, ciphertext.substring(0, 65));
      assertEquals(Optional.of(MESSAGE), Sm2.decrypt(secret, ciphertext));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 32})
  void signaturesKeepLeadingZeros(int offset) {
    ByteString secret = scalar(7);
    UnaryOperator<ByteString> sign = k -> Sm2.sign(secret, MESSAGE, Fixtures.scripted(List.of(k)));
    ByteString signature = sign.apply(firstScalar(k -> sign.apply(k).byteAt(offset) == 0));
    assertEquals(64, signature.size());
    assertTrue(Sm2.verify(Sm2.publicKey(secret), MESSAGE, signature));
  }

  @Test
  void signaturesOutOfRangeAreRefused() {
    ByteString key = Sm2.publicKey(scalar(7));
    ByteString good = Sm2.sign(scalar(7), MESSAGE, Sm.RANDOM);
    for (ByteString bad : List.of(scalar(0), ORDER)) {
      assertFalse(Sm2.verify(key, MESSAGE, bad.concat(good.substring(32))));
      assertFalse(Sm2.verify(key, MESSAGE, good.substring(0, 32).concat(bad)));
    }
    assertFalse(Sm2.verify(key, MESSAGE, good.substring(1)));
  }

  @Test
  void pointsOffTheCurveOrInOtherFormsAreRefused() {
    ByteString ciphertext = Sm2.encrypt(Sm2.publicKey(scalar(7)), MESSAGE, Sm.RANDOM);
    ByteString point = ciphertext.substring(0, 65);
    ByteString hybrid = ByteString.copyFrom(new byte[] {(byte) (6 + (point.byteAt(64) & 1))});
    for (ByteString bad :
        List.of(
            hybrid.concat(point.substring(1)),
            Fixtures.flip(point, 64),
            ByteString.fromHex("04" + "00".repeat(64)),
            ByteString.fromHex("04" + "ff".repeat(64)))) {
      assertFalse(Sm2.isPoint(bad));
      assertEquals(Optional.empty(), Sm2.decrypt(scalar(7), bad.concat(ciphertext.substring(65))));
      assertRefused("BAD_KEY", () -> Sm2.encrypt(bad, MESSAGE, Sm.RANDOM));
    }
  }

  private static ByteString scalar(int value) {
    return Fixtures.zeros(28).concat(Transcript.u32(value));
  }

  private static ByteString firstScalar(Predicate<ByteString> wanted) {
    return IntStream.range(1, 5000).mapToObj(Sm2Test::scalar).filter(wanted).findFirst().get();
  }
}
