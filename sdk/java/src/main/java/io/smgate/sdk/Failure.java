package io.smgate.sdk;

import io.grpc.Status;
import io.smgate.v1.User;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;

/** The reasons that the SDK gives by itself, each with its status code. */
enum Failure {
  ALREADY_RECEIVING(Status.Code.FAILED_PRECONDITION),
  BAD_ANSWER(Status.Code.INTERNAL),
  BAD_CHECK(Status.Code.INVALID_ARGUMENT),
  BAD_CHUNK(Status.Code.INVALID_ARGUMENT),
  BAD_CREDENTIAL(Status.Code.INVALID_ARGUMENT),
  BAD_DEVICE_FOLDER(Status.Code.FAILED_PRECONDITION),
  BAD_DIGEST(Status.Code.INVALID_ARGUMENT),
  BAD_INVITATION(Status.Code.INVALID_ARGUMENT),
  BAD_KEY(Status.Code.INVALID_ARGUMENT),
  BAD_NAME(Status.Code.INVALID_ARGUMENT),
  BAD_RECEIPT(Status.Code.INVALID_ARGUMENT),
  BAD_REQUEST(Status.Code.INVALID_ARGUMENT),
  BAD_SIGNATURE(Status.Code.INVALID_ARGUMENT),
  CANCELLED(Status.Code.CANCELLED),
  CANNOT_OPEN(Status.Code.INVALID_ARGUMENT),
  EXPIRED(Status.Code.OUT_OF_RANGE),
  FILE_CHANGED(Status.Code.FAILED_PRECONDITION),
  FILE_ERROR(Status.Code.INTERNAL),
  GATEWAY_NOT_TRUSTED(Status.Code.UNAUTHENTICATED),
  MALFORMED_ENVELOPE(Status.Code.INVALID_ARGUMENT),
  NO_DEVICES(Status.Code.FAILED_PRECONDITION),
  OFFLINE(Status.Code.FAILED_PRECONDITION),
  OUTCOME_UNKNOWN(Status.Code.UNAVAILABLE),
  PEER_CHANGED(Status.Code.FAILED_PRECONDITION),
  TOO_LARGE(Status.Code.INVALID_ARGUMENT),
  UNKNOWN_DEVICE(Status.Code.NOT_FOUND),
  UNKNOWN_USER(Status.Code.NOT_FOUND),
  UNREACHABLE(Status.Code.UNAVAILABLE),
  UNSUPPORTED_VERSION(Status.Code.UNIMPLEMENTED),
  WRONG_ADDRESSEE(Status.Code.INVALID_ARGUMENT),
  WRONG_KEY_VERSION(Status.Code.FAILED_PRECONDITION);

  private final Status.Code code;

  Failure(Status.Code code) {
    this.code = code;
  }

  static SmgateException ofFile(Path path, IOException cause) {
    // An interrupt closes the file that its thread is using.
    if (Thread.currentThread().isInterrupted()) {
      return CANCELLED.because("The thread was interrupted.", cause);
    }
    return FILE_ERROR.because("Cannot use " + path + ": " + cause, cause);
  }

  /** Sets the thread's flag again, for its caller to see. */
  static SmgateException ofInterrupt(InterruptedException cause) {
    Thread.currentThread().interrupt();
    return CANCELLED.because("The thread was interrupted.", cause);
  }

  static SmgateException ofPeers(String message, Collection<User> changed) {
    return new SmgateException(PEER_CHANGED.error(message), null, changed.toArray(new User[0]));
  }

  SmgateException because(String message) {
    return because(message, null);
  }

  SmgateException because(String message, Throwable cause) {
    return new SmgateException(error(message), cause);
  }

  void unless(boolean condition, String message) {
    if (!condition) {
      throw because(message);
    }
  }

  boolean is(SmgateException failure) {
    return failure.is(name());
  }

  private io.smgate.v1.Error error(String message) {
    return io.smgate.v1.Error.newBuilder()
        .setCode(code.value())
        .setReason(name())
        .setMessage(message)
        .build();
  }
}
