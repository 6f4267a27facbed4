package io.smgate.sdk;

import io.grpc.Attributes;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** A streaming call, read by blocking, that holds one response at a time. For one thread. */
final class Duplex<Q, R> implements AutoCloseable {
  private final ClientCall<Q, R> call;
  /** Responses, and then an empty one for the end. */
  private final BlockingQueue<Optional<R>> events = new LinkedBlockingQueue<>();

  private volatile StatusRuntimeException end;
  private volatile boolean connected;

  Duplex(Channel channel, MethodDescriptor<Q, R> method) {
    call = channel.newCall(method, CallOptions.DEFAULT);
    call.start(new Listener(), new Metadata());
    call.request(1);
  }

  void send(Q request) {
    call.sendMessage(request);
  }

  void sendLast(Q request) {
    call.sendMessage(request);
    call.halfClose();
  }

  /** Empty if nothing came in time. Throws if the stream has ended. */
  Optional<R> poll(Duration timeout) {
    Optional<R> event;
    try {
      event = events.poll(timeout.toMillis(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      throw Failure.ofInterrupt(e);
    }
    if (event == null) {
      return Optional.empty();
    }
    if (!event.isPresent()) {
      throw SmgateException.from(end);
    }
    call.request(1);
    return event;
  }

  R take(Duration timeout) {
    Optional<R> response = poll(timeout);
    if (!response.isPresent()) {
      // Cancelled with this cause, the call counts against its gateway.
      SmgateException silence = Failure.UNREACHABLE.because("The gateway did not answer in time.");
      call.cancel(null, silence);
      throw silence;
    }
    return response.get();
  }

  /** Whether the call got as far as a connection, so that a server may have read from it. */
  boolean hasConnected() {
    return connected;
  }

  /** Those of the call's own connection, once a response has come. */
  Attributes attributes() {
    return call.getAttributes();
  }

  @Override
  public void close() {
    call.cancel("The client is done.", null);
  }

  private final class Listener extends ClientCall.Listener<R> {
    @Override
    public void onReady() {
      connected = true;
    }

    @Override
    public void onMessage(R response) {
      events.add(Optional.of(response));
    }

    @Override
    public void onClose(Status status, Metadata trailers) {
      Status early = Status.UNAVAILABLE.withDescription("the stream ended early");
      end = (status.isOk() ? early : status).asRuntimeException(trailers);
      events.add(Optional.empty());
    }
  }
}
