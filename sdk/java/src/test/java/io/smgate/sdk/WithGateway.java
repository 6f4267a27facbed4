package io.smgate.sdk;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** Gives a class of tests one gateway, and each test a tenant of its own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class WithGateway {
  private Gateway gateway;
  private Office office;

  /** The gateway's settings, in TOML. */
  String config() {
    return "";
  }

  final Gateway gateway() {
    return gateway;
  }

  final Office office() {
    return office;
  }

  @BeforeAll
  final void startGateway(@TempDir Path folder) throws IOException {
    gateway = new Gateway(folder, config());
  }

  @BeforeEach
  final void createTenant(@TempDir Path folder) {
    office = new Office(gateway, folder);
  }

  @AfterEach
  final void closeClients() {
    office.close();
  }

  @AfterAll
  final void stopGateway() throws IOException {
    if (gateway != null) {
      gateway.close();
    }
  }
}
