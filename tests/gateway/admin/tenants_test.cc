#include <fstream>
#include <sstream>
#include <thread>

#include "tests/gateway/directory/fixture.h"

namespace smgate::test {
namespace {

class Tenancy : public DirectoryRig {
 protected:
  static v1::UpdateTenantRequest change_to(const std::string& name) {
    v1::UpdateTenantRequest request;
    request.set_name(name);
    return request;
  }

  Result<v1::UpdateTenantResponse> update(const v1::UpdateTenantRequest& request) {
    return services().administration.update_tenant(request);
  }

  Result<v1::DeleteTenantResponse> remove(const std::string& name) {
    v1::DeleteTenantRequest request;
    request.set_name(name);
    return services().administration.delete_tenant(request);
  }

  /// Gives acme mail and an attachment, and returns some of what the disk then has of it.
  Texts fill_acme() {
    const v1::Submission letter = seal(ann, "bo", Bytes(100, 'x'));
    EXPECT_EQ(outcome(session(ann), letter), "accepted");
    Texts traces{letter.envelope().body(), random_bytes(64)};

    const gateway::TenantId id = operator_of().tenant->id();
    gateway::Store& store = services().context.store;
    const gateway::Blob blob = must(store.blobs().begin(
        id, {.size = 64, .expires_at = now() + std::chrono::days(1)}, {gateway::kMiB, 1}, now()));
    must(store.blobs().append(id, blob, 0, traces[1], blob.expires_at));
    must(store.records().scan(id, gateway::RecordKind::kUser, [&](uint64_t, ByteView sealed) {
      traces.push_back(sealed.copy());
      return Status();
    }));
    must(store.records().scan(gateway::kDeployment, gateway::RecordKind::kTenant,
                              [&](uint64_t tenant, ByteView sealed_data_key) {
                                if (tenant == number_of(id))
                                  traces.push_back(sealed_data_key.copy());
                                return Status();
                              }));
    EXPECT_EQ(count_on_disk(traces), 5U);
    return traces;
  }

  size_t count_on_disk(const Texts& traces) const {
    std::ostringstream all;
    for (const auto& file : std::filesystem::recursive_directory_iterator(scratch.path())) {
      if (file.is_regular_file()) all << std::ifstream(file.path()).rdbuf();
      all.clear();  // An empty file counts as a failure.
    }
    const std::string bytes = all.str();
    return static_cast<size_t>(std::ranges::count_if(
        traces, [&](const auto& trace) { return bytes.find(trace) != std::string::npos; }));
  }

  /// Keys, users and attachments go at once, and mail when the store next frees space.
  void expect_gone_from_files(const Texts& traces) {
    EXPECT_EQ(count_on_disk({traces.begin() + 1, traces.end()}), 0U);
    for (int sweep = 0; sweep < 2; ++sweep) must(services().context.store.reclaim({}));
    EXPECT_EQ(count_on_disk(traces), 0U);
  }

  void expect_no_mail_or_attachment_left() {
    core.reset();
    for (const char* family : {"log", "index", "ids", "blobs"}) {
      EXPECT_EQ(live_bytes_in_store(scratch.path(), family), 0U) << family;
    }
    restart();
  }
};

TEST_F(Tenancy, AnUpdateChangesOnlyWhatItSetsAndSurvivesARestart) {
  auto first = change_to("acme");
  first.set_weight(7);
  first.mutable_limits()->set_messages_per_second(11);
  first.mutable_limits()->set_bytes_per_second(12);
  first.mutable_limits()->set_max_stored_bytes(13);
  must(update(first));
  auto second = change_to("acme");
  second.mutable_limits()->set_max_stored_bytes(0);
  second.mutable_limits()->set_max_mailbox_depth(14);
  second.mutable_limits()->set_retention_seconds(15);
  const v1::Tenant answered = must(update(second)).tenant();
  restart();

  const gateway::TenantRef tenant = operator_of().tenant;
  EXPECT_EQ(tenant->settings().ShortDebugString(), answered.ShortDebugString());
  EXPECT_TRUE(answered.gateway_custody());
  EXPECT_FALSE(answered.limits().has_max_stored_bytes());
  EXPECT_EQ(tenant->share().weight, 7U);
  const v1::Limits limits = services().relay.limits(*tenant);
  EXPECT_EQ(limits.messages_per_second(), 11U);
  EXPECT_EQ(limits.bytes_per_second(), 12U);
  EXPECT_EQ(limits.max_stored_bytes(), config.limits.max_stored_bytes);
  EXPECT_EQ(limits.max_mailbox_depth(), 14U);
  EXPECT_EQ(limits.retention_seconds(), 15U);
  EXPECT_TRUE(look_up("ann").has_user()) << "its data key is the same";
}

TEST_F(Tenancy, SettingsOutOfRangeChangeNothing) {
  const std::string before = operator_of().tenant->settings().ShortDebugString();
  for (const uint32_t weight : {0U, 1001U}) {
    auto request = change_to("acme");
    request.set_weight(weight);
    request.set_gateway_custody(false);
    EXPECT_TRUE(failed_with(update(request), reason::kBadRequest));
  }
  auto for_ever = change_to("acme");
  for_ever.mutable_limits()->set_retention_seconds(UINT32_MAX);
  EXPECT_TRUE(failed_with(update(for_ever), reason::kBadRequest));
  EXPECT_TRUE(failed_with(update(change_to("nowhere")), reason::kUnknownTenant));
  EXPECT_EQ(operator_of().tenant->settings().ShortDebugString(), before);

  v1::CreateTenantRequest creation;
  creation.mutable_tenant()->set_name("new");
  *creation.mutable_tenant()->mutable_limits() = for_ever.limits();
  EXPECT_TRUE(failed_with(services().administration.create_tenant(creation), reason::kBadRequest));
}

TEST_F(Tenancy, TurningCustodyOffStopsNewKeysAndLeavesHeldOnesWorking) {
  const v1::Address bot = add_held_device("bot");
  auto request = change_to("acme");
  request.set_gateway_custody(false);
  must(update(request));

  v1::DeviceSpec spec;
  spec.set_name("second");
  spec.set_custody(v1::CUSTODY_GATEWAY);
  EXPECT_EQ(put_device("acme", "bot", spec).error().reason(), "WRONG_CUSTODY");
  v1::RotateKeysRequest rotation;
  *rotation.mutable_device() = bot;
  EXPECT_TRUE(failed_with(registrar().rotate_keys(operator_of(), rotation), reason::kWrongCustody));
  send(ann, "bot", "still here");
  EXPECT_EQ(waiting(backend({"bot"})).at(0).opened().plaintext(), "still here");
}

TEST_F(Tenancy, ARateLetsABurstInAndThenSaysHowLongToWait) {
  gateway::Throttle throttle;
  const gateway::Throttle::Rates rates{.items = 10, .bytes = 1000};
  const Time start = now();
  using std::chrono::milliseconds;
  EXPECT_EQ(throttle.charge(rates, start, 30, 0), milliseconds(0));
  EXPECT_EQ(throttle.charge(rates, start, 1000, 0), milliseconds(2000));
  EXPECT_EQ(throttle.charge(rates, start + milliseconds(1500), 0, 0), milliseconds(500));
  EXPECT_EQ(throttle.charge(rates, start + milliseconds(2000), 0, 5000), milliseconds(0));
  EXPECT_EQ(throttle.charge(rates, start, 0, 0), milliseconds(4000))
      << "a clock set back pays nothing";
  EXPECT_EQ(throttle.charge({}, start, 0, 0), milliseconds(0));
}

TEST_F(Tenancy, DeletionLeavesNothingOnTheDiskAndFreesTheName) {
  const Texts traces = fill_acme();
  restart();  // Moves it all from the write-ahead log to tables.
  const std::string token = create_token().credential().token();
  must(remove("acme"));
  expect_gone_from_files(traces);
  EXPECT_TRUE(failed_with(remove("acme"), reason::kUnknownTenant));
  expect_no_mail_or_attachment_left();

  add_tenant("acme");
  EXPECT_FALSE(look_up("ann").has_user());
  EXPECT_TRUE(failed_with(services().access.authenticate(token), reason::kBadToken));
}

TEST_F(Tenancy, ADeletionThatWasCutShortIsFinishedAtTheNextStart) {
  const Texts traces = fill_acme();
  const Bytes only_deleted = "\x50\x01";  // records.Tenant { deleted: true }
  must(core->deployment_vault().write(
      {gateway::RecordKind::kTenant, number_of(operator_of().tenant->id()), only_deleted}));
  restart();
  EXPECT_TRUE(failed_with(services().tenants.find("acme"), reason::kUnknownTenant));
  expect_gone_from_files(traces);
  expect_no_mail_or_attachment_left();
}

TEST_F(Tenancy, ADeletionThatCannotBeWrittenRemovesNothing) {
  send(ann, "bo", "kept");
  disk.fail_syncs = true;
  EXPECT_TRUE(failed_with(remove("acme"), reason::kOutcomeUnknown));
  EXPECT_EQ(texts(bo, waiting(session(bo))), Texts{"kept"});
  disk.fail_syncs = false;
}

TEST_F(Tenancy, DeletionEndsCallsInProgressFreesMemoryAndSparesOtherTenants) {
  add_tenant("rival");
  const Phone eve = add_phone("eve", "phone", "rival");
  send(eve, "eve", "note to self");
  const std::weak_ptr<gateway::Tenant> tenant = operator_of().tenant;
  {
    const gateway::Caller late = operator_of();
    SubscribeCall reading = subscribe(session(bo));
    SubmitCall writing = submit_call(session(ann));
    for (int i = 0; i < 20; ++i) writing.send(batch_of({seal(ann, "bo", "in flight")}));
    must(remove("acme"));
    EXPECT_TRUE(failed_with(reading.status(), reason::kRevoked));
    EXPECT_FALSE(writing.status().ok());

    v1::PutUsersRequest put;
    put.add_users()->set_id("cy");
    EXPECT_TRUE(failed_with(registrar().put_users(late, put), reason::kUnknownTenant));
    EXPECT_TRUE(failed_with(
        services().context.store.blobs().begin(late.tenant->id(), {}, {gateway::kMiB, 1}, now()),
        reason::kUnknownTenant));
  }
  for (int i = 0; i < 6000 && !tenant.expired(); ++i) {
    core->watch();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  EXPECT_TRUE(tenant.expired());
  restart();
  EXPECT_EQ(texts(eve, waiting(session(eve))), Texts{"note to self"});
}

}  // namespace
}  // namespace smgate::test
