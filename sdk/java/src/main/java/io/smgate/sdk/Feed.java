package io.smgate.sdk;

import io.smgate.v1.Ack;
import io.smgate.v1.AckFailure;
import io.smgate.v1.Delivery;
import io.smgate.v1.Limits;
import io.smgate.v1.RelayServiceGrpc;
import io.smgate.v1.SubscribeRequest;
import io.smgate.v1.SubscribeResponse;
import io.smgate.v1.Subscription;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Reads a subscription and acknowledges it, over as many streams as that takes. Used once. */
final class Feed {
  /** What a feed does with its deliveries. */
  interface Reader {
    /**
     * Does the SDK's part, after whose failure the feed may try again, and returns the
     * application's, whose failure ends the feed. That gives nothing for mail that stays.
     */
    Supplier<Optional<Ack>> prepare(Delivery delivery);

    /** Called before acknowledgements leave. */
    default void sync() {}
  }

  private static final int DEFAULT_WINDOW = 256;

  private final Link link;
  private final Backoff backoff;
  private final Subscription.Builder subscription;
  private final Reader reader;
  private final Until until;
  /** Acknowledgements that the gateway has not confirmed, oldest first. */
  private final Deque<Ack> unsettled = new ArrayDeque<>();
  /** No more mail is wanted, and only the acknowledgements remain. */
  private boolean ending;

  private boolean stopped;
  private RuntimeException handlerFailure;

  Feed(Link link, Subscription subscription, Reader reader, Until until) {
    this.link = link;
    this.backoff = new Backoff(link);
    this.subscription = subscription.toBuilder();
    this.reader = reader;
    this.until = until;
  }

  /** Returns once the acknowledgements are on the gateway's disk. Takes no mail. */
  static void acknowledge(Link link, List<Ack> acks) {
    Subscription least = Subscription.newBuilder().setWindow(1).build();
    Feed feed = new Feed(link, least, delivery -> Optional::empty, Until.caughtUp());
    feed.unsettled.addAll(acks);
    feed.ending = true;
    feed.run();
  }

  void run() {
    while (!stopped && !isDone()) {
      try {
        stream(link.limits());
      } catch (SmgateException e) {
        if (handlerFailure != null) {
          handlerFailure.addSuppressed(e);
          break;
        }
        stopped = !until.outlasts(e, link, backoff);
      }
    }
    if (handlerFailure != null) {
      throw handlerFailure;
    }
  }

  private boolean isDone() {
    return isEnding() && unsettled.isEmpty();
  }

  private boolean isEnding() {
    ending = ending || until.isMet();
    return ending;
  }

  private void stream(Limits limits) {
    int wanted = subscription.getWindow() > 0 ? subscription.getWindow() : DEFAULT_WINDOW;
    int window = Math.min(wanted, limits.getMaxWindow());
    try (Duplex<SubscribeRequest, SubscribeResponse> stream =
        new Duplex<>(link.channel(), RelayServiceGrpc.getSubscribeMethod())) {
      stream.send(SubscribeRequest.newBuilder().setStart(subscription.setWindow(window)).build());
      send(stream, new ArrayList<>(unsettled), limits);
      long settled = 0;
      int staying = 0;
      // Mail that stays would fill the window in the end, so a new stream starts after it.
      while (!isDone() && (ending || isNamed() || 2 * staying < window)) {
        Optional<SubscribeResponse> next =
            ending ? Optional.of(stream.take(link.timeout(0))) : stream.poll(until.pollInterval());
        if (next.isPresent()) {
          SubscribeResponse response = next.get();
          for (; settled < response.getAcksSettled() && !unsettled.isEmpty(); settled++) {
            unsettled.remove();
          }
          checkAcks(response.getAckFailuresList());
          List<Ack> acks = new ArrayList<>();
          staying += read(response.getDeliveriesList(), acks);
          send(stream, acks, limits);
          ending |= response.getCaughtUp() && until.endsWhenCaughtUp();
          backoff.noteProgress(until);
        }
      }
    }
  }

  /** Adds to {@code acks}, and returns how many of the deliveries stay in their mailboxes. */
  private int read(List<Delivery> deliveries, List<Ack> acks) {
    int staying = 0;
    try {
      for (Iterator<Delivery> each = deliveries.iterator(); each.hasNext() && !isEnding(); ) {
        Delivery delivery = each.next();
        Optional<Ack> ack = handle(reader.prepare(delivery));
        if (delivery.hasPosition()) {
          ack.ifPresent(acks::add);
          staying += ack.isPresent() ? 0 : 1;
          if (!isNamed()) {
            subscription.setAfter(delivery.getPosition());
          }
        }
      }
    } finally {
      reader.sync();
      unsettled.addAll(acks);
    }
    return staying;
  }

  private Optional<Ack> handle(Supplier<Optional<Ack>> handling) {
    try {
      return handling.get();
    } catch (RuntimeException e) {
      handlerFailure = e;
      ending = true;
      return Optional.empty();
    }
  }

  private boolean isNamed() {
    return !subscription.getFeed().isEmpty();
  }

  private static void send(Duplex<SubscribeRequest, ?> stream, List<Ack> acks, Limits limits) {
    for (List<Ack> batch : Batches.of(acks, limits.getMaxBatchItems())) {
      stream.send(SubscribeRequest.newBuilder().addAllAcks(batch).build());
    }
  }

  private static void checkAcks(List<AckFailure> failures) {
    for (AckFailure failure : failures) {
      // After a restore, the mail comes again under a new position.
      if (!failure.getError().getReason().equals("WRONG_EPOCH")) {
        throw SmgateException.from(failure.getError());
      }
    }
  }
}
