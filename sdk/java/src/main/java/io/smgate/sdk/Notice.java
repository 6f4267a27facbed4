package io.smgate.sdk;

import io.smgate.v1.Address;
import io.smgate.v1.NoticeKind;

/** The gateway's word that one of the addressee's devices will never read a message. Immutable. */
public final class Notice {
  private final Address mailbox;
  private final io.smgate.v1.Notice notice;

  Notice(Address mailbox, io.smgate.v1.Notice notice) {
    this.mailbox = mailbox;
    this.notice = notice;
  }

  /** Returns the message's id. */
  public MessageId messageId() {
    return new MessageId(notice.getMessageId());
  }

  /** Returns the device that will not read the message. */
  public Address recipient() {
    return notice.getRecipient();
  }

  /** Returns why it will not. */
  public NoticeKind kind() {
    return notice.getKind();
  }

  /** Returns the device that sent the message. */
  public Address mailbox() {
    return mailbox;
  }
}
