package io.smgate.sdk;

import com.google.protobuf.ByteString;
import io.smgate.v1.Ack;
import io.smgate.v1.Address;
import io.smgate.v1.Custody;
import io.smgate.v1.Delivery;
import io.smgate.v1.DeviceSpec;
import io.smgate.v1.Envelope;
import io.smgate.v1.Group;
import io.smgate.v1.Invitation;
import io.smgate.v1.RotateKeysRequest;
import io.smgate.v1.Subscription;
import io.smgate.v1.User;
import io.smgate.v1.UserSpec;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/**
 * An app that holds its own keys, in a folder. Thread-safe, and several processes may use one
 * folder, but only one thread among them may receive.
 *
 * <pre>{@code
 * try (Device alice = Device.enrol(Paths.get("alice"), invitation)) {
 *   alice.send(Outgoing.toUser("bob").text("Hello").build());
 *   alice.receive(Handlers.builder().onMessage(m -> show(m.text())).build(), Until.closed());
 * }
 * }</pre>
 *
 * <p>A device pins each user's devices, keys and custody at first use, and its tenant's archives at
 * its first sending. It follows a rotation that a pinned key has endorsed. Any other change gives
 * {@code PEER_CHANGED} until the application has called {@link #pin}.
 */
public final class Device implements AutoCloseable {
  private final Folder folder;
  private final String tenant;
  private final Address address;
  private final boolean archive;
  private final Link link;
  private final Lookups lookups;
  private final Peers peers;
  private final Audience audience;
  private final Rotation rotation;
  private final Sender sender;
  private final Map<ByteString, Long> seenTransients = new ConcurrentHashMap<>();

  private Device(Folder folder, Identity identity, Options options) {
    this.folder = folder;
    tenant = identity.tenant();
    address = identity.address();
    archive = options.isArchive();
    link = new Link(identity.contact(), new Login(folder), true, options.patience());
    lookups = new Lookups(link);
    peers = new Peers(folder, tenant, lookups, options.trustsDirectory());
    audience = new Audience(address, peers, lookups);
    rotation = new Rotation(folder, link);
    sender = new Sender(folder, link, audience, rotation);
  }

  /** Does as {@link #enrol(Path, String, Options)}, with the default options. */
  public static Device enrol(Path folder, String invitation) {
    return enrol(folder, invitation, Options.builder().build());
  }

  /**
   * Makes keys in a new private folder, syncs them, and enrols them with the gateway that the
   * invitation names. It is safe to repeat, with the same invitation or a new one for the device.
   */
  public static Device enrol(Path folder, String invitation, Options options) {
    Invitation parsed = Contacts.parseInvitation(invitation);
    Contacts.checkForLogin(parsed.getContact(), Failure.BAD_INVITATION);
    return start(Folder.create(folder, parsed), options);
  }

  /** Does as {@link #load(Path, Options)}, with the default options. */
  public static Device load(Path folder) {
    return load(folder, Options.builder().build());
  }

  /** Opens a device's folder. It connects only to finish an enrolment that was cut short. */
  public static Device load(Path folder, Options options) {
    return start(Folder.existing(folder), options);
  }

  /**
   * Makes keys for a device that never reaches a gateway, and whose backend carries its mail. The
   * backend registers it with {@link #registration()}. It is safe to repeat.
   */
  public static Device create(Path folder, String tenant, Address address, Options options) {
    Names.check(tenant, "The tenant");
    Names.check(address, "The");
    Invitation who = Invitation.newBuilder().setTenant(tenant).setDevice(address).build();
    return start(Folder.create(folder, who), options);
  }

  private static Device start(Folder folder, Options options) {
    Identity identity = folder.identity();
    Device device = new Device(folder, identity, options);
    try {
      if (identity.isEnrolling()) {
        device.link.retry(device.link::channel);
      }
      return device;
    } catch (SmgateException e) {
      device.close();
      throw e;
    }
  }

  /** Returns its tenant. */
  public String tenant() {
    return tenant;
  }

  /** Returns its user and its name. */
  public Address address() {
    return address;
  }

  /** Returns the fingerprint of all the keys that it has had, as its peers are shown it. */
  public String fingerprint() {
    return folder.identity().fingerprint();
  }

  /**
   * Seals a message, and returns once the gateway has it on disk. While the gateway is away or
   * busy, it resends the same bytes. If patience runs out after they have left, it fails with
   * {@code OUTCOME_UNKNOWN}.
   */
  public Sent send(Outgoing message) {
    return sendAll(Collections.singletonList(message)).get(0).orThrow();
  }

  /**
   * Sends messages in batches, and gives each one's outcome. They keep their order, except that one
   * which the gateway defers, or which has to be sealed again, follows others.
   */
  public List<Outcome> sendAll(List<Outgoing> messages) {
    return sender.send(messages);
  }

  /**
   * Gives the mailbox's items to the handlers, oldest first, and acknowledges them. It reconnects
   * and logs in again by itself. A message comes twice only after a crash in the middle of a batch.
   */
  public void receive(Handlers handlers, Until until) {
    try (Inbox inbox = new Inbox(folder, peers, archive, handlers, seenTransients)) {
      new Feed(link, Subscription.getDefaultInstance(), inbox, until).run();
    }
  }

  /** Returns the means to upload and download as this device. */
  public Attachments attachments() {
    return new Attachments(link, address);
  }

  /**
   * Replaces both keys, keeping the old encryption key for the mail that is sealed to it. After a
   * failure or a crash, another call finishes the same rotation.
   */
  public void rotateKeys() {
    Failure.OFFLINE.unless(!link.isOffline(), "This device has no gateway. Use prepareRotation.");
    rotation.finish(rotation.begin());
  }

  /** Asks the directory for a user as it now stands. It pins nothing. */
  public User lookUp(String user) {
    return lookups.user(user);
  }

  /** Returns a user as this device has pinned it. */
  public Optional<User> pinned(String user) {
    return folder.pin(user);
  }

  /**
   * Says how a user differs from its pin, in a sentence for each change that a person should see.
   * If there is none, as after an endorsed rotation, it is safe to {@link #pin} unasked.
   */
  public List<String> describeChanges(User now) {
    Listings.check(now, Failure.BAD_REQUEST);
    return peers.describeChanges(now);
  }

  /** Accepts exactly these devices, keys and archives as the user's. */
  public void pin(User user) {
    Names.check(user.getId(), "A user's id");
    Listings.check(user, Failure.BAD_REQUEST);
    peers.accept(user);
  }

  /** Returns its public keys, for a backend to give to {@code PutUsers}. */
  public UserSpec registration() {
    Keys first = folder.identity().keys(1).get();
    return UserSpec.newBuilder()
        .setId(address.getUser())
        .addDevices(
            DeviceSpec.newBuilder()
                .setName(address.getDevice())
                .setCustody(Custody.CUSTODY_DEVICE)
                .setSigningKey(first.signingKey())
                .setEncryptionKey(first.encryptionKey()))
        .build();
  }

  /** Notes a group's members, in memory, for a device that has no gateway to ask. */
  public void rememberGroup(Group group) {
    audience.remember(group);
  }

  /**
   * Seals a message for a backend to submit. With no gateway, the addressee or the group's members,
   * this device's own user and the users that have archives must have been pinned.
   */
  public Envelope seal(Outgoing message) {
    return sender.seal(message);
  }

  /**
   * Treats deliveries that a backend has carried as {@link #receive} would, and returns the
   * acknowledgements for the backend to send. If it throws, the same deliveries may be given again.
   */
  public List<Ack> open(List<Delivery> deliveries, Handlers handlers) {
    List<Ack> acks = new ArrayList<>();
    try (Inbox inbox = new Inbox(folder, peers, archive, handlers, seenTransients)) {
      try {
        for (Delivery delivery : deliveries) {
          Optional<Ack> ack = inbox.prepare(delivery).get();
          if (delivery.hasPosition()) {
            ack.ifPresent(acks::add);
          }
        }
      } finally {
        inbox.sync();
      }
    }
    return acks;
  }

  /**
   * Stores new keys, and returns the request for a backend to give to {@code RotateKeys}. It
   * returns the same request until {@link #confirmRotation}.
   */
  public RotateKeysRequest prepareRotation() {
    return Rotation.request(rotation.begin());
  }

  /** Starts to sign with the keys of this version, now that the gateway has taken them. */
  public void confirmRotation(int version) {
    rotation.confirm(version);
  }

  /** Closes its connection. {@link #receive} then returns, and other calls in progress fail. */
  @Override
  public void close() {
    link.close();
  }
}
