package io.smgate.sdk;

import io.grpc.MethodDescriptor;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Follows a call that streams responses, and makes it again after any outage. */
final class Watch<Q, R> {
  private final Link link;
  private final MethodDescriptor<Q, R> method;
  private final Supplier<Q> request;
  private final Predicate<R> isCaughtUp;

  Watch(Link link, MethodDescriptor<Q, R> method, Supplier<Q> request, Predicate<R> isCaughtUp) {
    this.link = link;
    this.method = method;
    this.request = request;
    this.isCaughtUp = isCaughtUp;
  }

  void run(Consumer<R> handler, Until until) {
    Backoff backoff = new Backoff(link);
    boolean going = true;
    while (going) {
      // What the handler throws is no failure of the stream, whatever its type.
      boolean inHandler = false;
      try (Duplex<Q, R> stream = new Duplex<>(link.channel(), method)) {
        stream.sendLast(request.get());
        while (going && !until.isMet()) {
          Optional<R> response = stream.poll(until.pollInterval());
          if (response.isPresent()) {
            backoff.noteProgress(until);
            inHandler = true;
            handler.accept(response.get());
            inHandler = false;
            going = !until.endsWhenCaughtUp() || !isCaughtUp.test(response.get());
          }
        }
        return;
      } catch (SmgateException e) {
        if (inHandler) {
          throw e;
        }
        going = until.outlasts(e, link, backoff);
      }
    }
  }
}
