package io.smgate.sdk;

import io.smgate.v1.Address;
import io.smgate.v1.Group;
import io.smgate.v1.User;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiPredicate;

/** Works out, from pins alone, which devices a message must be sealed for. Thread-safe. */
final class Audience {
  private final Address self;
  private final Peers peers;
  private final Lookups lookups;
  private final Map<String, Group> groups = new ConcurrentHashMap<>();

  Audience(Address self, Peers peers, Lookups lookups) {
    this.self = self;
    this.peers = peers;
    this.lookups = lookups;
  }

  void remember(Group group) {
    groups.put(group.getId(), group);
  }

  List<Sealer.Reader> readers(Outgoing message) {
    Names.check(message.addressee(), "The addressee");
    if (message.isToGroup()) {
      Failure.MALFORMED_ENVELOPE.unless(
          !message.directDevice().isPresent(), "A direct message is for a user, not a group.");
      return everyone(message);
    }
    if (addressed(message).isEmpty() && !lookups.isOffline()) {
      peers.refresh(Collections.singleton(message.addressee()), false);
    }
    List<Sealer.Reader> addressed = addressed(message);
    if (addressed.isEmpty()) {
      throw nobodyAt(message);
    }
    return message.directDevice().isPresent() ? addressed : everyone(message);
  }

  /** Asks the directory again about all that decides the message's readers. */
  void refresh(Outgoing message) {
    if (message.isToGroup()) {
      remember(lookups.group(message.addressee()));
    }
    peers.refresh(parties(message), isArchived(message));
  }

  /** The addressed user's devices, or the one that a direct message names. */
  private List<Sealer.Reader> addressed(Outgoing message) {
    return readers(
        Collections.singleton(message.addressee()),
        (address, device) -> message.directDevice().map(device.getName()::equals).orElse(true));
  }

  private List<Sealer.Reader> everyone(Outgoing message) {
    Set<String> parties = parties(message);
    Set<String> archives = isArchived(message) ? peers.archives() : Collections.emptySet();
    Set<String> users = new LinkedHashSet<>(parties);
    users.addAll(archives);
    boolean toSelf = !message.isToGroup() && message.addressee().equals(self.getUser());
    return readers(
        users,
        (address, device) ->
            parties.contains(address.getUser()) && (toSelf || !Names.same(address, self))
                || archives.contains(address.getUser()) && device.getArchive());
  }

  private List<Sealer.Reader> readers(
      Set<String> users, BiPredicate<Address, io.smgate.v1.Device> wanted) {
    List<Sealer.Reader> readers = new ArrayList<>();
    for (User user : peers.pins(users)) {
      for (io.smgate.v1.Device device : user.getDevicesList()) {
        Address address = Names.address(user.getId(), device.getName());
        if (!device.getRevoked() && wanted.test(address, device)) {
          readers.add(new Sealer.Reader(address, Changes.current(device.getEncryptionKeysList())));
        }
      }
    }
    return readers;
  }

  /** The addressed user or the group's members, and the sender's user unless it gets no copy. */
  private Set<String> parties(Outgoing message) {
    Set<String> parties = new LinkedHashSet<>();
    if (message.isToGroup()) {
      if (!groups.containsKey(message.addressee())) {
        remember(lookups.group(message.addressee()));
      }
      parties.addAll(groups.get(message.addressee()).getMembersList());
    } else {
      parties.add(message.addressee());
    }
    if (!message.directDevice().isPresent()) {
      parties.add(self.getUser());
    }
    return parties;
  }

  private SmgateException nobodyAt(Outgoing message) {
    String user = message.addressee();
    if (peers.pins(Collections.singleton(user)).get(0).getDeleted()) {
      return Failure.UNKNOWN_USER.because("The user " + user + " has been deleted.");
    }
    return message
        .directDevice()
        .map(name -> Failure.UNKNOWN_DEVICE.because(user + " has no device " + name + " in use."))
        .orElseGet(() -> Failure.NO_DEVICES.because(user + " has no device. Enrol one first."));
  }

  private static boolean isArchived(Outgoing message) {
    return !message.isTransient() && !message.directDevice().isPresent();
  }
}
