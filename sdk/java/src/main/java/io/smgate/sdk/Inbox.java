package io.smgate.sdk;

import com.google.protobuf.ByteString;
import io.smgate.v1.Ack;
import io.smgate.v1.Delivery;
import io.smgate.v1.Role;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Checks and opens a device's deliveries, drops repeats, and decides what is acknowledged. While it
 * is open it is the device's only receiver. For one thread.
 */
final class Inbox implements Feed.Reader, AutoCloseable {
  private static final long ARCHIVE_MEMORY_MS = Duration.ofDays(1).toMillis();
  /** No later attempt could read mail that is refused for one of these. */
  private static final List<String> FOR_GOOD =
      Arrays.asList(
          "BAD_CHECK",
          "BAD_DIGEST",
          "BAD_NAME",
          "BAD_SIGNATURE",
          "CANNOT_OPEN",
          "MALFORMED_ENVELOPE",
          "TOO_LARGE",
          "UNKNOWN_USER",
          "WRONG_ADDRESSEE");
  /** A newer SDK, a new pin or a better clock may yet read mail that is refused for these. */
  private static final List<String> FOR_NOW =
      Arrays.asList("EXPIRED", "OFFLINE", "PEER_CHANGED", "UNSUPPORTED_VERSION");

  private final Folder folder;
  private final Peers peers;
  private final boolean archive;
  private final Handlers handlers;
  private final SeenMail seen;
  /** As {@code seen}, for transient messages. It outlives this object. */
  private final Map<ByteString, Long> seenTransients;

  Inbox(
      Folder folder,
      Peers peers,
      boolean archive,
      Handlers handlers,
      Map<ByteString, Long> seenTransients) {
    this.folder = folder;
    this.peers = peers;
    this.archive = archive;
    this.handlers = handlers;
    this.seenTransients = seenTransients;
    this.seen = SeenMail.acquire(folder);
  }

  @Override
  public Supplier<Optional<Ack>> prepare(Delivery given) {
    // Read anew each time: another process may have rotated the keys.
    Identity identity = folder.identity();
    Delivery delivery = given.toBuilder().setMailbox(identity.address()).build();
    if (delivery.hasEnvelope()) {
      return prepareEnvelope(identity, delivery);
    }
    if (delivery.hasReceipt() && !isGenuine(identity, delivery.getReceipt())) {
      SmgateException error = Failure.BAD_RECEIPT.because("The receipt is false. Ignore it.");
      return () -> handlers.refuse(delivery, error, false);
    }
    if (delivery.hasOpened()) {
      SmgateException error =
          Failure.BAD_ANSWER.because("The gateway sent plaintext, which no one has signed.");
      return () -> handlers.refuse(delivery, error, false);
    }
    return () -> handlers.report(delivery);
  }

  @Override
  public void sync() {
    seen.sync();
    long now = System.currentTimeMillis();
    seenTransients.values().removeIf(until -> until <= now);
  }

  @Override
  public void close() {
    seen.close();
  }

  private Supplier<Optional<Ack>> prepareEnvelope(Identity identity, Delivery delivery) {
    try {
      Opener opener = new Opener(identity, archive, peers::signingKey);
      Message message = opener.open(delivery.getEnvelope(), delivery.getRole());
      Failure.EXPIRED.unless(
          archive && !message.isTransient() || message.expiresAt().isAfter(Instant.now()),
          "The message has expired, by this machine's clock.");
      ByteString hash = identity.keyedHash(message.sameness()).substring(0, SeenMail.HASH_BYTES);
      return () -> deliver(delivery, message, hash);
    } catch (SmgateException e) {
      // An archive that has not said that it is one must not lose its copies for it.
      boolean forArchive =
          !archive && delivery.getRole() == Role.ROLE_ARCHIVE && Failure.WRONG_ADDRESSEE.is(e);
      boolean kept = forArchive || FOR_NOW.contains(e.reason());
      if (!kept && !FOR_GOOD.contains(e.reason())) {
        throw e;
      }
      return () -> handlers.refuse(delivery, e, kept);
    }
  }

  private Optional<Ack> deliver(Delivery delivery, Message message, ByteString hash) {
    boolean repeat = message.isTransient() ? seenTransients.containsKey(hash) : seen.contains(hash);
    Optional<Ack> ack =
        repeat ? Optional.of(message.ack(delivery)) : handlers.deliver(delivery, message);
    if (ack.isPresent()) {
      long expiry = message.expiresAt().toEpochMilli();
      if (message.isTransient()) {
        seenTransients.merge(hash, expiry, Math::max);
      } else {
        long least = archive ? System.currentTimeMillis() + ARCHIVE_MEMORY_MS : 0;
        seen.add(hash, Math.max(expiry, least));
      }
    }
    return ack;
  }

  private static boolean isGenuine(Identity identity, io.smgate.v1.Receipt receipt) {
    ByteString salt = identity.salt(receipt.getMessageId(), receipt.getRecipient());
    return Sm.same(receipt.getValue(), Hashes.receipt(salt));
  }
}
