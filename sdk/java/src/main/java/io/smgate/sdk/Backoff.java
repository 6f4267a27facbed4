package io.smgate.sdk;

import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;

/** Paces the attempts at one piece of work, and knows when to give it up. For one thread. */
final class Backoff {
  private static final long FIRST_MS = 50;
  private static final long LONGEST_MS = 2000;

  private final Link link;
  private boolean endless;
  private boolean failing;
  private long failingSinceNs;
  private long ceilingMs = FIRST_MS;

  Backoff(Link link) {
    this.link = link;
  }

  /** Starts afresh, since an attempt has got somewhere. */
  void noteProgress() {
    failing = false;
    ceilingMs = FIRST_MS;
  }

  /** Starts afresh for a stream, which once connected outlasts any outage unless it has an end. */
  void noteProgress(Until until) {
    noteProgress();
    endless = !until.endsWhenCaughtUp();
  }

  /** Waits before the next attempt, or throws the failure if there is to be none. */
  void waitOrThrow(SmgateException failure) {
    long now = System.nanoTime();
    if (!failing) {
      failing = true;
      failingSinceNs = now;
    }
    Duration left = link.patience().minusNanos(now - failingSinceNs);
    if (!link.isCurable(failure) || !endless && failure.retryAfter().compareTo(left) > 0) {
      throw failure;
    }
    long jitteredMs = ThreadLocalRandom.current().nextLong(ceilingMs / 2, ceilingMs);
    ceilingMs = Math.min(2 * ceilingMs, LONGEST_MS);
    link.sleep(Duration.ofMillis(Math.max(jitteredMs, failure.retryAfter().toMillis())));
  }
}
