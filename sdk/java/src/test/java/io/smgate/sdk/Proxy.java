package io.smgate.sdk;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Grpc;
import io.grpc.HandlerRegistry;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerCall;
import io.grpc.ServerMethodDefinition;
import io.grpc.Status;
import io.grpc.TlsChannelCredentials;
import io.grpc.TlsServerCredentials;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.smgate.v1.AttachmentServiceGrpc;
import io.smgate.v1.Contact;
import io.smgate.v1.DirectoryServiceGrpc;
import io.smgate.v1.LoginServiceGrpc;
import io.smgate.v1.RelayServiceGrpc;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Ends TLS under a certificate of its own and passes calls on to a test's gateway, changing or
 * losing the answers as the test says.
 */
final class Proxy extends HandlerRegistry implements AutoCloseable {
  /** A certificate for 127.0.0.1 that is its own root, and its key. */
  record Certificate(Path pem, Path key) {
    static Certificate create(Path folder, String name) throws Exception {
      String command =
          "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj"
              + " /CN=%1$s -addext subjectAltName=IP:127.0.0.1 -keyout %1$s.key -out %1$s.pem";
      Process openssl =
          new ProcessBuilder(command.formatted(name).split(" "))
              .directory(folder.toFile())
              .redirectError(ProcessBuilder.Redirect.DISCARD)
              .start();
      assertEquals(0, openssl.waitFor());
      return new Certificate(folder.resolve(name + ".pem"), folder.resolve(name + ".key"));
    }
  }

  private final List<Object> requests = new CopyOnWriteArrayList<>();
  private final Map<String, UnaryOperator<Object>> edits = new ConcurrentHashMap<>();
  private final ManagedChannel gateway;
  private final Server server;

  Proxy(Contact target, Certificate certificate, int port) throws IOException {
    var root = TlsChannelCredentials.newBuilder().trustManager(target.getTlsRootBytes().newInput());
    gateway = Grpc.newChannelBuilder(target.getAddresses(0), root.build()).build();
    var tls = TlsServerCredentials.create(certificate.pem().toFile(), certificate.key().toFile());
    server =
        NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", port), tls)
            .fallbackHandlerRegistry(this)
            .build()
            .start();
  }

  int port() {
    return server.getPort();
  }

  /** The requests of one type that have reached it, in order. */
  <Q> List<Q> requests(Class<Q> type) {
    return requests.stream().filter(type::isInstance).map(type::cast).toList();
  }

  /** Changes each response of a type. An edit that gives null loses it, and breaks the call. */
  <R> void edit(Class<R> type, UnaryOperator<R> edit) {
    edits.put(type.getName(), response -> edit.apply(type.cast(response)));
  }

  @Override
  public ServerMethodDefinition<?, ?> lookupMethod(String name, String authority) {
    return Stream.of(
            LoginServiceGrpc.getServiceDescriptor(),
            RelayServiceGrpc.getServiceDescriptor(),
            DirectoryServiceGrpc.getServiceDescriptor(),
            AttachmentServiceGrpc.getServiceDescriptor())
        .flatMap(service -> service.getMethods().stream())
        .filter(method -> method.getFullMethodName().equals(name))
        .map(this::forwarding)
        .findFirst()
        .orElseThrow();
  }

  @Override
  public void close() {
    gateway.shutdownNow();
    try {
      server.shutdownNow().awaitTermination();
    } catch (InterruptedException e) {
      throw Failure.ofInterrupt(e);
    }
  }

  private <Q, R> ServerMethodDefinition<Q, R> forwarding(MethodDescriptor<Q, R> method) {
    return ServerMethodDefinition.create(method, this::forward);
  }

  private <Q, R> ServerCall.Listener<Q> forward(ServerCall<Q, R> in, Metadata headers) {
    ClientCall<Q, R> out = gateway.newCall(in.getMethodDescriptor(), CallOptions.DEFAULT);
    out.start(answering(in), headers);
    out.request(Integer.MAX_VALUE);
    in.request(Integer.MAX_VALUE);
    return new ServerCall.Listener<>() {
      @Override
      public void onMessage(Q request) {
        requests.add(request);
        out.sendMessage(request);
      }

      @Override
      public void onHalfClose() {
        out.halfClose();
      }
    };
  }

  private <R> ClientCall.Listener<R> answering(ServerCall<?, R> in) {
    return new ClientCall.Listener<>() {
      private boolean broken;

      @Override
      public void onHeaders(Metadata headers) {
        in.sendHeaders(headers);
      }

      @Override
      public void onMessage(R response) {
        @SuppressWarnings("unchecked") // An edit keeps the type that it was registered under.
        R edited = (R) edits.getOrDefault(response.getClass().getName(), r -> r).apply(response);
        if (edited == null) {
          onClose(Status.UNAVAILABLE, new Metadata());
        } else if (!broken) {
          in.sendMessage(edited);
        }
      }

      @Override
      public void onClose(Status status, Metadata trailers) {
        if (!broken) {
          broken = true;
          in.close(status, trailers);
        }
      }
    };
  }
}
