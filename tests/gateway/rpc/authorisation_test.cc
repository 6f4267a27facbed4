// Every RPC, called on a real gateway by everyone who should be refused, and by one who should not.

#include <google/protobuf/text_format.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <set>
#include <thread>

#include "base/encoding.h"
#include "smgate/v1/attachment.pb.h"
#include "smgate/v1/crypto.pb.h"
#include "tests/gateway/rpc/authorisation_table.h"
#include "tests/support/gateway_process.h"
#include "tests/support/results.h"
#include "tests/support/vectors.h"

namespace smgate::test {
namespace {

namespace pb = google::protobuf;
using authorisation::kRows;
using authorisation::Need;
using authorisation::Row;

struct Reply {
  std::string reason;  ///< The call's, or else an item's. Empty if there is neither.
  Bytes bytes;         ///< All that came back.
};

std::unique_ptr<pb::Message> blank(const pb::Descriptor* type) {
  return std::unique_ptr<pb::Message>(
      pb::MessageFactory::generated_factory()->GetPrototype(type)->New());
}

std::string first_item_reason(const pb::Message& response) {
  const pb::FieldDescriptor* results = response.GetDescriptor()->FindFieldByName("results");
  if (results == nullptr) return {};
  const pb::Message& result = response.GetReflection()->GetRepeatedMessage(response, results, 0);
  v1::Error error;
  error.CopyFrom(
      result.GetReflection()->GetMessage(result, result.GetDescriptor()->FindFieldByName("error")));
  return error.reason();
}

bool has_more_to_say(const pb::Message& response) {
  const pb::FieldDescriptor* caught_up = response.GetDescriptor()->FindFieldByName("caught_up");
  return caught_up != nullptr && !response.GetReflection()->GetBool(response, caught_up);
}

/// Calls any method of any kind, with one request in text format.
class TextClient {
 public:
  TextClient(const std::string& address, const std::string& root) : stub_(channel(address, root)) {}

  Reply call(const std::string& name, const std::string& text, const std::string& token) {
    const pb::MethodDescriptor* method =
        pb::DescriptorPool::generated_pool()->FindMethodByName("smgate.v1." + name);
    if (method == nullptr) throw std::runtime_error("there is no RPC " + name);
    const auto request = blank(method->input_type());
    if (!pb::TextFormat::ParseFromString(text, request.get())) throw std::runtime_error(text);

    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(1));
    if (!token.empty()) context.AddMetadata("authorization", "Bearer " + token);
    context.AddMetadata("smgate-tenant-bin", "acme");
    const auto stream = stub_.PrepareCall(
        &context, "/" + method->service()->full_name() + "/" + method->name(), &queue_);
    stream->StartCall(this);
    completed();
    const grpc::Slice slice(request->SerializeAsString());
    grpc::WriteOptions options;
    if (!method->client_streaming()) options.set_last_message();
    stream->Write(grpc::ByteBuffer(&slice, 1), options, this);
    completed();

    Reply reply;
    const bool answered = read(*stream, *blank(method->output_type()), reply);
    if (answered) context.TryCancel();
    grpc::Status status;
    stream->Finish(&status, this);
    completed();
    if (!answered) reply.reason = reason_of(context, status);
    return reply;
  }

 private:
  static std::shared_ptr<grpc::Channel> channel(const std::string& address,
                                                const std::string& root) {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    return grpc::CreateCustomChannel(address, grpc::SslCredentials({root}), arguments);
  }

  static std::string reason_of(const grpc::ClientContext& context, const grpc::Status& status) {
    const auto found = context.GetServerTrailingMetadata().find("smgate-reason");
    if (found != context.GetServerTrailingMetadata().end()) {
      return {found->second.data(), found->second.size()};
    }
    return status.error_code() == grpc::UNIMPLEMENTED ? "UNIMPLEMENTED"
                                                      : "no answer: " + status.error_message();
  }

  bool completed() {
    void* tag = nullptr;
    bool ok = false;
    return queue_.Next(&tag, &ok) && ok;
  }

  /// Reads one response, or a feed until it has caught up. False if the call ends first.
  bool read(grpc::GenericClientAsyncReaderWriter& stream, pb::Message& response, Reply& reply) {
    do {
      grpc::ByteBuffer buffer;
      stream.Read(&buffer, this);
      grpc::Slice whole;
      if (!completed() || !buffer.DumpToSingleSlice(&whole).ok()) return false;
      const Bytes bytes(whole.begin(), whole.end());
      EXPECT_TRUE(response.ParseFromString(bytes));
      reply.bytes += bytes;
    } while (has_more_to_say(response));
    reply.reason = first_item_reason(response);
    return true;
  }

  grpc::GenericStub stub_;
  grpc::CompletionQueue queue_;
};

std::string text_of(const pb::Message& message) { return message.ShortDebugString(); }

std::string quoted_bytes(ByteView bytes) {
  std::string text = "'";
  for (size_t i = 0; i < bytes.size(); ++i) text += "\\x" + to_hex(bytes.subspan(i, 1));
  return text + "'";
}

/// Tenant acme has ann, whom the rows are about, and bo. Tenant rival has nobody.
class Authorisation : public testing::Test {
 protected:
  static constexpr std::array kScopes{v1::SCOPE_DIRECTORY, v1::SCOPE_SUBMIT, v1::SCOPE_READ,
                                      v1::SCOPE_CRYPTO};

  Authorisation() {
    for (const char* tenant : {"acme", "rival", "spare"}) gateway.add_tenant(tenant);
    expired = token("lifetime_seconds: 1");
    rightful = token("");
    other_user = token("users: 'bo'");
    other_tenant = token("", "rival");
    for (const v1::Scope scope : kScopes) {
      only[scope] = grant("acme", "scopes: " + v1::Scope_Name(scope)).credential().token();
      all_but[scope] = grant("acme", scopes_but(scope)).credential().token();
    }
    const v1::CreateTokenResponse doomed = grant("acme", scopes_but(v1::SCOPE_UNSPECIFIED));
    revoked = doomed.credential().token();
    administer("RevokeToken", "tenant: 'acme' id: '" + doomed.info().id() + "'");
    values["$TOKEN"] = quoted_bytes(grant("acme", "scopes: SCOPE_READ").info().id());

    other_device = session("bo", "phone");
    revoked_device = session("bo", "lost");
    suspended_device = session("di", "phone");
    furnish();
    while (front.call("RelayService.GetLimits", "", expired).reason.empty()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }

  /// The outcome, in the table's terms.
  std::string attempt(TextClient& client, const Row& row, const std::string& with) {
    const Reply reply = client.call(row.method, expand(row.request), with);
    if (row.secret != nullptr && reply.bytes.find(row.secret) != Bytes::npos) return "SHOWN";
    return reply.reason.empty() ? "OK" : reply.reason;
  }

  /// All of acme that a call could change.
  Bytes state() {
    return ask("DirectoryService.WatchDirectory", "") + ask("CryptoService.ListKeys", "") +
           ask("RelayService.WatchMail", "mailboxes { $ANN }") + administer("ListTenants", "") +
           administer("ListTokens", "tenant: 'acme'");
  }

  void expect_tenants_refused(const Row& row) {
    const auto expect = [&](const char* who, const std::string& with, const std::string& outcome) {
      EXPECT_EQ(attempt(front, row, with), outcome) << "with " << who;
    };
    expect("no token", "", "BAD_TOKEN");
    expect("the operator's token", operator_token, "BAD_TOKEN");
    expect("an expired token", expired, "TOKEN_EXPIRED");
    expect("a revoked token", revoked, "REVOKED");
    expect("a revoked device", revoked_device, "REVOKED");
    expect("a suspended device", suspended_device, "SUSPENDED");
    if (row.need != Need::kAnyToken)
      expect("the other scopes", all_but[scope_of(row)], "NOT_ALLOWED");
    expect("another user's token", other_user, row.other_user);
    const bool backends_only = row.need == Need::kDirectory || row.need == Need::kCrypto;
    expect("another user's device", other_device, backends_only ? "NOT_ALLOWED" : row.other_user);
    expect("another tenant's token", other_tenant, row.other_tenant);
  }

  static v1::Scope scope_of(const Row& row) {
    return row.need == Need::kAnyToken ? v1::SCOPE_READ : static_cast<v1::Scope>(row.need);
  }

  std::vector<std::string> tokens_but_the_operators() const {
    return {"", expired, revoked, rightful, other_user, other_device, other_tenant};
  }

  GatewayProcess gateway;
  const std::string operator_token = gateway.operator_credential().token();
  TextClient front{gateway.address(), gateway.contact().tls_root()};
  TextClient back{gateway.admin_address(), gateway.operator_credential().contact().tls_root()};
  std::map<v1::Scope, std::string> only;

 private:
  static std::string scopes_but(v1::Scope left_out) {
    std::string text;
    for (const v1::Scope scope : kScopes) {
      if (scope != left_out) text += " scopes: " + v1::Scope_Name(scope);
    }
    return text;
  }

  template <class Response>
  static Response parsed(const Bytes& bytes) {
    Response response;
    EXPECT_TRUE(response.ParseFromString(bytes));
    return response;
  }

  static Bytes granted(const Reply& reply, const std::string& method) {
    if (!reply.reason.empty()) throw std::runtime_error(method + ": " + reply.reason);
    return reply.bytes;
  }

  Bytes ask(const std::string& method, const std::string& text) {
    return granted(front.call(method, expand(text), rightful), method);
  }

  Bytes administer(const std::string& method, const std::string& text) {
    return granted(back.call("AdminService." + method, text, operator_token), method);
  }

  v1::CreateTokenResponse grant(const std::string& tenant, const std::string& terms) {
    return parsed<v1::CreateTokenResponse>(
        administer("CreateToken", "tenant: '" + tenant + "' " + terms));
  }

  std::string token(const std::string& terms, const std::string& tenant = "acme") {
    return grant(tenant, terms + scopes_but(v1::SCOPE_UNSPECIFIED)).credential().token();
  }

  std::string session(const std::string& user, const std::string& device) const {
    return must(gateway.enrol("acme", {user, device}).connection().token());
  }

  std::string expand(std::string text) const {
    for (const auto& [name, value] : values) {
      for (size_t at = 0; (at = text.find(name, at)) != std::string::npos; at += value.size()) {
        text.replace(at, name.size(), value);
      }
    }
    return text;
  }

  /// Gives acme all that the rows name.
  void furnish() {
    values["$ANN"] = "user: 'ann' device: 'bot'";
    // The short example of docs/attachments.md.
    const auto hex = [](const char* digits) { return quoted_bytes(from_hex(digits).value()); };
    values["$FILE"] = hex("a036c1bafd80f4671ddf87a1332263af");
    values["$CHUNK"] =
        "ciphertext: " + hex("9628a964483b68a1176a584e6edbe0cabab745267f") +
        " digest: " + hex("da2c4a379da3bf4c44dbd7941398704abb646d9afc976f6940193ed29ff4dad7");
    for (const auto& [method, request] : authorisation::kSetUp) ask(method, request);

    const auto key = parsed<v1::ListKeysResponse>(ask("CryptoService.ListKeys", "")).keys(0);
    values["$KEY"] = quoted_bytes(key.public_key());
    values["$ENVELOPE"] =
        text_of(parsed<v1::SealResponse>(ask("CryptoService.Seal", authorisation::kDiaryDraft))
                    .results(0)
                    .envelope());
    values["$SIGNATURE"] = quoted_bytes(
        parsed<v1::SignResponse>(ask("CryptoService.Sign", "items { key_name: 'ann-key' }"))
            .results(0)
            .signature());
    values["$CIPHERTEXT"] = quoted_bytes(
        parsed<v1::EncryptResponse>(
            ask("CryptoService.Encrypt", "items { public_key: $KEY plaintext: 'dear diary' }"))
            .results(0)
            .ciphertext());
  }

  std::map<std::string, std::string> values;
  std::map<v1::Scope, std::string> all_but;
  std::string rightful, expired, revoked, other_user, other_tenant;
  std::string other_device, revoked_device, suspended_device;
};

TEST_F(Authorisation, EveryCallRefusesAllButItsRightfulCallerAndChangesNothingForThem) {
  for (const Row& row : kRows) {
    SCOPED_TRACE(std::string(row.method) + " { " + row.request + " }");
    const std::string success = row.secret != nullptr ? "SHOWN" : "OK";
    const bool for_operator = row.need == Need::kOperator;
    const bool at_admin_address =
        for_operator || std::string_view(row.method).starts_with("Directory");
    const Bytes before = state();
    for (const std::string& with : tokens_but_the_operators()) {
      EXPECT_EQ(attempt(back, row, with), at_admin_address ? "BAD_TOKEN" : "UNIMPLEMENTED");
      if (row.need == Need::kNoToken) {
        EXPECT_EQ(attempt(front, row, with), "OK") << "a token is neither needed nor any use";
      }
    }
    if (for_operator) {
      EXPECT_EQ(attempt(front, row, operator_token), "UNIMPLEMENTED");
    } else if (row.need != Need::kNoToken) {
      expect_tenants_refused(row);
    }
    EXPECT_TRUE(state() == before) << "a caller who was not entitled changed something";

    if (!for_operator && row.need != Need::kNoToken) {
      EXPECT_EQ(attempt(front, row, only[scope_of(row)]), success) << "the control";
    }
    if (at_admin_address) {
      EXPECT_EQ(attempt(back, row, operator_token), success) << "the operator";
    }
  }
}

TEST(AuthorisationTable, HasARowForEveryRpc) {
  v1::BeginUploadRequest::descriptor();  // Links a file that nothing else here needs.
  std::set<std::string> rpcs;
  // The admin address has services besides these, whose roles access/json_test.cc checks.
  const std::set<std::string> left_out{"access", "maintenance", "monitor", "tuning"};
  for (const auto& entry : std::filesystem::directory_iterator(source_dir() / "proto/smgate/v1")) {
    if (left_out.contains(entry.path().stem())) continue;
    const pb::FileDescriptor* file = pb::DescriptorPool::generated_pool()->FindFileByName(
        "smgate/v1/" + entry.path().filename().string());
    ASSERT_NE(file, nullptr) << entry.path() << " is not linked into this test";
    for (int i = 0; i < file->service_count(); ++i) {
      const pb::ServiceDescriptor* service = file->service(i);
      for (int j = 0; j < service->method_count(); ++j) {
        rpcs.insert(service->name() + "." + service->method(j)->name());
      }
    }
  }
  std::set<std::string> rows;
  for (const Row& row : kRows) rows.insert(row.method);
  EXPECT_EQ(rows, rpcs);
}

}  // namespace
}  // namespace smgate::test
