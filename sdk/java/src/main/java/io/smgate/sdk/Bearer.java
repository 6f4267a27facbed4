package io.smgate.sdk;

import io.grpc.Attributes;
import io.grpc.CallCredentials;
import io.grpc.Metadata;
import io.grpc.Status;
import java.util.concurrent.Executor;
import java.util.function.Predicate;

/** Adds a token to calls, once each has a connection whose certificate can be checked. */
final class Bearer extends CallCredentials {
  private static final Metadata.Key<String> AUTHORIZATION =
      Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);

  private final String token;
  private final Predicate<Attributes> trusted;

  Bearer(String token, Predicate<Attributes> trusted) {
    this.token = token;
    this.trusted = trusted;
  }

  /** Whether the text can travel in a header. */
  static boolean isToken(String text) {
    return !text.isEmpty() && text.chars().allMatch(c -> c > ' ' && c <= '~');
  }

  @Override
  public void applyRequestMetadata(RequestInfo call, Executor executor, MetadataApplier applier) {
    if (!trusted.test(call.getTransportAttrs())) {
      applier.fail(Status.UNAVAILABLE.withDescription("its certificate changed after the login"));
      return;
    }
    Metadata headers = new Metadata();
    headers.put(AUTHORIZATION, "Bearer " + token);
    applier.apply(headers);
  }
}
