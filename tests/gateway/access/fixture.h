#pragma once

#include <google/protobuf/text_format.h>

#include "base/await.h"
#include "gateway/admin/admin_api.h"
#include "smgate/v1/access.pb.h"
#include "tests/gateway/rig.h"

namespace smgate::test {

inline const std::string kPassword = "correct horse battery";

/// The admin API over the rig's core, called in protobuf's text format.
class AdminRig : public Rig {
 protected:
  AdminRig() { open_api(); }
  ~AdminRig() override { api.reset(); }

  void open_api() {
    api = must(
        gateway::AdminApi::open(services(), core->deployment_vault(), master_key, core->methods()));
    operator_token = core->identity().operator_token();
  }
  /// With `restored`, the store comes back under a new epoch, as it does from a backup.
  void reopen(bool restored = false) {
    api.reset();
    core.reset();
    if (restored) overwrite_in_store(scratch.path(), "default", "epoch", "restored");
    restart();
    open_api();
  }

  Result<gateway::AdminApi::Response> call(const std::string& name, const std::string& text,
                                           const std::string& token) {
    for (const auto& [path, method] : api->table().methods()) {
      if (!path.ends_with("/" + name)) continue;
      gateway::AdminCall asked{.token = token, .source = source, .tenant = "acme"};
      asked.request_bytes = text.size();
      asked.read = [&](google::protobuf::Message& request) {
        EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &request)) << text;
        return Status();
      };
      const gateway::Method& found = method;
      return await<Result<gateway::AdminApi::Response>>(
          [&](const auto& done) { api->call(found, std::move(asked), done); });
    }
    throw std::runtime_error("there is no method " + name);
  }

  /// OK, or the reason.
  std::string attempt(const std::string& name, const std::string& text, const std::string& token) {
    const auto response = call(name, text, token);
    return response ? "OK" : response.error().reason;
  }

  template <class Response>
  Response get(const std::string& name, const std::string& text, const std::string& token) {
    return static_cast<const Response&>(*must(call(name, text, token)));
  }

  void operate(const std::string& name, const std::string& text) {
    must(call(name, text, operator_token));
  }

  void add_account(const std::string& name, const std::string& role) {
    operate("CreateAccount",
            "name: '" + name + "' roles: ADMIN_ROLE_" + role + " password: '" + kPassword + "'");
  }
  static std::string login(const std::string& name, const std::string& password = kPassword) {
    return "name: '" + name + "' password: '" + password + "'";
  }
  std::string log_in(const std::string& name) {
    return get<v1::LogInResponse>("LogIn", login(name), "").token();
  }
  bool is_in_force(const std::string& token) { return call("ListTenants", "", token).ok(); }

  /// Oldest first, of the last 500.
  std::vector<v1::AuditEntry> entries(const std::string& filter = {}) {
    const auto page = get<v1::ListAuditResponse>(
        "ListAudit", "page_size: 500 filter { " + filter + " }", operator_token);
    return {page.entries().rbegin(), page.entries().rend()};
  }
  Texts summaries(const std::string& filter = {}) {
    Texts lines;
    for (const v1::AuditEntry& entry : entries(filter)) {
      lines.push_back(entry.actor() + " " + entry.action() + " " + entry.outcome());
    }
    return lines;
  }

  void pass(std::chrono::milliseconds time) { clock_offset = clock_offset.load() + time; }

  std::unique_ptr<gateway::AdminApi> api;
  std::string operator_token;
  std::string source = "192.0.2.1";
};

}  // namespace smgate::test
