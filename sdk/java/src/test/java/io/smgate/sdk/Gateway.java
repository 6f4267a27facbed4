package io.smgate.sdk;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.smgate.v1.AdminServiceGrpc;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A real gateway process, on free loopback ports. */
final class Gateway implements AutoCloseable {
  private static final Pattern READY =
      Pattern.compile("smgate is ready on (\\S+) \\(admin (\\S+),");

  private final Path folder;
  private String listen = "127.0.0.1:0";
  private String adminListen = "127.0.0.1:0";
  private Process process;
  private Backend operator;

  Gateway(Path folder, String config) throws IOException {
    this.folder = Files.createDirectories(folder);
    Files.writeString(folder.resolve("smgate.toml"), config);
    start();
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
                "--admin-listen=" + adminListen)
            .redirectError(log.toFile())
            .start();
    Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
    Matcher ready = READY.matcher(String.valueOf(process.inputReader().readLine()));
    assertTrue(ready.find(), "The gateway did not start: " + Files.readString(log));
    listen = ready.group(1);
    adminListen = ready.group(2);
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
  public void close() {
    kill();
  }
}
