import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.Security;
import java.util.Arrays;
import java.util.List;
import org.bouncycastle.asn1.ASN1Integer;
import org.bouncycastle.asn1.ASN1OctetString;
import org.bouncycastle.asn1.ASN1Sequence;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.x509.SubjectPublicKeyInfo;
import org.bouncycastle.crypto.engines.SM2Engine;
import org.bouncycastle.crypto.params.ECPrivateKeyParameters;
import org.bouncycastle.crypto.params.ECPublicKeyParameters;
import org.bouncycastle.crypto.params.ParametersWithID;
import org.bouncycastle.crypto.params.ParametersWithRandom;
import org.bouncycastle.crypto.signers.PlainDSAEncoding;
import org.bouncycastle.crypto.signers.SM2Signer;
import org.bouncycastle.crypto.signers.StandardDSAEncoding;
import org.bouncycastle.crypto.util.PrivateKeyFactory;
import org.bouncycastle.crypto.util.PrivateKeyInfoFactory;
import org.bouncycastle.crypto.util.PublicKeyFactory;
import org.bouncycastle.jce.provider.BouncyCastleProvider;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JceOpenSSLPKCS8DecryptorProviderBuilder;
import org.bouncycastle.pkcs.PKCS8EncryptedPrivateKeyInfo;
import org.bouncycastle.util.encoders.Hex;

/** Reads the files that peers.sh had smgate write in this folder, and writes its own as bc.*. */
public class BouncyCastlePeer {
  static byte[] read(String name) throws Exception {
    return Files.readAllBytes(Path.of(name));
  }

  static byte[] readHex(String name) throws Exception {
    return Hex.decode(Files.readString(Path.of(name)).strip());
  }

  static Object readPem(String name) throws Exception {
    try (var parser = new PEMParser(Files.newBufferedReader(Path.of(name)))) {
      return parser.readObject();
    }
  }

  static void require(boolean holds, String name) {
    if (!holds) throw new AssertionError("Bouncy Castle does not agree with " + name);
  }

  static ECPrivateKeyParameters readPrivateKey(String name) throws Exception {
    Object key = readPem(name);
    if (key instanceof PEMKeyPair pair) key = pair.getPrivateKeyInfo();
    if (key instanceof PKCS8EncryptedPrivateKeyInfo encrypted) {
      char[] password = Files.readString(Path.of("password")).strip().toCharArray();
      key =
          encrypted.decryptPrivateKeyInfo(
              new JceOpenSSLPKCS8DecryptorProviderBuilder().setProvider("BC").build(password));
    }
    return (ECPrivateKeyParameters) PrivateKeyFactory.createKey((PrivateKeyInfo) key);
  }

  /** SM2Engine takes neither DER nor a C1 that is not 04 || x || y. */
  static byte[] withFullC1(ECPrivateKeyParameters key, byte[] bytes, String form) {
    var curve = key.getParameters().getCurve();
    if (form.equals("uncompressed")) return bytes;
    if (form.equals("bare")) return org.bouncycastle.util.Arrays.prepend(bytes, (byte) 4);
    if (form.equals("compressed")) {
      return org.bouncycastle.util.Arrays.concatenate(
          curve.decodePoint(Arrays.copyOf(bytes, 33)).getEncoded(false),
          Arrays.copyOfRange(bytes, 33, bytes.length));
    }
    var fields = ASN1Sequence.getInstance(bytes);
    BigInteger x = ASN1Integer.getInstance(fields.getObjectAt(0)).getValue();
    BigInteger y = ASN1Integer.getInstance(fields.getObjectAt(1)).getValue();
    return org.bouncycastle.util.Arrays.concatenate(
        curve.validatePoint(x, y).getEncoded(false),
        ASN1OctetString.getInstance(fields.getObjectAt(2)).getOctets(),
        ASN1OctetString.getInstance(fields.getObjectAt(3)).getOctets());
  }

  static void checkCiphertext(ECPrivateKeyParameters key, SM2Engine engine, String name, String c1)
      throws Exception {
    byte[] ciphertext = withFullC1(key, read(name), c1);
    engine.init(false, key);
    require(
        Arrays.equals(engine.processBlock(ciphertext, 0, ciphertext.length), read("message")), name);
  }

  public static void main(String[] arguments) throws Exception {
    Security.addProvider(new BouncyCastleProvider());
    byte[] message = read("message");

    var key = readPrivateKey("pkcs8.pem");
    require(key.getD().equals(new BigInteger(1, readHex("scalar.hex"))), "scalar.hex");
    for (String name : List.of("sec1.pem", "encrypted.pem")) {
      require(key.getD().equals(readPrivateKey(name).getD()), name);
    }
    var publicKey =
        (ECPublicKeyParameters)
            PublicKeyFactory.createKey((SubjectPublicKeyInfo) readPem("spki.pem"));
    var point = key.getParameters().getG().multiply(key.getD());
    require(point.equals(publicKey.getQ()), "spki.pem");
    for (String name : List.of("raw.hex", "compressed.hex")) {
      require(point.equals(point.getCurve().decodePoint(readHex(name))), name);
    }
    Files.write(Path.of("bc.key"), PrivateKeyInfoFactory.createPrivateKeyInfo(key).getEncoded());

    checkCiphertext(key, new SM2Engine(SM2Engine.Mode.C1C3C2), "der.sm2", "der");
    for (var mode : SM2Engine.Mode.values()) {
      var engine = new SM2Engine(mode);
      for (String c1 : List.of("uncompressed", "bare", "compressed")) {
        checkCiphertext(key, engine, mode + "-" + c1 + ".sm2", c1);
      }
      engine.init(true, new ParametersWithRandom(publicKey));
      Files.write(Path.of("bc." + mode + ".sm2"), engine.processBlock(message, 0, message.length));
    }

    for (String form : List.of("der", "raw")) {
      var signer =
          new SM2Signer(
              form.equals("der") ? StandardDSAEncoding.INSTANCE : PlainDSAEncoding.INSTANCE);
      signer.init(false, publicKey);
      signer.update(message, 0, message.length);
      require(signer.verifySignature(read(form + ".sig")), form + ".sig");
      signer.init(true, new ParametersWithID(key, "alice".getBytes(UTF_8)));
      signer.update(message, 0, message.length);
      Files.write(Path.of("bc." + form + ".sig"), signer.generateSignature());
    }
  }
}
