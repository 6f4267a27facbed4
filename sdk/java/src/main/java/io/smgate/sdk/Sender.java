package io.smgate.sdk;

import io.smgate.v1.Envelope;
import io.smgate.v1.Submission;
import io.smgate.v1.SubmitResult;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Collectors;

/** Seals a device's messages and submits them, and again if their readers change. Thread-safe. */
final class Sender {
  /** The directory may change between a refresh and a submission, but hardly this often. */
  private static final int MAX_SEALINGS = 4;

  private final Folder folder;
  private final Link link;
  private final Audience audience;
  private final Rotation rotation;

  Sender(Folder folder, Link link, Audience audience, Rotation rotation) {
    this.folder = folder;
    this.link = link;
    this.audience = audience;
    this.rotation = rotation;
  }

  Envelope seal(Outgoing message) {
    return new Item(message).seal();
  }

  List<Outcome> send(List<Outgoing> messages) {
    List<Item> items = messages.stream().map(Item::new).collect(Collectors.toList());
    List<Item> open = items;
    for (int round = 0; round < MAX_SEALINGS && !open.isEmpty(); round++) {
      open = sendOnce(open);
    }
    return items.stream().map(item -> item.outcome).collect(Collectors.toList());
  }

  /** Gives every item an outcome, and returns those that another sealing may improve on. */
  private List<Item> sendOnce(List<Item> items) {
    List<Item> sealed = new ArrayList<>();
    List<Submission> submissions = new ArrayList<>();
    SmgateException outage = null;
    for (Item item : items) {
      try {
        // Patience is spent once, not once a message.
        if (outage != null) {
          throw outage;
        }
        submissions.add(Submission.newBuilder().setEnvelope(item.seal()).build());
        sealed.add(item);
      } catch (SmgateException e) {
        item.outcome = new Outcome(item.id, e);
        outage = link.isCurable(e) ? e : null;
      }
    }
    Iterator<SubmitResult> results = Submitter.submit(link, submissions).iterator();
    sealed.forEach(item -> item.outcome = new Outcome(item.id, results.next()));
    sealed.removeIf(item -> !item.wasRefused("WRONG_DEVICES") && !item.hasStaleSignature());
    return sealed;
  }

  private final class Item {
    private final Outgoing message;
    private final MessageId id;
    private int signedWith;
    private Outcome outcome;

    Item(Outgoing message) {
      this.message = message;
      this.id = message.id().orElseGet(MessageId::random);
    }

    Envelope seal() {
      if (wasRefused("WRONG_DEVICES")) {
        audience.refresh(message);
      } else if (wasRefused("SENDER_RETIRED")) {
        rotation.finish(folder.identity());
      }
      List<Sealer.Reader> readers = audience.readers(message);
      Identity identity = folder.identity();
      signedWith = identity.version();
      return new Sealer(identity, Sm.RANDOM).seal(message, id, System.currentTimeMillis(), readers);
    }

    boolean wasRefused(String reason) {
      return outcome != null && outcome.error().map(error -> error.is(reason)).orElse(false);
    }

    /** Whether a rotation, by any thread or process, overtook the message. */
    boolean hasStaleSignature() {
      return wasRefused("SENDER_RETIRED") && folder.identity().keys(signedWith + 1).isPresent();
    }
  }
}
