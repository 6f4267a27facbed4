package io.smgate.sdk;

import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.function.BooleanSupplier;

/**
 * When to stop receiving or watching. Closing the device or backend also stops it, and interrupting
 * its thread fails it with {@code CANCELLED}. Immutable.
 */
public final class Until {
  private static final Duration CONDITION_INTERVAL = Duration.ofMillis(50);
  private static final BooleanSupplier NEVER = () -> false;

  private final boolean caughtUp;
  private final BooleanSupplier condition;

  private Until(boolean caughtUp, BooleanSupplier condition) {
    this.caughtUp = caughtUp;
    this.condition = condition;
  }

  /** Goes on for ever and, once connected, outlasts any outage. */
  public static Until closed() {
    return new Until(false, NEVER);
  }

  /** Stops when nothing more is waiting. An outage fails it once patience has run out. */
  public static Until caughtUp() {
    return new Until(true, NEVER);
  }

  /** Stops at this time and, once connected, outlasts any outage before it. */
  public static Until deadline(Instant deadline) {
    Objects.requireNonNull(deadline);
    return condition(() -> !Instant.now().isBefore(deadline));
  }

  /**
   * Stops when the condition holds and, once connected, outlasts any outage before that. It is
   * tested on the receiving thread, before each delivery and while waiting for one.
   */
  public static Until condition(BooleanSupplier condition) {
    return new Until(false, Objects.requireNonNull(condition));
  }

  /** Stops when either would. */
  public Until or(Until other) {
    return new Until(caughtUp || other.caughtUp, () -> isMet() || other.isMet());
  }

  boolean endsWhenCaughtUp() {
    return caughtUp;
  }

  boolean isMet() {
    return condition.getAsBoolean();
  }

  Duration pollInterval() {
    return condition == NEVER ? Duration.ofHours(1) : CONDITION_INTERVAL;
  }

  /** After a stream's failure: waits and says to open another, says to stop, or throws. */
  boolean outlasts(SmgateException failure, Link link, Backoff backoff) {
    if (link.isCurable(failure) && isMet()) {
      return false;
    }
    try {
      backoff.waitOrThrow(failure);
      return true;
    } catch (SmgateException e) {
      if (link.isClosed()) {
        return false;
      }
      throw e;
    }
  }
}
