package io.smgate.sdk;

import com.google.protobuf.ByteString;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ChannelCredentials;
import io.grpc.ClientCall;
import io.grpc.ForwardingClientCall;
import io.grpc.ForwardingClientCallListener;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.TlsChannelCredentials;
import io.grpc.stub.ClientCalls;
import io.smgate.v1.Contact;
import io.smgate.v1.GetLimitsRequest;
import io.smgate.v1.Limits;
import io.smgate.v1.RelayServiceGrpc;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;

/**
 * The way to a deployment: a channel to each of its gateways, of which one is in use, and the token
 * to call it with. Thread-safe.
 */
final class Link implements AutoCloseable {
  /** Gets a token for calls over a channel, by calling over it if need be. */
  interface Authenticator {
    Bearer authenticate(Channel channel);
  }

  /** The longest body that a gateway can be set to take, and room for the rest of a response. */
  private static final int MAX_RESPONSE_BYTES = 72 << 20;

  private static final Duration LEAST_TIMEOUT = Duration.ofSeconds(10);
  /** The slowest network over which a large request still arrives in time. */
  private static final int LEAST_BYTES_PER_SECOND = 32 << 10;

  private final List<ManagedChannel> gateways = new ArrayList<>();
  private final Authenticator authenticator;
  private final boolean renewsToken;
  private final Duration patience;
  private final CountDownLatch closed = new CountDownLatch(1);
  /** Counts the gateways that have been given up, and so picks the one in use. */
  private final AtomicInteger turn = new AtomicInteger();

  private final AtomicReference<Route> current = new AtomicReference<>();
  /** Held during a login, so that threads share one. */
  private final Object loginLock = new Object();

  private volatile Limits limits;

  /** A contact with no addresses makes a link that is offline. */
  Link(Contact contact, Authenticator authenticator, boolean renewsToken, Duration patience) {
    this.authenticator = authenticator;
    this.renewsToken = renewsToken;
    this.patience = patience;
    for (String address : contact.getAddressesList()) {
      gateways.add(dial(Contacts.endpoint(address).get(), contact.getTlsRootBytes()));
    }
  }

  boolean isOffline() {
    return gateways.isEmpty();
  }

  boolean isClosed() {
    return closed.getCount() == 0;
  }

  Duration patience() {
    return patience;
  }

  /** How long one attempt to move this much may take. */
  Duration timeout(long bytes) {
    return Collections.max(Arrays.asList(patience, LEAST_TIMEOUT))
        .plusSeconds(bytes / LEAST_BYTES_PER_SECOND);
  }

  /** A channel that adds the token. Makes one attempt to log in, if there is no token. */
  Channel channel() {
    Failure.OFFLINE.unless(
        !isOffline(), "This device has no gateway. Use seal, open and pin, through a backend.");
    synchronized (loginLock) {
      requireOpen();
      Route route = current.get();
      if (route == null) {
        int now = turn.get();
        route = new Route(now, authenticator.authenticate(new Route(now, null)));
        limits = null;
        current.set(route);
      }
      return route;
    }
  }

  /** Makes one attempt to fetch the limits, if they are not known. */
  Limits limits() {
    Limits known = limits;
    if (known == null) {
      GetLimitsRequest request = GetLimitsRequest.getDefaultInstance();
      known = callOnce(RelayServiceGrpc.getGetLimitsMethod(), request, 0).getLimits();
      Failure.BAD_ANSWER.unless(
          known.getMaxBatchItems() > 0 && known.getMaxWindow() > 0, "The gateway has no limits.");
      limits = known;
    }
    return known;
  }

  /** Makes an idempotent call, repeating it while the gateway is away or busy. */
  <Q, R> R call(MethodDescriptor<Q, R> method, Q request) {
    return retry(() -> callOnce(method, request, 0));
  }

  <Q, R> R callOnce(MethodDescriptor<Q, R> method, Q request, long bytes) {
    Channel channel = channel();
    CallOptions options =
        CallOptions.DEFAULT.withDeadlineAfter(timeout(bytes).toMillis(), TimeUnit.MILLISECONDS);
    try {
      return ClientCalls.blockingUnaryCall(channel, method, options, request);
    } catch (StatusRuntimeException e) {
      throw SmgateException.from(e);
    }
  }

  <T> T retry(Supplier<T> attempt) {
    Backoff backoff = new Backoff(this);
    while (true) {
      try {
        return attempt.get();
      } catch (SmgateException e) {
        backoff.waitOrThrow(e);
      }
    }
  }

  /** Whether the same request may succeed later. */
  boolean isCurable(SmgateException failure) {
    switch (failure.reason()) {
      case "LOGIN_TIMED_OUT":
      case "OVERLOADED":
      case "RATE_LIMITED":
        return true;
      case "BAD_TOKEN":
      case "TOKEN_EXPIRED":
        return renewsToken;
      default:
        return failure.code() == Status.Code.UNAVAILABLE;
    }
  }

  /** Throws CANCELLED as soon as the link is closed or the thread interrupted. */
  void sleep(Duration time) {
    try {
      closed.await(time.toNanos(), TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      throw Failure.ofInterrupt(e);
    }
    requireOpen();
  }

  @Override
  public void close() {
    closed.countDown();
    gateways.forEach(ManagedChannel::shutdownNow);
  }

  private void requireOpen() {
    Failure.CANCELLED.unless(!isClosed(), "The connection has been closed.");
  }

  private ManagedChannel dial(InetSocketAddress endpoint, ByteString tlsRoot) {
    ChannelCredentials tls;
    try {
      tls = TlsChannelCredentials.newBuilder().trustManager(tlsRoot.newInput()).build();
    } catch (IOException e) {
      throw new AssertionError("The root is read from memory.", e);
    }
    return Grpc.newChannelBuilderForAddress(endpoint.getHostString(), endpoint.getPort(), tls)
        .maxInboundMessageSize(MAX_RESPONSE_BYTES)
        // Pings find a connection that was silently cut. Devices are many, so they ping less.
        .keepAliveTime(renewsToken ? 90 : 30, TimeUnit.SECONDS)
        .disableRetry()
        .build();
  }

  /** Calls one gateway under one token, and is dropped when either fails. */
  private final class Route extends Channel {
    private final int ownTurn;
    private final ManagedChannel gateway;
    private final Bearer bearer;

    Route(int ownTurn, Bearer bearer) {
      this.ownTurn = ownTurn;
      this.gateway = gateways.get(Math.floorMod(ownTurn, gateways.size()));
      this.bearer = bearer;
    }

    @Override
    public String authority() {
      return gateway.authority();
    }

    @Override
    public <Q, R> ClientCall<Q, R> newCall(MethodDescriptor<Q, R> method, CallOptions options) {
      ClientCall<Q, R> call = gateway.newCall(method, options.withCallCredentials(bearer));
      return new ForwardingClientCall.SimpleForwardingClientCall<Q, R>(call) {
        @Override
        public void start(Listener<R> listener, Metadata headers) {
          super.start(watched(listener), headers);
        }
      };
    }

    private <R> ClientCall.Listener<R> watched(ClientCall.Listener<R> listener) {
      return new ForwardingClientCallListener.SimpleForwardingClientCallListener<R>(listener) {
        @Override
        public void onClose(Status status, Metadata trailers) {
          if (status.getCause() instanceof SmgateException) {
            noteFailure((SmgateException) status.getCause());
          } else if (!status.isOk() && status.getCode() != Status.Code.CANCELLED) {
            noteFailure(SmgateException.from(status.asRuntimeException(trailers)));
          }
          super.onClose(status, trailers);
        }
      };
    }

    private void noteFailure(SmgateException failure) {
      // Another gateway may still reach the store that this one has lost.
      boolean cutOff = failure.is("STORE_FAILED") || failure.is("OUTCOME_UNKNOWN");
      boolean away =
          Failure.UNREACHABLE.is(failure)
              || failure.is("SHUTTING_DOWN")
              || cutOff && gateways.size() > 1;
      if (away && turn.compareAndSet(ownTurn, ownTurn + 1)) {
        // So that the next call dials at once, and gRPC's own back-off does not add to ours.
        gateway.enterIdle();
      }
      if (away || failure.code() == Status.Code.UNAUTHENTICATED) {
        current.compareAndSet(this, null);
      }
    }
  }
}
