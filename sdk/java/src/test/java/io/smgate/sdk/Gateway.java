package io.smgate.sdk;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.smgate.v1.AdminServiceGrpc;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;

/** A real gateway process, on free loopback ports. */
final class Gateway implements AutoCloseable {
  private final Path folder;
  private final Socket port = reservePort();
  private final Socket adminPort = reservePort();
  private String listen = "127.0.0.1:" + port.getLocalPort();
  private Process process;
  private Backend operator;

  Gateway(Path folder, String config) throws IOException {
    this.folder = Files.createDirectories(folder);
    Files.writeString(folder.resolve("smgate.toml"), config);
    start();
  }

  /** Bound and never listening, it keeps a port from others even while the gateway is down. */
  private static Socket reservePort() throws IOException {
    Socket holder = new Socket();
    holder.setReuseAddress(true);
    holder.bind(new InetSocketAddress("127.0.0.1", 0));
    return holder;
  }

  /** Starts it, on the same ports as before if it has run. */
  void start() throws IOException {
    String binary = System.getenv().getOrDefault("SMGATE_BINARY", "../../build/smgate");
    Path log = folder.resolve("log");
    process =
        new ProcessBuilder(
                binary,
                "serve",
                "--config=" + folder.resolve("smgate.toml"),
                "--data=" + folder.resolve("data"),
                "--listen=" + listen,
                "--admin-listen=127.0.0.1:" + adminPort.getLocalPort())
            .redirectError(log.toFile())
            .start();
    Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
    String line = String.valueOf(process.inputReader().readLine());
    assertTrue(
        line.startsWith("smgate is ready"), "The gateway did not start: " + Files.readString(log));
    operator = Backend.of(folder.resolve("data/operator.json"));
  }

  /** Kills it, and serves the same store at another address and under another certificate. */
  void moveTo(String address) throws IOException {
    kill();
    listen = address;
    start();
  }

  /** With SIGKILL. */
  void kill() {
    operator.close();
    process.destroyForcibly().onExit().join();
  }

  AdminServiceGrpc.AdminServiceBlockingStub admin() {
    return AdminServiceGrpc.newBlockingStub(operator.channel());
  }

  @Override
  public void close() throws IOException {
    kill();
    port.close();
    adminPort.close();
  }
}
