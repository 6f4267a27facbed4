package io.smgate.sdk;

import io.smgate.v1.Ack;
import io.smgate.v1.Address;
import io.smgate.v1.Delivery;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * What to do with each kind of mail. Handlers run on the receiving thread, in the mailbox's order.
 *
 * <p>An item is acknowledged once its handler has returned. If it has no handler, it stays in the
 * mailbox and blocks nothing behind it. If its handler throws, it stays, and the receiving call
 * throws that same exception. Immutable.
 */
public final class Handlers {
  private final Consumer<Message> onMessage;
  private final Consumer<Receipt> onReceipt;
  private final Consumer<Notice> onNotice;
  private final Consumer<Unreadable> onUnreadable;

  private Handlers(Builder builder) {
    onMessage = builder.onMessage;
    onReceipt = builder.onReceipt;
    onNotice = builder.onNotice;
    onUnreadable = builder.onUnreadable;
  }

  /** Starts with no handlers. */
  public static Builder builder() {
    return new Builder();
  }

  Optional<Ack> deliver(Delivery delivery, Message message) {
    return run(onMessage, message, message.ack(delivery));
  }

  /** Handles any delivery but an envelope, taking it at its word. */
  Optional<Ack> report(Delivery delivery) {
    Ack ack = Ack.newBuilder().setPosition(delivery.getPosition()).build();
    Address mailbox = delivery.getMailbox();
    switch (delivery.getContentCase()) {
      case OPENED:
        return deliver(delivery, new Message(mailbox, delivery.getRole(), delivery.getOpened()));
      case RECEIPT:
        return run(onReceipt, new Receipt(mailbox, delivery.getReceipt()), ack);
      case NOTICE:
        return run(onNotice, new Notice(mailbox, delivery.getNotice()), ack);
      case ERROR:
        return refuse(delivery, SmgateException.from(delivery.getError()), false);
      default:
        String text = "The delivery is of an unknown kind. A newer SDK may read it.";
        return refuse(delivery, Failure.UNSUPPORTED_VERSION.because(text), false);
    }
  }

  Optional<Ack> refuse(Delivery delivery, SmgateException error, boolean kept) {
    Ack ack =
        Ack.newBuilder()
            .setPosition(delivery.getPosition())
            .setCannotOpen(delivery.hasEnvelope() || delivery.hasError())
            .build();
    Unreadable item = new Unreadable(delivery.getMailbox(), error, kept && delivery.hasPosition());
    return run(onUnreadable, item, ack).filter(unused -> !kept);
  }

  private static <T> Optional<Ack> run(Consumer<T> handler, T item, Ack ack) {
    if (handler == null) {
      return Optional.empty();
    }
    handler.accept(item);
    return Optional.of(ack);
  }

  /** Collects handlers. */
  public static final class Builder {
    private Consumer<Message> onMessage;
    private Consumer<Receipt> onReceipt;
    private Consumer<Notice> onNotice;
    private Consumer<Unreadable> onUnreadable;

    private Builder() {}

    /** Takes each message that has passed every check. A receipt follows, if one is wanted. */
    public Builder onMessage(Consumer<Message> handler) {
      onMessage = Objects.requireNonNull(handler);
      return this;
    }

    /** Takes each receipt for a message that was sent. The same one may come twice. */
    public Builder onReceipt(Consumer<Receipt> handler) {
      onReceipt = Objects.requireNonNull(handler);
      return this;
    }

    /** Takes word that a device will never read a message that was sent. */
    public Builder onNotice(Consumer<Notice> handler) {
      onNotice = Objects.requireNonNull(handler);
      return this;
    }

    /** Takes each item that was refused. */
    public Builder onUnreadable(Consumer<Unreadable> handler) {
      onUnreadable = Objects.requireNonNull(handler);
      return this;
    }

    /** Returns the handlers as they now stand. */
    public Handlers build() {
      return new Handlers(this);
    }
  }
}
