package io.smgate.sdk;

import io.smgate.v1.Acceptance;
import io.smgate.v1.Address;
import java.time.Instant;
import java.util.List;

/** The gateway's promise to deliver a message. Immutable. */
public final class Sent {
  private final MessageId id;
  private final Acceptance acceptance;

  Sent(MessageId id, Acceptance acceptance) {
    this.id = id;
    this.acceptance = acceptance;
  }

  /** Returns the id that receipts and notices will name. */
  public MessageId id() {
    return id;
  }

  /** Returns when the gateway first accepted it. */
  public Instant acceptedAt() {
    return Instant.ofEpochMilli(acceptance.getAcceptedAtMs());
  }

  /** Tells whether an earlier attempt had been accepted. Nothing was stored twice. */
  public boolean isDuplicate() {
    return acceptance.getDuplicate();
  }

  /** Returns the devices that will not get it, because their mailboxes were full. */
  public List<Address> skipped() {
    return acceptance.getSkippedList();
  }
}
