package io.smgate.sdk;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import io.smgate.v1.Address;
import io.smgate.v1.Contact;
import io.smgate.v1.Invitation;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** Who a device is, where its gateway is, and all its secrets. Immutable. */
final class Identity {
  private static final int RECEIPT_KEY_BYTES = 32;
  private static final int ITEMS_BEFORE_KEYS = 3;

  /** Its code is kept until the gateway has answered the enrolment. */
  private final Invitation invitation;

  private final ByteString receiptKey;
  /** Version 1 first. One more than {@code version} while a rotation awaits its answer. */
  private final List<Keys> keys;

  private final int version;

  Identity(Invitation invitation, ByteString receiptKey, List<Keys> keys, int version) {
    this.invitation = invitation;
    this.receiptKey = receiptKey;
    this.keys = keys;
    this.version = version;
  }

  static Identity generate(Invitation invitation) {
    ByteString receiptKey = Sm.random(Sm.RANDOM, RECEIPT_KEY_BYTES);
    return new Identity(invitation, receiptKey, Collections.singletonList(Keys.generate()), 1);
  }

  static Identity fromItems(List<ByteString> items) throws InvalidProtocolBufferException {
    List<Keys> keys = new ArrayList<>();
    for (int i = ITEMS_BEFORE_KEYS; i < items.size(); i += Keys.ITEMS) {
      keys.add(Keys.fromItems(items.subList(i, i + Keys.ITEMS)));
    }
    int version = items.get(2).asReadOnlyByteBuffer().getInt();
    return new Identity(Invitation.parseFrom(items.get(0)), items.get(1), keys, version);
  }

  List<ByteString> toItems() {
    List<ByteString> items = new ArrayList<>();
    Collections.addAll(items, invitation.toByteString(), receiptKey, Transcript.u32(version));
    keys.forEach(each -> items.addAll(each.toItems()));
    return items;
  }

  String tenant() {
    return invitation.getTenant();
  }

  Address address() {
    return invitation.getDevice();
  }

  Contact contact() {
    return invitation.getContact();
  }

  ByteString invitationCode() {
    return invitation.getCode();
  }

  boolean isEnrolling() {
    return !invitationCode().isEmpty();
  }

  /** The newest version that the gateway is known to have. */
  int version() {
    return version;
  }

  Keys keys() {
    return keys.get(version - 1);
  }

  Optional<Keys> keys(int wanted) {
    return wanted >= 1 && wanted <= keys.size()
        ? Optional.of(keys.get(wanted - 1))
        : Optional.empty();
  }

  /** The keys of a rotation that the gateway may or may not have taken. */
  Optional<Keys> nextKeys() {
    return keys(version + 1);
  }

  String fingerprint() {
    List<ByteString> history = new ArrayList<>();
    for (Keys each : keys.subList(0, version)) {
      Collections.addAll(history, each.signingKey(), each.encryptionKey());
    }
    return Keys.fingerprint(history);
  }

  ByteString salt(ByteString messageId, Address reader) {
    return Hashes.salt(receiptKey, address(), messageId, reader);
  }

  /** A hash that cannot be tested against guesses without this device's secrets. */
  ByteString keyedHash(Transcript input) {
    return Sm.hmac(receiptKey, input.bytes());
  }

  /** Takes a fresh invitation for the same device, unless the first one has done its work. */
  Identity invited(Invitation fresh) {
    return isEnrolling() ? new Identity(fresh, receiptKey, keys, version) : this;
  }

  Identity enrolled() {
    return new Identity(invitation.toBuilder().clearCode().build(), receiptKey, keys, version);
  }

  /** Endorses the keys as the next version, unless a rotation is under way already. */
  Identity rotating(Keys next, SecureRandom random) {
    if (nextKeys().isPresent()) {
      return this;
    }
    ByteString statement =
        Hashes.rotation(tenant(), address(), version + 1, next.signingKey(), next.encryptionKey());
    List<Keys> all = new ArrayList<>(keys);
    all.add(next.endorsed(keys().sign(statement, random)));
    return new Identity(invitation, receiptKey, all, version);
  }

  /** Makes the next keys current, now that the gateway has them. Idempotent. */
  Identity rotated(int accepted) {
    Failure.WRONG_KEY_VERSION.unless(
        keys(accepted).isPresent(), "This device has prepared no keys of that version.");
    if (accepted <= version) {
      return this;
    }
    List<Keys> all = new ArrayList<>(keys);
    all.set(version - 1, keys().retired());
    return new Identity(invitation, receiptKey, all, accepted);
  }
}
