package io.smgate.sdk;

import io.smgate.v1.Acceptance;
import io.smgate.v1.SubmitResult;
import java.util.Optional;

/** What became of one message of a batch. Immutable. */
public final class Outcome {
  private final MessageId id;
  private final Acceptance acceptance;
  private final SmgateException error;

  Outcome(MessageId id, SubmitResult result) {
    this.id = id;
    this.acceptance = result.getAccepted();
    this.error = result.hasError() ? SmgateException.from(result.getError()) : null;
  }

  Outcome(MessageId id, SmgateException error) {
    this.id = id;
    this.acceptance = null;
    this.error = error;
  }

  /** Returns the id that the message had, whether or not it was accepted. */
  public MessageId id() {
    return id;
  }

  /** Returns why it failed, or nothing if it was accepted. */
  public Optional<SmgateException> error() {
    return Optional.ofNullable(error);
  }

  /** Returns the gateway's acceptance, or throws the {@link #error()}. */
  public Sent orThrow() {
    if (error != null) {
      throw error;
    }
    return new Sent(id, acceptance);
  }
}
