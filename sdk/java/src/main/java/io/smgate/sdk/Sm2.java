package io.smgate.sdk;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import java.math.BigInteger;
import java.security.SecureRandom;
import java.util.Optional;
import org.bouncycastle.crypto.CryptoException;
import org.bouncycastle.crypto.InvalidCipherTextException;
import org.bouncycastle.crypto.ec.CustomNamedCurves;
import org.bouncycastle.crypto.engines.SM2Engine;
import org.bouncycastle.crypto.params.ECDomainParameters;
import org.bouncycastle.crypto.params.ECPrivateKeyParameters;
import org.bouncycastle.crypto.params.ECPublicKeyParameters;
import org.bouncycastle.crypto.params.ParametersWithID;
import org.bouncycastle.crypto.params.ParametersWithRandom;
import org.bouncycastle.crypto.signers.PlainDSAEncoding;
import org.bouncycastle.crypto.signers.SM2Signer;
import org.bouncycastle.math.ec.ECPoint;
import org.bouncycastle.math.ec.FixedPointCombMultiplier;
import org.bouncycastle.util.BigIntegers;

/** SM2 on the fixed-width, unsigned forms of docs/envelope.md. Nothing here is DER. */
final class Sm2 {
  static final int SIGNATURE_BYTES = 64;
  /** C1 and C3. */
  static final int CIPHERTEXT_OVERHEAD = 97;

  private static final int SCALAR_BYTES = 32;
  private static final int POINT_BYTES = 65;
  private static final byte UNCOMPRESSED = 4;
  private static final byte[] USER_ID = "1234567812345678".getBytes(UTF_8);
  private static final ECDomainParameters CURVE =
      new ECDomainParameters(CustomNamedCurves.getByName("sm2p256v1"));

  private Sm2() {}

  /** From 1 to n - 2, since signing divides by 1 + d. */
  static ByteString newPrivateKey() {
    BigInteger greatest = CURVE.getN().subtract(BigIntegers.TWO);
    BigInteger d = BigIntegers.createRandomInRange(BigInteger.ONE, greatest, Sm.RANDOM);
    return Sm.wrap(BigIntegers.asUnsignedByteArray(SCALAR_BYTES, d));
  }

  static ByteString publicKey(ByteString privateKey) {
    BigInteger d = scalar(privateKey).getD();
    return Sm.wrap(new FixedPointCombMultiplier().multiply(CURVE.getG(), d).getEncoded(false));
  }

  static boolean isPoint(ByteString bytes) {
    return point(bytes).isPresent();
  }

  static ByteString sign(ByteString privateKey, ByteString message, SecureRandom random) {
    SM2Signer signer = new SM2Signer(PlainDSAEncoding.INSTANCE);
    signer.init(
        true, new ParametersWithID(new ParametersWithRandom(scalar(privateKey), random), USER_ID));
    signer.update(message.toByteArray(), 0, message.size());
    try {
      return Sm.wrap(signer.generateSignature());
    } catch (CryptoException e) {
      throw new AssertionError("r and s are below n, so they can be encoded.", e);
    }
  }

  static boolean verify(ByteString publicKey, ByteString message, ByteString signature) {
    Optional<ECPublicKeyParameters> key = point(publicKey);
    if (!key.isPresent() || signature.size() != SIGNATURE_BYTES) {
      return false;
    }
    SM2Signer verifier = new SM2Signer(PlainDSAEncoding.INSTANCE);
    verifier.init(false, new ParametersWithID(key.get(), USER_ID));
    verifier.update(message.toByteArray(), 0, message.size());
    return verifier.verifySignature(signature.toByteArray());
  }

  static ByteString encrypt(ByteString publicKey, ByteString message, SecureRandom random) {
    ECPublicKeyParameters key =
        point(publicKey)
            .orElseThrow(() -> Failure.BAD_KEY.because("A reader's key is not on the SM2 curve."));
    SM2Engine engine = new SM2Engine(SM2Engine.Mode.C1C3C2);
    engine.init(true, new ParametersWithRandom(key, random));
    try {
      return Sm.wrap(engine.processBlock(message.toByteArray(), 0, message.size()));
    } catch (InvalidCipherTextException e) {
      throw new AssertionError("Encryption checks no hash.", e);
    }
  }

  /** Empty if the ciphertext is not a good one for this key. */
  static Optional<ByteString> decrypt(ByteString privateKey, ByteString ciphertext) {
    if (ciphertext.size() <= CIPHERTEXT_OVERHEAD
        || !isPoint(ciphertext.substring(0, POINT_BYTES))) {
      return Optional.empty();
    }
    SM2Engine engine = new SM2Engine(SM2Engine.Mode.C1C3C2);
    engine.init(false, scalar(privateKey));
    try {
      byte[] input = ciphertext.toByteArray();
      return Optional.of(Sm.wrap(engine.processBlock(input, 0, input.length)));
    } catch (InvalidCipherTextException e) {
      return Optional.empty();
    }
  }

  private static ECPrivateKeyParameters scalar(ByteString privateKey) {
    return new ECPrivateKeyParameters(new BigInteger(1, privateKey.toByteArray()), CURVE);
  }

  private static Optional<ECPublicKeyParameters> point(ByteString bytes) {
    // Bouncy Castle would also take the hybrid forms, 06 and 07.
    if (bytes.size() != POINT_BYTES || bytes.byteAt(0) != UNCOMPRESSED) {
      return Optional.empty();
    }
    try {
      ECPoint point = CURVE.getCurve().decodePoint(bytes.toByteArray());
      return Optional.of(new ECPublicKeyParameters(point, CURVE));
    } catch (IllegalArgumentException e) {
      return Optional.empty();
    }
  }
}
