package io.smgate.sdk;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import io.smgate.v1.Address;
import io.smgate.v1.Attachment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;

/** The driver that tests/interop runs, through peer.sh. It uses the public API alone. */
final class Peer {
  private static final HexFormat HEX = HexFormat.of();
  private static final String USAGE =
      """
      Usage: peer.sh enrol DIR INVITATION
             peer.sh send DIR (user:ID | group:ID) ID BODY_HEX [direct=DEVICE] [attach=FILE]
             peer.sh rotate DIR
             peer.sh recv DIR OUT_DIR [archive]""";

  private Peer() {}

  public static void main(String[] arguments) throws IOException {
    List<String> args = List.of(arguments);
    require(args.size() >= 2);
    try {
      run(args.get(0), Path.of(args.get(1)), args.subList(2, args.size()));
    } catch (SmgateException e) {
      System.err.println(e.getMessage());
      System.exit(1);
    }
  }

  private static void run(String command, Path folder, List<String> args) throws IOException {
    Options.Builder options = Options.builder();
    if (command.equals("enrol")) {
      require(args.size() == 1);
      Device.enrol(folder, args.get(0)).close();
      return;
    }
    if (command.equals("recv") && args.size() != 1) {
      require(args.size() == 2 && args.get(1).equals("archive"));
      options.actAsArchive();
    }
    try (Device device = Device.load(folder, options.build())) {
      switch (command) {
        case "send" -> send(device, args);
        case "rotate" -> device.rotateKeys();
        case "recv" -> receive(device, Files.createDirectories(Path.of(args.get(0))));
        default -> require(false);
      }
    }
  }

  private static void send(Device device, List<String> args) {
    require(args.size() >= 3 && args.get(0).matches("(user|group):.*"));
    String[] to = args.get(0).split(":", 2);
    Outgoing.Builder message =
        to[0].equals("user") ? Outgoing.toUser(to[1]) : Outgoing.toGroup(to[1]);
    message.id(MessageId.of(args.get(1))).body(HEX.parseHex(args.get(2))).wantReceipt();
    for (String option : args.subList(3, args.size())) {
      require(option.matches("(direct|attach)=.*"));
      String value = option.split("=", 2)[1];
      if (option.startsWith("direct")) {
        message.directTo(value);
      } else {
        message.attach(device.attachments().upload(Path.of(value)));
      }
    }
    device.send(message.build());
  }

  private static void receive(Device device, Path out) {
    device.receive(
        Handlers.builder()
            .onMessage(message -> print(describe(device, message, out)))
            .onReceipt(r -> print(object("receipt", r.messageId(), "from", show(r.from()))))
            .onNotice(notice -> print(object("notice", notice.messageId())))
            .onUnreadable(item -> print(object("unreadable", item.error().reason())))
            .build(),
        Until.caughtUp());
  }

  private static JsonObject describe(Device device, Message message, Path out) {
    JsonArray paths = new JsonArray();
    for (Attachment attachment : message.attachments()) {
      Path file = out.resolve(HEX.formatHex(attachment.getId().toByteArray()));
      device.attachments().download(attachment, file);
      paths.add(file.toString());
    }
    JsonObject line = object("from", show(message.from()), "group", message.group().orElse(""));
    line.addProperty("id", message.id().toString());
    line.addProperty("body", HEX.formatHex(message.body()));
    line.add("attachments", paths);
    return line;
  }

  private static JsonObject object(Object... keysAndValues) {
    JsonObject object = new JsonObject();
    for (int i = 0; i < keysAndValues.length; i += 2) {
      object.addProperty(keysAndValues[i].toString(), keysAndValues[i + 1].toString());
    }
    return object;
  }

  private static String show(Address address) {
    return address.getUser() + "/" + address.getDevice();
  }

  private static void print(JsonObject line) {
    System.out.writeBytes((line + "\n").getBytes(UTF_8));
    System.out.flush();
  }

  private static void require(boolean wellFormed) {
    if (!wellFormed) {
      System.err.println(USAGE);
      System.exit(2);
    }
  }
}
