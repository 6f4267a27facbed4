package io.smgate.sdk;

import com.google.protobuf.ByteString;
import io.smgate.v1.Address;
import java.nio.ByteBuffer;

/** Builds {@code F(label, ...)} of docs/envelope.md: each item with its length before it. */
final class Transcript {
  private ByteString bytes = ByteString.EMPTY;

  Transcript(String label) {
    add("smgate/v1/" + label);
  }

  static ByteString u32(int number) {
    return Sm.wrap(ByteBuffer.allocate(Integer.BYTES).putInt(number).array());
  }

  Transcript add(ByteString item) {
    bytes = bytes.concat(u32(item.size())).concat(item);
    return this;
  }

  Transcript add(String text) {
    return add(ByteString.copyFromUtf8(text));
  }

  /** Two items: the user and the device. */
  Transcript add(Address address) {
    return add(address.getUser()).add(address.getDevice());
  }

  Transcript addU32(int number) {
    return add(u32(number));
  }

  Transcript addU64(long number) {
    return add(Sm.wrap(ByteBuffer.allocate(Long.BYTES).putLong(number).array()));
  }

  ByteString bytes() {
    return bytes;
  }

  ByteString hash() {
    return Sm.sm3(bytes);
  }
}
