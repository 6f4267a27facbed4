package io.smgate.sdk;

import static io.smgate.sdk.Fixtures.address;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.smgate.v1.Address;
import io.smgate.v1.CreateInvitationRequest;
import io.smgate.v1.CreateTenantRequest;
import io.smgate.v1.CreateTokenRequest;
import io.smgate.v1.CreateTokenResponse;
import io.smgate.v1.Credential;
import io.smgate.v1.Custody;
import io.smgate.v1.Delivery;
import io.smgate.v1.DeviceSpec;
import io.smgate.v1.DirectoryServiceGrpc;
import io.smgate.v1.Envelope;
import io.smgate.v1.Group;
import io.smgate.v1.Invitation;
import io.smgate.v1.PutGroupsRequest;
import io.smgate.v1.PutUsersRequest;
import io.smgate.v1.RevokeDeviceRequest;
import io.smgate.v1.Scope;
import io.smgate.v1.SetArchiveRequest;
import io.smgate.v1.Submission;
import io.smgate.v1.Subscription;
import io.smgate.v1.Tenant;
import io.smgate.v1.TenantLimits;
import io.smgate.v1.UpdateTenantRequest;
import io.smgate.v1.User;
import io.smgate.v1.UserResult;
import io.smgate.v1.UserSpec;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;

/** A new tenant of a gateway, with a backend that may do anything, and its devices. */
final class Office implements AutoCloseable {
  private static final AtomicInteger COUNT = new AtomicInteger();

  private final String name = "tenant" + COUNT.incrementAndGet();
  private final Gateway gateway;
  private final Path root;
  private final Credential credential;
  private final Backend backend;
  private final List<Device> devices = new ArrayList<>();

  Office(Gateway gateway, Path root) {
    this.gateway = gateway;
    this.root = root;
    Tenant tenant = Tenant.newBuilder().setName(name).setGatewayCustody(true).build();
    gateway.admin().createTenant(CreateTenantRequest.newBuilder().setTenant(tenant).build());
    credential = token(0).getCredential();
    backend = Backend.of(credential, Fixtures.defaults());
  }

  String name() {
    return name;
  }

  Credential credential() {
    return credential;
  }

  Backend backend() {
    return backend;
  }

  DirectoryServiceGrpc.DirectoryServiceBlockingStub directory() {
    return backend.directory();
  }

  CreateTokenResponse token(int lifetimeSeconds) {
    List<Scope> scopes =
        List.of(Scope.SCOPE_DIRECTORY, Scope.SCOPE_SUBMIT, Scope.SCOPE_READ, Scope.SCOPE_CRYPTO);
    var request = CreateTokenRequest.newBuilder().setTenant(name).addAllScopes(scopes);
    return gateway.admin().createToken(request.setLifetimeSeconds(lifetimeSeconds).build());
  }

  void limit(TenantLimits.Builder limits) {
    var request = UpdateTenantRequest.newBuilder().setName(name).setLimits(limits);
    gateway.admin().updateTenant(request.build());
  }

  User put(UserSpec user) {
    UserResult result =
        directory().putUsers(PutUsersRequest.newBuilder().addUsers(user).build()).getResults(0);
    assertFalse(result.hasError(), result::toString);
    return result.getUser();
  }

  /** Adds a user whose keys the gateway holds. */
  Address held(String user) {
    var device = DeviceSpec.newBuilder().setName("main").setCustody(Custody.CUSTODY_GATEWAY);
    put(UserSpec.newBuilder().setId(user).addDevices(device).build());
    return address(user, "main");
  }

  Invitation invite(String user, String device) {
    put(UserSpec.newBuilder().setId(user).build());
    var request = CreateInvitationRequest.newBuilder().setDevice(address(user, device));
    return directory().createInvitation(request.build()).getInvitation();
  }

  Device enrol(String user) {
    return enrol(user, "main");
  }

  Device enrol(String user, String device) {
    return enrol(invite(user, device), Fixtures.defaults());
  }

  Device enrol(Invitation invitation, Options options) {
    String text = Backend.formatInvitation(invitation);
    return keep(Device.enrol(folder(invitation.getDevice()), text, options));
  }

  /** Opens a device's folder again, as another run of its app would. */
  Device reload(Device device, Options options) {
    return keep(Device.load(folder(device.address()), options));
  }

  Path folder(Address device) {
    return root.resolve(name + "-" + Sm.hex(device.toByteString()));
  }

  void group(String id, String... members) {
    Group group = Group.newBuilder().setId(id).addAllMembers(List.of(members)).build();
    var response = directory().putGroups(PutGroupsRequest.newBuilder().addGroups(group).build());
    assertFalse(response.getResults(0).hasError(), response::toString);
  }

  void archive(Device device, boolean archive) {
    var request = SetArchiveRequest.newBuilder().setDevice(device.address()).setArchive(archive);
    directory().setArchive(request.build());
  }

  void revoke(Device device) {
    directory().revokeDevice(RevokeDeviceRequest.newBuilder().setDevice(device.address()).build());
  }

  void submit(Envelope envelope) {
    var results = backend.submit(List.of(Submission.newBuilder().setEnvelope(envelope).build()));
    assertTrue(results.get(0).hasAccepted(), results::toString);
  }

  /** What is waiting in a mailbox, which it leaves there. */
  List<Delivery> peek(Device device) {
    List<Delivery> deliveries = new ArrayList<>();
    backend.carry(
        Subscription.newBuilder().addMailboxes(device.address()).build(),
        delivery -> {
          deliveries.add(delivery);
          return Optional.empty();
        },
        Until.caughtUp());
    return deliveries;
  }

  @Override
  public void close() {
    devices.forEach(Device::close);
    backend.close();
  }

  private Device keep(Device device) {
    devices.add(device);
    return device;
  }
}
