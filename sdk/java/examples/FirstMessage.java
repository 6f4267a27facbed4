import io.smgate.sdk.Device;
import io.smgate.sdk.Handlers;
import io.smgate.sdk.Outgoing;
import io.smgate.sdk.Until;
import java.nio.file.Paths;

/** Takes two invitations, and sends a message from the first device to the second. */
final class FirstMessage {
  public static void main(String[] invitations) {
    try (Device alice = Device.enrol(Paths.get("alice"), invitations[0]);
        Device bob = Device.enrol(Paths.get("bob"), invitations[1])) {
      alice.send(Outgoing.toUser(bob.address().getUser()).text("Hello from Java").build());
      Handlers print =
          Handlers.builder()
              .onMessage(m -> System.out.println(m.from().getUser() + ": " + m.text()))
              .build();
      bob.receive(print, Until.caughtUp());
    }
  }
}
