#include "gateway/http/json_api.h"

#include <google/protobuf/util/json_util.h>

#include "base/encoding.h"
#include "base/reasons.h"
#include "base/search.h"
#include "envelope/errors.h"
#include "gateway/directory/access.h"
#include "smgate/v1/access.pb.h"
#include "smgate/v1/common.pb.h"

namespace smgate::gateway::http {
namespace {

namespace json = google::protobuf::util;

/// With this prefix a browser takes the cookie only from this very host, and only over TLS.
constexpr std::string_view kCookie = "__Host-smgate=";
constexpr std::string_view kCookieTerms = "; Path=/; Secure; HttpOnly; SameSite=Strict";

unsigned status_for(Code code) {
  switch (code) {
    case Code::kInvalidArgument:
    case Code::kFailedPrecondition:
    case Code::kOutOfRange:
      return 400;
    case Code::kUnauthenticated:
      return 401;
    case Code::kPermissionDenied:
      return 403;
    case Code::kNotFound:
    case Code::kUnimplemented:
      return 404;
    case Code::kAlreadyExists:
    case Code::kAborted:
      return 409;
    case Code::kResourceExhausted:
      return 429;
    case Code::kUnavailable:
      return 503;
    default:
      return 500;
  }
}

Response json_response(unsigned status, const Method::Message& message) {
  json::JsonPrintOptions style;
  style.always_print_primitive_fields = true;
  style.preserve_proto_field_names = true;
  Response response{.status = status, .content_type = "application/json"};
  if (json::MessageToJsonString(message, &response.body, style).ok()) return response;
  return {500, "The response cannot be written as JSON.\n"};
}

Response error_response(const Error& error) {
  Response response = json_response(status_for(error.code), envelope::to_proto(error));
  if (error.retry_after.count() > 0) {
    response.headers["Retry-After"] =
        std::to_string(std::chrono::ceil<std::chrono::seconds>(error.retry_after).count());
  }
  if (error.code == Code::kUnauthenticated) response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

/// A session's token goes in a cookie, where no script can read it.
Response success_response(Method::Message& message) {
  std::string cookie;
  if (message.GetDescriptor() == v1::LogInResponse::descriptor()) {
    std::string& token = *static_cast<v1::LogInResponse&>(message).mutable_token();
    cookie = std::string(kCookie) + std::exchange(token, {}) + std::string(kCookieTerms);
  } else if (message.GetDescriptor() == v1::LogOutResponse::descriptor()) {
    cookie = std::string(kCookie) + std::string(kCookieTerms) + "; Max-Age=0";
  }
  Response response = json_response(200, message);
  if (!cookie.empty()) response.headers["Set-Cookie"] = cookie;
  return response;
}

std::string_view session_cookie(std::string_view cookies) {
  while (!cookies.empty()) {
    const size_t end = std::min(cookies.find(';'), cookies.size());
    if (cookies.starts_with(kCookie)) return cookies.substr(kCookie.size(), end - kCookie.size());
    cookies.remove_prefix(std::min(cookies.find_first_not_of("; ", end), cookies.size()));
  }
  return {};
}

/// A header cannot hold every name, so it is spelt as by JavaScript's encodeURIComponent.
Result<std::string> percent_decoded(std::string_view text) {
  std::string decoded;
  for (size_t at = text.find('%'); at != text.npos; at = text.find('%')) {
    const std::optional<Bytes> byte = from_hex(text.substr(at + 1, 2));
    if (!byte || byte->size() != 1) {
      return reason::kBadRequest("In Smgate-Tenant, % must start two hex digits.");
    }
    decoded.append(text.substr(0, at)).append(*byte);
    text.remove_prefix(at + 3);
  }
  return decoded.append(text);
}

/// A page of another site can send JSON only after a preflight, which is never granted. The
/// browser's word on where the page is from guards the login too, which has no CSRF token.
Status check_sender(const Request& request) {
  const std::string_view site = request.header("sec-fetch-site");
  const std::string_view origin = request.header("origin");
  const bool same_origin =
      site.empty() ? origin.empty() || origin == "https://" + std::string(request.header("host"))
                   : site == "same-origin";
  if (!same_origin) return reason::kCrossSite("Only the console's own pages may call this.");
  constexpr std::string_view kType = "application/json";
  const std::string_view type = request.header("content-type");
  if (request.method != "POST" || !mentions(type.substr(0, kType.size()), kType)) {
    return reason::kBadRequest("A call is a POST with Content-Type: application/json.");
  }
  return {};
}

Result<AdminCall> json_call_of(Request request) {
  SMGATE_TRY(check_sender(request));
  AdminCall call{.token = std::string(bearer_token(request.header("authorization"))),
                 .source = request.peer,
                 .request_bytes = request.body.size()};
  if (const std::string_view cookie = session_cookie(request.header("cookie"));
      call.token.empty() && !cookie.empty()) {
    call.token = cookie;
    call.csrf_token = request.header("x-csrf-token");
  }
  SMGATE_ASSIGN(call.tenant, percent_decoded(request.header("smgate-tenant")));
  call.read = [body = std::move(request.body)](Method::Message& message) -> Status {
    if (body.empty()) return {};
    const auto parsed = json::JsonStringToMessage(body, &message);
    if (parsed.ok()) return {};
    // The parser's words quote the request, which need not be UTF-8.
    std::string problem = std::string(parsed.message()).substr(0, 200);
    std::ranges::replace_if(problem, [](char c) { return c < ' ' || c > '~'; }, ' ');
    return reason::kBadRequest("The request is not a " + message.GetTypeName() +
                               " in JSON: " + problem);
  };
  return call;
}

}  // namespace

void serve_json(AdminApi& api, Request request, Reply reply) {
  const Method* method = api.table().find(std::string_view(request.path).substr(kApiPath.size()));
  if (method == nullptr) {
    return reply(error_response(reason::kUnknownMethod(
        "There is no such method. A path is like /api/smgate.v1.AdminService/ListTenants.")));
  }
  Result<AdminCall> call = json_call_of(std::move(request));
  if (!call) return reply(error_response(call.error()));
  api.call(*method, *std::move(call),
           [reply = std::move(reply)](const Result<AdminApi::Response>& response) {
             reply(response ? success_response(**response) : error_response(response.error()));
           });
}

}  // namespace smgate::gateway::http
