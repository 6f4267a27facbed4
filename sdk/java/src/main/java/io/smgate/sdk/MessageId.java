package io.smgate.sdk;

import com.google.protobuf.ByteString;

/**
 * Names a message among those of its sending device. Never use one for a second message: the first
 * one's receipt would pass for the second's. Immutable.
 */
public final class MessageId {
  static final int BYTES = 16;

  private final ByteString value;

  MessageId(ByteString value) {
    this.value = value;
  }

  /** Derives an id from the application's own name for a message, as every SDK does. */
  public static MessageId of(String name) {
    Failure.BAD_REQUEST.unless(Names.isUnicode(name), "A message's name must be valid Unicode.");
    return new MessageId(new Transcript("message-id").add(name).hash().substring(0, BYTES));
  }

  /** Derives the same id as the number written in decimal gives. */
  public static MessageId of(long number) {
    return of(Long.toString(number));
  }

  /** Takes an id as its 16 bytes. */
  public static MessageId fromBytes(byte[] bytes) {
    Failure.BAD_REQUEST.unless(bytes.length == BYTES, "A message id must have 16 bytes.");
    return new MessageId(ByteString.copyFrom(bytes));
  }

  /** Draws a new id. */
  public static MessageId random() {
    return new MessageId(Sm.random(Sm.RANDOM, BYTES));
  }

  /** Returns a copy of its 16 bytes. */
  public byte[] toBytes() {
    return value.toByteArray();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof MessageId && value.equals(((MessageId) other).value);
  }

  @Override
  public int hashCode() {
    return value.hashCode();
  }

  /** Returns its bytes in hex. */
  @Override
  public String toString() {
    return Sm.hex(value);
  }

  ByteString value() {
    return value;
  }
}
