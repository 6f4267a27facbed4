package io.smgate.sdk;

import io.smgate.v1.Address;

/** Proof that a device has opened and handled a message. Immutable. */
public final class Receipt {
  private final Address mailbox;
  private final io.smgate.v1.Receipt receipt;

  Receipt(Address mailbox, io.smgate.v1.Receipt receipt) {
    this.mailbox = mailbox;
    this.receipt = receipt;
  }

  /** Returns the message's id. */
  public MessageId messageId() {
    return new MessageId(receipt.getMessageId());
  }

  /** Returns the device that opened the message. */
  public Address from() {
    return receipt.getRecipient();
  }

  /** Returns the device that sent the message. */
  public Address mailbox() {
    return mailbox;
  }
}
