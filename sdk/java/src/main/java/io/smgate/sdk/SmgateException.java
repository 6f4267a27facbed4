package io.smgate.sdk;

import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.smgate.v1.User;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;

/**
 * Why a call failed. Programs should go by {@link #reason()}: docs/api.md lists the gateway's
 * reasons, and the SDK's README its own.
 */
public final class SmgateException extends RuntimeException {
  private static final long serialVersionUID = 1;
  private static final Metadata.Key<String> REASON =
      Metadata.Key.of("smgate-reason", Metadata.ASCII_STRING_MARSHALLER);
  private static final Metadata.Key<String> RETRY_AFTER =
      Metadata.Key.of("smgate-retry-after-ms", Metadata.ASCII_STRING_MARSHALLER);

  private final io.smgate.v1.Error error;
  private final User[] changedPeers;

  SmgateException(io.smgate.v1.Error error, Throwable cause, User... changedPeers) {
    super(error.getMessage() + " [" + error.getReason() + "]", cause);
    this.error = error;
    this.changedPeers = changedPeers;
  }

  /** Describes the failure of one item of a batch. */
  public static SmgateException from(io.smgate.v1.Error error) {
    return new SmgateException(error, null);
  }

  /** Reads the reason out of the failure of a call that was made with a generated stub. */
  public static SmgateException from(StatusRuntimeException failure) {
    Status status = failure.getStatus();
    Metadata trailers = failure.getTrailers() == null ? new Metadata() : failure.getTrailers();
    String reason = trailers.get(REASON);
    if (reason == null) {
      return withoutReason(failure);
    }
    String delay = trailers.get(RETRY_AFTER);
    return new SmgateException(
        io.smgate.v1.Error.newBuilder()
            .setCode(status.getCode().value())
            .setReason(reason)
            .setMessage(Objects.toString(status.getDescription(), "The gateway refused the call."))
            .setRetryAfterMs(
                delay != null && delay.matches("\\d{1,9}") ? Integer.parseInt(delay) : 0)
            .build(),
        failure);
  }

  /** Returns the stable name of the cause, such as {@code UNKNOWN_USER}. */
  public String reason() {
    return error.getReason();
  }

  /** Tells whether this is the reason. */
  public boolean is(String reason) {
    return reason().equals(reason);
  }

  /** Returns the gRPC status code that goes with the reason. */
  public Status.Code code() {
    return Status.fromCodeValue(error.getCode()).getCode();
  }

  /** Returns how long to wait before trying again, or zero if the gateway named no delay. */
  public Duration retryAfter() {
    return Duration.ofMillis(Integer.toUnsignedLong(error.getRetryAfterMs()));
  }

  /**
   * Returns, after {@code PEER_CHANGED}, the users that differ from their pins, as the directory
   * now has them. Give each to {@link Device#describeChanges}, and then to {@link Device#pin}.
   */
  public List<User> changedPeers() {
    return Collections.unmodifiableList(Arrays.asList(changedPeers));
  }

  io.smgate.v1.Error toError() {
    return error;
  }

  /** A status with no reason is gRPC's own, or a proxy's. */
  private static SmgateException withoutReason(StatusRuntimeException failure) {
    String detail = failure.getMessage();
    if (failure.getCause() != null) {
      detail += ": " + failure.getCause().getMessage();
    }
    switch (failure.getStatus().getCode()) {
      case CANCELLED:
      case DEADLINE_EXCEEDED:
      case INTERNAL:
      case UNAVAILABLE:
      case UNKNOWN:
        return Failure.UNREACHABLE.because(
            "No gateway answered (" + detail + "). Check that it is running.", failure);
      case RESOURCE_EXHAUSTED:
        return Failure.TOO_LARGE.because("Send less at once (" + detail + ").", failure);
      default:
        return Failure.BAD_ANSWER.because(
            "The server gave no reason (" + detail + "). Check its address and version.", failure);
    }
  }
}
