package io.smgate.sdk;

import com.google.protobuf.ByteString;
import io.smgate.v1.Address;
import io.smgate.v1.Attachment;
import io.smgate.v1.Content;
import io.smgate.v1.DeliveryClass;
import io.smgate.v1.Draft;
import io.smgate.v1.Header;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;

/** A message to send. Immutable. */
public final class Outgoing {
  private static final Duration DURABLE_LIFETIME = Duration.ofDays(30);
  private static final Duration TRANSIENT_LIFETIME = Duration.ofMinutes(1);
  /** Past the year 10000 from any send time, and far from overflowing. */
  private static final Duration LONGEST_LIFETIME = Duration.ofDays(366 * 10_000);

  /** All that the message has in common with a draft. */
  private final Draft draft;

  private final MessageId id;
  private final Duration lifetime;
  private final String directDevice;

  private Outgoing(Builder builder) {
    draft = builder.draft.build();
    id = builder.id;
    lifetime = builder.lifetime;
    directDevice = builder.directDevice;
  }

  /** Starts a message to all of a user's devices. The sender's other devices get a copy. */
  public static Builder toUser(String user) {
    return new Builder(Draft.newBuilder().setUser(user));
  }

  /** Starts a message to all the devices of a group that the sender is in. */
  public static Builder toGroup(String group) {
    return new Builder(Draft.newBuilder().setGroup(group));
  }

  boolean isToGroup() {
    return draft.hasGroup();
  }

  String addressee() {
    return isToGroup() ? draft.getGroup() : draft.getUser();
  }

  boolean isTransient() {
    return draft.getDeliveryClass() == DeliveryClass.DELIVERY_CLASS_TRANSIENT;
  }

  Optional<MessageId> id() {
    return Optional.ofNullable(id);
  }

  Optional<String> directDevice() {
    return Optional.ofNullable(directDevice);
  }

  /** The fields of the header that the application decides. */
  Header.Builder header(MessageId chosen, long nowMs) {
    Header.Builder header =
        Header.newBuilder()
            .setMessageId(chosen.value())
            .setSentAtMs(nowMs)
            .setExpiresAtMs(expiry(nowMs))
            .setDeliveryClass(draft.getDeliveryClass())
            .setReceiptWanted(draft.getReceiptWanted())
            .setMetadata(draft.getMetadata());
    draft.getAttachmentsList().forEach(attachment -> header.addAttachmentIds(attachment.getId()));
    return isToGroup() ? header.setGroup(addressee()) : header.setUser(addressee());
  }

  /** What is encrypted. */
  ByteString content() {
    if (draft.getAttachmentsCount() == 0) {
      return draft.getPlaintext();
    }
    return Content.newBuilder()
        .setMessage(draft.getPlaintext())
        .addAllAttachments(draft.getAttachmentsList())
        .build()
        .toByteString();
  }

  Draft toDraft(Address sender, MessageId chosen, long nowMs) {
    Names.check(sender, "The sender's");
    Names.check(addressee(), "The addressee");
    Failure.BAD_REQUEST.unless(
        directDevice == null, "Only a device that holds its keys can send a direct message.");
    return draft.toBuilder()
        .setSender(sender)
        .setMessageId(chosen.value())
        .setExpiresAtMs(lifetime == null && !isTransient() ? 0 : expiry(nowMs))
        .build();
  }

  private long expiry(long nowMs) {
    Duration usual = isTransient() ? TRANSIENT_LIFETIME : DURABLE_LIFETIME;
    return nowMs + (lifetime == null ? usual : lifetime).toMillis();
  }

  /** Describes a message. By default it is empty and durable, and wants no receipt. */
  public static final class Builder {
    private final Draft.Builder draft;
    private MessageId id;
    private Duration lifetime;
    private String directDevice;

    private Builder(Draft.Builder draft) {
      this.draft = draft.setDeliveryClass(DeliveryClass.DELIVERY_CLASS_DURABLE);
    }

    /** Sets the message itself to a copy of these bytes. */
    public Builder body(byte[] body) {
      draft.setPlaintext(ByteString.copyFrom(body));
      return this;
    }

    /** Sets the message itself to this text, in UTF-8. */
    public Builder text(String text) {
      draft.setPlaintext(ByteString.copyFromUtf8(text));
      return this;
    }

    /**
     * Sets the id, so that the message can safely be sent again after {@code OUTCOME_UNKNOWN}. By
     * default each sending draws a new one.
     */
    public Builder id(MessageId id) {
      this.id = Objects.requireNonNull(id);
      return this;
    }

    /** Asks each of the addressee's devices to answer once it has handled the message. */
    public Builder wantReceipt() {
      draft.setReceiptWanted(true);
      return this;
    }

    /** Sets up to 1,024 bytes that are signed, but that the gateway can read. */
    public Builder metadata(byte[] metadata) {
      draft.setMetadata(ByteString.copyFrom(metadata));
      return this;
    }

    /** Sets how long it is worth delivering: by default 30 days, or a minute if transient. */
    public Builder lifetime(Duration lifetime) {
      Failure.BAD_REQUEST.unless(
          !lifetime.isNegative()
              && lifetime.compareTo(LONGEST_LIFETIME) <= 0
              && lifetime.toMillis() > 0,
          "A lifetime must be at least a millisecond, and end before the year 10000.");
      this.lifetime = lifetime;
      return this;
    }

    /**
     * Makes it transient, as for typing and presence: never stored, and given only to devices that
     * are receiving. It can then have no receipt and no attachment.
     */
    public Builder asTransient() {
      draft.setDeliveryClass(DeliveryClass.DELIVERY_CLASS_TRANSIENT);
      return this;
    }

    /** Encrypts it with SM2 alone, to this one device of the addressed user. */
    public Builder directTo(String device) {
      directDevice = Objects.requireNonNull(device);
      return this;
    }

    /** Adds a file that {@link Attachments#upload(java.nio.file.Path)} has stored. Up to 64. */
    public Builder attach(Attachment attachment) {
      Chunks.requireWellFormed(attachment);
      draft.addAttachments(attachment);
      return this;
    }

    /** Returns the message as it now stands. */
    public Outgoing build() {
      return new Outgoing(this);
    }
  }
}
