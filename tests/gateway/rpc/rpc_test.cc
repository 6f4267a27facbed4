// The gateway as gRPC's own client sees it, with no SDK in between.

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/sync_stream.h>

#include <regex>
#include <set>
#include <thread>

#include "base/file.h"
#include "smgate/v1/relay.grpc.pb.h"
#include "tests/support/gateway_process.h"
#include "tests/support/results.h"
#include "tests/support/vectors.h"

namespace smgate::test {
namespace {

using namespace std::literals;
namespace fs = std::filesystem;

struct Answer {
  grpc::StatusCode code{};
  std::string reason;
  Bytes response;
};

/// Sends one request to a method of either kind, since on the wire they are the same.
Answer call(const std::string& address, const std::string& root, const std::string& method,
            const Bytes& request, const std::string& token = {}) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto channel = grpc::CreateCustomChannel(address, grpc::SslCredentials({root}), arguments);
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + 1min);
  if (!token.empty()) context.AddMetadata("authorization", "Bearer " + token);
  context.AddMetadata("smgate-tenant-bin", "acme");

  using Factory = grpc::internal::ClientReaderWriterFactory<grpc::ByteBuffer, grpc::ByteBuffer>;
  const std::unique_ptr<grpc::ClientReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>> stream(
      Factory::Create(channel.get(), {method.c_str(), grpc::internal::RpcMethod::BIDI_STREAMING},
                      &context));
  const grpc::Slice slice(request);
  stream->WriteLast(grpc::ByteBuffer(&slice, 1), {});
  Answer answer;
  for (grpc::ByteBuffer buffer; stream->Read(&buffer);) {
    grpc::Slice whole;
    if (buffer.DumpToSingleSlice(&whole).ok()) answer.response.append(whole.begin(), whole.end());
  }
  answer.code = stream->Finish().error_code();
  const auto& trailers = context.GetServerTrailingMetadata();
  if (const auto found = trailers.find("smgate-reason"); found != trailers.end()) {
    answer.reason.assign(found->second.data(), found->second.size());
  }
  return answer;
}

/// Runs a program to its end, and gives its exit status and its stderr.
std::pair<int, std::string> run(const fs::path& folder, std::vector<std::string> arguments) {
  fs::remove(folder / "errors");
  const auto child = must(tools::ChildProcess::start(
      {.arguments = std::move(arguments), .errors = folder / "errors", .folder = folder}));
  const int status = child->wait(1min).value();
  return {status, must(read_file(folder / "errors"))};
}

class Rpc : public testing::Test {
 protected:
  Rpc() { gateway.add_tenant("acme"); }

  Answer call_public(const std::string& method, const Bytes& request,
                     const std::string& token = {}) {
    return call(gateway.address(), gateway.contact().tls_root(), method, request, token);
  }
  Answer call_admin(const std::string& method, const Bytes& request,
                    const std::string& token = {}) {
    return call(gateway.admin_address(), gateway.operator_credential().contact().tls_root(), method,
                request, token);
  }

  /// What `smgate serve` says as it refuses to start on this gateway's data.
  std::string refusal(const std::string& listen = "127.0.0.1:0", const fs::path& data = {}) {
    const auto [status, errors] =
        run(scratch.path(), {smgate_program(), "serve", "--listen", listen, "--admin-listen",
                             "127.0.0.1:0", "--data", data.empty() ? gateway.data_dir() : data});
    EXPECT_EQ(status, 1) << errors;
    return errors;
  }

  ScratchDir scratch;
  GatewayProcess gateway;
};

TEST_F(Rpc, MetadataCannotMoveATokenToAnotherTenant) {
  gateway.add_held_device("acme", {"ann", "held"});
  gateway.add_tenant("rival");
  const auto users = [&](const std::string& tenant) {
    return call_public("/smgate.v1.DirectoryService/ListUsers", "",
                       gateway.add_backend(tenant).token());
  };
  EXPECT_NE(users("acme").response.find("ann"), Bytes::npos);
  EXPECT_EQ(users("rival").response, "");
}

TEST_F(Rpc, ServesHealthAndReflection) {
  const Bytes serving = "\x08\x01";
  EXPECT_EQ(call_public("/grpc.health.v1.Health/Check", "").response, serving);
  EXPECT_EQ(call_admin("/grpc.health.v1.Health/Check", "").response, serving);

  const std::string reflection = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo";
  const Bytes list_services = "\x3a\x01*";
  const Bytes file_containing_symbol = "\x22\x16smgate.v1.RelayService";
  EXPECT_NE(call_public(reflection, list_services).response.find("smgate.v1.LoginService"),
            Bytes::npos);
  EXPECT_NE(call_admin(reflection, list_services).response.find("smgate.v1.AdminService"),
            Bytes::npos);
  EXPECT_NE(call_public(reflection, file_containing_symbol).response.find("SubmitRequest"),
            Bytes::npos);
}

TEST_F(Rpc, MalformedAndOversizedRequestsAreRefusedByName) {
  const std::string token = gateway.add_backend("acme").token();
  const std::string submit = "/smgate.v1.RelayService/Submit";
  EXPECT_EQ(call_public(submit, "\xff\xff", token).reason, "BAD_REQUEST");
  EXPECT_EQ(call_public("/smgate.v1.LoginService/Login", "\xff\xff").reason, "BAD_REQUEST");
  EXPECT_EQ(call_public(submit, Bytes((8 << 20) + 1, '\0'), token).reason, "TOO_LARGE");
  EXPECT_EQ(call_public(submit, "", token).code, grpc::OK);
}

TEST_F(Rpc, ARequestOfTinyFieldsIsRefusedByEveryKindOfCall) {
  const std::string token = gateway.add_backend("acme").token();
  Bytes dense;
  while (dense.size() <= 2 << 20) dense += "\x7a\x00"sv;
  for (const std::string method : {"RelayService/Submit", "RelayService/WatchMail",
                                   "AttachmentService/PutChunks", "DirectoryService/LookUpUsers"}) {
    EXPECT_EQ(call_public("/smgate.v1." + method, dense, token).reason, "TOO_LARGE") << method;
  }
  const std::string list = "/smgate.v1.AdminService/ListTenants";
  const std::string operators = gateway.operator_credential().token();
  EXPECT_EQ(call_admin(list, dense, operators).reason, "TOO_LARGE");
  EXPECT_EQ(call_admin(list, dense.substr(2), operators).code, grpc::OK);
}

TEST_F(Rpc, TransfersWithoutChunksMustBeShort) {
  const std::string token = gateway.add_backend("acme").token();
  const Bytes long_field = "\x7a\x80\x40" + Bytes(8192, 'x');
  for (const std::string method : {"BeginUpload", "GetChunks", "PutChunks"}) {
    const Answer answer = call_public("/smgate.v1.AttachmentService/" + method, long_field, token);
    EXPECT_EQ(answer.reason == "TOO_LARGE", method != "PutChunks") << method;
  }
}

TEST_F(Rpc, RevocationEndsAStreamWhoseClientHasStoppedReading) {
  gateway.add_held_device("acme", {"bot", "held"});
  const auto reader = must(gateway.admin().create_token("acme"));
  v1::SubmitRequest request;
  v1::Draft& draft = *request.add_submissions()->mutable_draft();
  draft.mutable_sender()->set_user("bot");
  draft.mutable_sender()->set_device("held");
  draft.set_user("bot");
  draft.set_message_id(Bytes(16, 'i'));
  draft.set_plaintext(Bytes(3 << 20, 'x'));
  call_public("/smgate.v1.RelayService/Submit", request.SerializeAsString(),
              reader.credential().token());

  grpc::ChannelArguments small_window;
  small_window.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  small_window.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + 1min);
  context.AddMetadata("authorization", "Bearer " + reader.credential().token());
  const auto stub = v1::RelayService::NewStub(grpc::CreateCustomChannel(
      gateway.address(), grpc::SslCredentials({gateway.contact().tls_root()}), small_window));
  const auto stream = stub->Subscribe(&context);
  v1::SubscribeRequest start;
  start.mutable_start();
  ASSERT_TRUE(stream->Write(start));
  for (int i = 0; i < 3000 && must(gateway.admin().stats()).delivered() == 0; ++i)
    std::this_thread::sleep_for(10ms);

  must(gateway.admin().revoke_token("acme", reader.info().id()));
  while (stream->Write({})) std::this_thread::sleep_for(50ms);
  v1::SubscribeResponse response;
  EXPECT_FALSE(stream->Read(&response));
  EXPECT_EQ(stream->Finish().error_code(), grpc::CANCELLED);
}

TEST_F(Rpc, RefusesToStartOnABusyPortOrFolderOrWithoutItsMasterKey) {
  EXPECT_NE(refusal(gateway.address(), scratch.path() / "other")
                .find("Cannot listen on " + gateway.address()),
            std::string::npos);
  EXPECT_NE(refusal().find("another gateway is using it"), std::string::npos);
  ASSERT_EQ(gateway.terminate(), 0);

  const fs::path key = gateway.data_dir() / "master.key";
  EXPECT_EQ(fs::status(key).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  const Bytes original = must(read_file(key));
  fs::remove(key);
  EXPECT_NE(refusal().find("is missing"), std::string::npos);
  EXPECT_FALSE(fs::exists(key));
  must(write_private_file(key, Bytes(64, '0'), IfExists::kReplace));
  EXPECT_NE(refusal().find("does not open this store"), std::string::npos);

  must(write_private_file(key, original + "\r\n", IfExists::kReplace));
  gateway.restart();
  EXPECT_EQ(must(gateway.admin().list_tenants()).size(), 1U);
}

TEST_F(Rpc, DevicesEnrolUnderTheOperatorsOwnCertificate) {
  const auto [status, errors] =
      run(scratch.path(), {"/usr/bin/env", "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                           "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=own", "-addext",
                           "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "own.pem"});
  ASSERT_EQ(status, 0) << errors;
  const std::string own = (scratch.path() / "own.pem").string();
  ASSERT_EQ(gateway.terminate(), 0);
  gateway.restart("[tls]\ncertificate = '" + own + "'\nroot = '" + own + "'\nkey = '" +
                  (scratch.path() / "key.pem").string() + "'\n");
  EXPECT_EQ(gateway.invite("acme", {"ann", "laptop"}).contact().tls_root(),
            gateway.contact().tls_root() + must(read_file(own)));
  EXPECT_TRUE(succeeded(gateway.enrol("acme", {"ann", "phone"}).connection().limits()));
}

TEST(Reasons, AreExactlyThoseInTheManual) {
  const auto names = [](const char* file, const char* pattern) {
    const Bytes text = must(read_file(source_dir() / file));
    const std::regex regex(pattern);
    return std::set<std::string>(std::sregex_token_iterator(text.begin(), text.end(), regex, 1),
                                 {});
  };
  const auto in_code = names("base/reasons.h", "\"([A-Z_]+)\"\\}");
  EXPECT_GT(in_code.size(), 30U);
  EXPECT_EQ(in_code, names("docs/api.md", "\n\\| `([A-Z_]+)` \\| [A-Z_]+ \\|"));
}

}  // namespace
}  // namespace smgate::test
