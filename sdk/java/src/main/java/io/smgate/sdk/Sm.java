package io.smgate.sdk;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.Optional;
import org.bouncycastle.crypto.InvalidCipherTextException;
import org.bouncycastle.crypto.digests.SM3Digest;
import org.bouncycastle.crypto.engines.SM4Engine;
import org.bouncycastle.crypto.macs.HMac;
import org.bouncycastle.crypto.modes.GCMBlockCipher;
import org.bouncycastle.crypto.modes.GCMModeCipher;
import org.bouncycastle.crypto.params.AEADParameters;
import org.bouncycastle.crypto.params.KeyParameter;
import org.bouncycastle.util.encoders.Hex;

/** SM3, its HMAC and SM4-GCM, in the forms of docs/envelope.md. */
final class Sm {
  static final int HASH_BYTES = 32;
  static final int KEY_BYTES = 16;
  static final int NONCE_BYTES = 12;
  static final int TAG_BYTES = 16;
  static final SecureRandom RANDOM = new SecureRandom();

  private Sm() {}

  static ByteString random(SecureRandom source, int size) {
    byte[] bytes = new byte[size];
    source.nextBytes(bytes);
    return wrap(bytes);
  }

  static ByteString sm3(ByteString message) {
    SM3Digest digest = new SM3Digest();
    digest.update(message.toByteArray(), 0, message.size());
    byte[] hash = new byte[HASH_BYTES];
    digest.doFinal(hash, 0);
    return wrap(hash);
  }

  static ByteString hmac(ByteString key, ByteString message) {
    HMac mac = new HMac(new SM3Digest());
    mac.init(new KeyParameter(key.toByteArray()));
    mac.update(message.toByteArray(), 0, message.size());
    byte[] tag = new byte[HASH_BYTES];
    mac.doFinal(tag, 0);
    return wrap(tag);
  }

  static ByteString encrypt(ByteString key, byte[] nonce, ByteString associated, ByteString text) {
    try {
      return gcm(true, key, nonce, associated, text);
    } catch (InvalidCipherTextException e) {
      throw new AssertionError("Encryption checks no tag.", e);
    }
  }

  /** Empty if the tag is wrong. */
  static Optional<ByteString> decrypt(
      ByteString key, byte[] nonce, ByteString associated, ByteString ciphertext) {
    try {
      return Optional.of(gcm(false, key, nonce, associated, ciphertext));
    } catch (InvalidCipherTextException e) {
      return Optional.empty();
    }
  }

  /** Compares in constant time, which {@link ByteString#equals} does not. */
  static boolean same(ByteString a, ByteString b) {
    return MessageDigest.isEqual(a.toByteArray(), b.toByteArray());
  }

  /** Takes over an array that nothing else will write to. */
  static ByteString wrap(byte[] bytes) {
    return UnsafeByteOperations.unsafeWrap(bytes);
  }

  static String hex(ByteString bytes) {
    return Hex.toHexString(bytes.toByteArray());
  }

  private static ByteString gcm(
      boolean encrypting, ByteString key, byte[] nonce, ByteString associated, ByteString input)
      throws InvalidCipherTextException {
    GCMModeCipher cipher = GCMBlockCipher.newInstance(new SM4Engine());
    KeyParameter sm4Key = new KeyParameter(key.toByteArray());
    cipher.init(
        encrypting, new AEADParameters(sm4Key, 8 * TAG_BYTES, nonce, associated.toByteArray()));
    byte[] output = new byte[cipher.getOutputSize(input.size())];
    cipher.doFinal(output, cipher.processBytes(input.toByteArray(), 0, input.size(), output, 0));
    return wrap(output);
  }
}
