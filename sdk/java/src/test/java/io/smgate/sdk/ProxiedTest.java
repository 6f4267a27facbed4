package io.smgate.sdk;

import static io.smgate.sdk.Fixtures.assertRefused;
import static io.smgate.sdk.Fixtures.text;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.smgate.v1.Attachment;
import io.smgate.v1.BeginUploadResponse;
import io.smgate.v1.Contact;
import io.smgate.v1.GetChunksRequest;
import io.smgate.v1.GetChunksResponse;
import io.smgate.v1.Invitation;
import io.smgate.v1.LoginRequest;
import io.smgate.v1.LoginResponse;
import io.smgate.v1.LookUpArchivesResponse;
import io.smgate.v1.LookUpUsersRequest;
import io.smgate.v1.LookUpUsersResponse;
import io.smgate.v1.PutChunksRequest;
import io.smgate.v1.PutChunksResponse;
import io.smgate.v1.SubmitRequest;
import io.smgate.v1.SubmitResponse;
import io.smgate.v1.SubmitResult;
import io.smgate.v1.SubscribeRequest;
import io.smgate.v1.SubscribeResponse;
import io.smgate.v1.UserResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the SDK does when the path to a real gateway is false, or loses answers. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ProxiedTest {
  private Proxy.Certificate listed;
  private Proxy.Certificate unlisted;
  private String roots;
  private Gateway gateway;
  private Office office;
  private Contact direct;
  private Proxy proxy;

  @BeforeAll
  void startGateway(@TempDir Path folder) throws Exception {
    listed = Proxy.Certificate.create(folder, "listed");
    unlisted = Proxy.Certificate.create(folder, "unlisted");
    roots = Files.readString(listed.pem()) + Files.readString(unlisted.pem());
    String config =
        """
        [tls]
        certificate = "listed.pem"
        key = "listed.key"
        root = "listed.pem"
        """;
    gateway = new Gateway(folder, config);
  }

  @BeforeEach
  void startProxy(@TempDir Path folder) throws IOException {
    office = new Office(gateway, folder);
    direct = office.credential().getContact();
    proxy = new Proxy(direct, listed, 0);
  }

  @AfterEach
  void stopProxy() {
    office.close();
    proxy.close();
  }

  @AfterAll
  void stopGateway() throws IOException {
    gateway.close();
  }

  @Test
  void certificatesThatTheGatewayDidNotSignGetNoProof() throws IOException {
    swapCertificate();
    assertRefused("GATEWAY_NOT_TRUSTED", () -> enrol("alice", Fixtures.defaults()));
    assertEquals(List.of(false), proofs());
  }

  @Test
  void serversWithoutTheDeploymentsKeyGetNoProof() {
    Invitation.Builder invitation = invite("alice");
    invitation.getContactBuilder().setGatewayKey(Keys.generate().signingKey());
    assertRefused(
        "GATEWAY_NOT_TRUSTED", () -> office.enrol(invitation.build(), Fixtures.defaults()));
    assertEquals(List.of(false), proofs());
  }

  @Test
  void serversUnderAnotherRootAreUnreachable() throws IOException {
    Invitation.Builder invitation = invite("alice");
    invitation.getContactBuilder().setTlsRoot(Files.readString(unlisted.pem()));
    assertRefused("UNREACHABLE", () -> office.enrol(invitation.build(), Fixtures.impatient()));
    assertEquals(List.of(), proofs());
  }

  @Test
  void tokensAreSentUnderNoOtherCertificate() throws IOException {
    Device alice = enrol("alice", Fixtures.defaults());
    alice.lookUp("alice");
    swapCertificate();
    assertRefused("GATEWAY_NOT_TRUSTED", () -> alice.lookUp("alice"));
    assertEquals(List.of(), proxy.requests(LookUpUsersRequest.class));
  }

  @Test
  void enrolmentsWhoseAnswerIsLostAreRepeatedWithTheSameKeys() {
    AtomicInteger sessions = new AtomicInteger();
    proxy.edit(
        LoginResponse.class, r -> r.hasSession() && sessions.getAndIncrement() == 0 ? null : r);
    assertEquals(1, enrol("alice", Fixtures.defaults()).lookUp("alice").getDevicesCount());
    assertEquals(2, sessions.get());
  }

  @Test
  void messagesWhoseAnswerIsLostAreResentAsTheSameBytes() {
    Device alice = enrol("alice", Fixtures.defaults());
    AtomicInteger answers = new AtomicInteger();
    proxy.edit(SubmitResponse.class, answer -> answers.getAndIncrement() == 0 ? null : answer);

    assertTrue(alice.send(text("alice", "once")).isDuplicate());

    List<SubmitRequest> requests = proxy.requests(SubmitRequest.class);
    assertEquals(Collections.nCopies(2, requests.get(0)), requests);
    assertEquals(1, office.peek(alice).size());
  }

  @Test
  void messagesThatNeverGetAnAnswerHaveAnUnknownOutcome() {
    Device alice = enrol("alice", Fixtures.impatient());
    proxy.edit(SubmitResponse.class, answer -> null);
    assertRefused("OUTCOME_UNKNOWN", () -> alice.send(text("alice", "")));
  }

  @ParameterizedTest
  @ValueSource(strings = {"RATE_LIMITED", "OVERLOADED"})
  void delaysAreHonouredUnlessTheyOutlastPatience(String reason) {
    Device alice = enrol("alice", Fixtures.defaults());
    var error = io.smgate.v1.Error.newBuilder().setCode(8).setReason(reason);
    Deque<Integer> delays = new ArrayDeque<>(List.of(300, 3_600_000));
    List<Long> times = new CopyOnWriteArrayList<>();
    proxy.edit(
        SubmitResponse.class,
        answer -> {
          times.add(System.nanoTime());
          var result = SubmitResult.newBuilder().setError(error.setRetryAfterMs(delays.remove()));
          return SubmitResponse.newBuilder().addResults(result).build();
        });

    SmgateException failure = assertRefused(reason, () -> alice.send(text("alice", "")));

    assertEquals(Duration.ofHours(1), failure.retryAfter());
    assertEquals(2, times.size());
    assertTrue(times.get(1) - times.get(0) >= Duration.ofMillis(300).toNanos());
  }

  @Test
  void acknowledgementsThatAreNotConfirmedAreSentAgain() {
    Device alice = enrol("alice", Fixtures.defaults());
    alice.send(text("alice", "once"));
    AtomicInteger confirmations = new AtomicInteger();
    proxy.edit(
        SubscribeResponse.class,
        r -> r.getAcksSettled() > 0 && confirmations.getAndIncrement() == 0 ? null : r);

    assertEquals(List.of("once"), Mail.of(alice).texts());

    var requests = proxy.requests(SubscribeRequest.class);
    assertEquals(2, requests.stream().mapToInt(SubscribeRequest::getAcksCount).sum());
  }

  @Test
  void answersAboutAnotherUserAreRefused() {
    Device alice = enrol("alice", Fixtures.defaults());
    office.held("bob");
    var other = UserResult.newBuilder().setUser(alice.lookUp("alice"));
    proxy.edit(LookUpUsersResponse.class, r -> r.toBuilder().setResults(0, other).build());
    assertRefused("BAD_ANSWER", () -> alice.send(text("bob", "")));
  }

  @Test
  void lookupsThatOutgrowOneResponseAreFinishedInOthers() {
    Device alice = enrol("alice", Fixtures.defaults());
    Device bob = office.enrol("bob");
    office.group("team", "alice", "bob");
    var tooLarge = UserResult.newBuilder().setError(Failure.TOO_LARGE.because("").toError());
    proxy.edit(
        LookUpUsersResponse.class,
        r -> r.getResultsCount() == 2 ? r.toBuilder().setResults(1, tooLarge).build() : r);
    alice.send(Outgoing.toGroup("team").text("all").build());
    assertEquals(List.of("all"), Mail.of(bob).texts());
  }

  @Test
  void transfersResumeWhereTheyStopped(@TempDir Path root) throws IOException {
    Attachments attachments = enrol("alice", Fixtures.impatient()).attachments();
    Path file = Fixtures.randomFile(root, 17 * 65_536);
    Path copy = root.resolve("copy");
    Attachment prepared = Attachments.prepare(file);

    proxy.edit(PutChunksResponse.class, answer -> null);
    assertRefused("UNREACHABLE", () -> attachments.upload(file, prepared));
    proxy.edit(PutChunksResponse.class, answer -> answer);
    int puts = proxy.requests(PutChunksRequest.class).size();
    attachments.upload(file, prepared);
    assertEquals(16, proxy.requests(PutChunksRequest.class).get(puts).getFirstChunk());

    proxy.edit(GetChunksResponse.class, answer -> answer.getChunksCount() == 16 ? answer : null);
    assertRefused("UNREACHABLE", () -> attachments.download(prepared, copy));
    assertFalse(Files.exists(copy));
    proxy.edit(GetChunksResponse.class, answer -> answer);
    attachments.download(prepared, copy);
    var gets = proxy.requests(GetChunksRequest.class);
    assertEquals(1, gets.stream().filter(get -> get.getFirstChunk() == 0).count());
    assertEquals(-1, Files.mismatch(file, copy));
  }

  @Test
  void filesThatChangeBetweenThePassesSendNoChunk(@TempDir Path root) throws IOException {
    Attachments attachments = enrol("alice", Fixtures.defaults()).attachments();
    Path file = Fixtures.randomFile(root, 100);
    proxy.edit(
        BeginUploadResponse.class,
        answer -> {
          assertDoesNotThrow(() -> Files.write(file, new byte[100]));
          return answer;
        });
    assertRefused("FILE_CHANGED", () -> attachments.upload(file));
    assertEquals(List.of(), proxy.requests(PutChunksRequest.class));
  }

  @Test
  void downloadsThatAreCutShortOrReorderedAreRefused(@TempDir Path root) throws IOException {
    Attachments attachments = enrol("alice", Fixtures.defaults()).attachments();
    Attachment stored = attachments.upload(Fixtures.randomFile(root, 2 * 65_536));
    Path copy = root.resolve("copy");
    proxy.edit(GetChunksResponse.class, r -> r.toBuilder().setChunks(0, r.getChunks(1)).build());
    assertRefused("BAD_CHUNK", () -> attachments.download(stored, copy));
    proxy.edit(
        GetChunksResponse.class, r -> r.toBuilder().removeChunks(r.getChunksCount() - 1).build());
    assertRefused("BAD_CHUNK", () -> attachments.download(stored, copy));
    assertFalse(Files.exists(copy));
  }

  @Test
  void devicesListedTwiceAreRefused() {
    Device alice = enrol("alice", Fixtures.defaults());
    proxy.edit(
        LookUpUsersResponse.class,
        answer -> {
          var edited = answer.toBuilder();
          var user = edited.getResultsBuilder(0).getUserBuilder();
          user.addDevices(user.getDevices(0));
          return edited.build();
        });
    assertRefused("BAD_ANSWER", () -> alice.send(text("alice", "")));
    assertFalse(alice.pinned("alice").isPresent());
  }

  @Test
  void archivesListedTwiceOrWithNoDeviceGainNoPlace() {
    Device alice = enrol("alice", Fixtures.defaults());
    office.archive(office.enrol("records"), true);
    proxy.edit(LookUpArchivesResponse.class, r -> r.toBuilder().addUsers(r.getUsers(0)).build());
    assertRefused("BAD_ANSWER", () -> alice.send(text("alice", "")));

    proxy.edit(
        LookUpArchivesResponse.class,
        r -> r.toBuilder().setUsers(0, r.getUsers(0).toBuilder().clearDevices()).build());
    alice.seal(text("alice", "pins the archives"));
    proxy.edit(LookUpArchivesResponse.class, r -> r);
    assertRefused("PEER_CHANGED", () -> alice.send(text("alice", "")));
  }

  private Invitation.Builder invite(String user) {
    Invitation.Builder invitation = office.invite(user, "main").toBuilder();
    invitation.getContactBuilder().setAddresses(0, "127.0.0.1:" + proxy.port()).setTlsRoot(roots);
    return invitation;
  }

  private Device enrol(String user, Options options) {
    return office.enrol(invite(user).build(), options);
  }

  /** Puts on the same port a proxy that TLS accepts, but that the gateway does not know. */
  private void swapCertificate() throws IOException {
    int port = proxy.port();
    proxy.close();
    proxy = new Proxy(direct, unlisted, port);
  }

  /** For each step of a login that reached the proxy, whether it was a proof. */
  private List<Boolean> proofs() {
    return proxy.requests(LoginRequest.class).stream().map(LoginRequest::hasProof).toList();
  }
}
