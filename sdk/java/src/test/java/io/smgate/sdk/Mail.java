package io.smgate.sdk;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Collects whatever is received. Thread-safe. */
record Mail(
    List<Message> messages,
    List<Receipt> receipts,
    List<Notice> notices,
    List<Unreadable> refused) {
  Mail() {
    this(
        new CopyOnWriteArrayList<>(),
        new CopyOnWriteArrayList<>(),
        new CopyOnWriteArrayList<>(),
        new CopyOnWriteArrayList<>());
  }

  /** All that is waiting for a device. */
  static Mail of(Device device) {
    Mail mail = new Mail();
    device.receive(mail.handlers(), Until.caughtUp());
    return mail;
  }

  /** Polls until the condition holds. The test's own timeout bounds it. */
  static void await(BooleanSupplier condition, Future<?> worker) throws Exception {
    while (!condition.getAsBoolean()) {
      if (worker.isDone()) {
        worker.get();
        assertTrue(condition.getAsBoolean(), "The worker ended first.");
      }
      Thread.sleep(10);
    }
  }

  static <T> CompletableFuture<T> inBackground(Supplier<T> work) {
    return CompletableFuture.supplyAsync(work, task -> new Thread(task).start());
  }

  static CompletableFuture<Void> runInBackground(Runnable work) {
    return CompletableFuture.runAsync(work, task -> new Thread(task).start());
  }

  Handlers handlers() {
    return Handlers.builder()
        .onMessage(messages::add)
        .onReceipt(receipts::add)
        .onNotice(notices::add)
        .onUnreadable(refused::add)
        .build();
  }

  /** Receives until the device is closed. */
  Future<?> listen(Device device) {
    return runInBackground(() -> device.receive(handlers(), Until.closed()));
  }

  List<String> texts() {
    return messages.stream().map(Message::text).toList();
  }

  /** Each refusal's reason, and whether its mail stays. */
  List<String> refusals() {
    return refused.stream().map(r -> r.error().reason() + (r.isKept() ? " kept" : "")).toList();
  }
}
