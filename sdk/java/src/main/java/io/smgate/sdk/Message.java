package io.smgate.sdk;

import io.smgate.v1.Ack;
import io.smgate.v1.Address;
import io.smgate.v1.Attachment;
import io.smgate.v1.Delivery;
import io.smgate.v1.DeliveryClass;
import io.smgate.v1.Header;
import io.smgate.v1.OpenedMessage;
import io.smgate.v1.Role;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** A message that has passed every check. Immutable. */
public final class Message {
  private final Address mailbox;
  private final Role role;
  private final OpenedMessage opened;
  private final Header header;

  Message(Address mailbox, Role role, OpenedMessage opened) {
    this.mailbox = mailbox;
    this.role = role;
    this.opened = opened;
    this.header = opened.getHeader();
  }

  /** Returns the device that signed it. */
  public Address from() {
    return header.getSender();
  }

  /** Returns the user that it is for, unless it is for a group. */
  public Optional<String> user() {
    return header.hasUser() ? Optional.of(header.getUser()) : Optional.empty();
  }

  /** Returns the group that it is for, unless it is for a user. */
  public Optional<String> group() {
    return header.hasGroup() ? Optional.of(header.getGroup()) : Optional.empty();
  }

  /** Returns the device that it was delivered to. */
  public Address mailbox() {
    return mailbox;
  }

  /** Returns why that device got it: as a recipient, as the sender's other, or as an archive. */
  public Role role() {
    return role;
  }

  /** Returns its id, which is unique among those of the sending device. */
  public MessageId id() {
    return new MessageId(header.getMessageId());
  }

  /** Returns a copy of the message itself. */
  public byte[] body() {
    return opened.getPlaintext().toByteArray();
  }

  /** Returns the body, read as UTF-8. */
  public String text() {
    return opened.getPlaintext().toStringUtf8();
  }

  /** Returns a copy of its metadata, which is signed but was not encrypted. */
  public byte[] metadata() {
    return header.getMetadata().toByteArray();
  }

  /** Returns what {@link Attachments#download} needs. Each holds a key, so do not log it. */
  public List<Attachment> attachments() {
    return opened.getAttachmentsList();
  }

  /** Returns when it was sealed, by the sender's clock. */
  public Instant sentAt() {
    return Instant.ofEpochMilli(header.getSentAtMs());
  }

  /** Returns when it stops being worth delivering. */
  public Instant expiresAt() {
    return Instant.ofEpochMilli(header.getExpiresAtMs());
  }

  /** Tells whether it came without being stored. */
  public boolean isTransient() {
    return header.getDeliveryClass() == DeliveryClass.DELIVERY_CLASS_TRANSIENT;
  }

  Ack ack(Delivery delivery) {
    return Ack.newBuilder()
        .setPosition(delivery.getPosition())
        .setReceipt(opened.getReceipt())
        .build();
  }

  /** What a repeat has in common with it, even one that was sealed again. */
  Transcript sameness() {
    Transcript items =
        new Transcript("seen")
            .add(header.getSender())
            .add(header.getMessageId())
            .add(header.getUser())
            .add(header.getGroup())
            .add(header.getMetadata())
            .add(opened.getPlaintext());
    attachments().forEach(attachment -> items.add(attachment.getDigest()));
    return items;
  }
}
