package io.smgate.sdk;

import io.smgate.v1.Address;

/** An item of a mailbox that was refused. Immutable. */
public final class Unreadable {
  private final Address mailbox;
  private final SmgateException error;
  private final boolean kept;

  Unreadable(Address mailbox, SmgateException error, boolean kept) {
    this.mailbox = mailbox;
    this.error = error;
    this.kept = kept;
  }

  /** Returns the device that it was delivered to. */
  public Address mailbox() {
    return mailbox;
  }

  /** Returns why it was refused. */
  public SmgateException error() {
    return error;
  }

  /**
   * Tells whether it stays in the mailbox, since it may be readable later, as after {@code
   * PEER_CHANGED}. Otherwise it is dropped once the handler returns, and its sender is told.
   */
  public boolean isKept() {
    return kept;
  }
}
