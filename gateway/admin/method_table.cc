#include "gateway/admin/method_table.h"

#include <google/protobuf/descriptor.h>

#include <cstdlib>

#include "base/reasons.h"
#include "gateway/telemetry/log.h"

namespace smgate::gateway {

Status Actor::require(Roles any_of) const {
  if ((roles & any_of) != 0) return {};
  std::string names;
  for (const auto& [role, name] : {std::pair{kSystem, "system"}, std::pair{kSecurity, "security"},
                                   std::pair{kAuditor, "audit"}}) {
    if ((any_of & role) != 0) names += (names.empty() ? "" : " or ") + std::string(name);
  }
  if (names.empty()) return reason::kNotAllowed("This is for the operator, on the gateway's host.");
  return reason::kNotAllowed("This needs the " + names + " administrator's role.");
}

const Method* MethodTable::find(std::string_view path) const {
  const auto found = methods_.find(path);
  return found == methods_.end() ? nullptr : &found->second;
}

void MethodTable::insert(const google::protobuf::Descriptor& request,
                         const google::protobuf::Descriptor& response, Rule rule,
                         Method::Handler handler) {
  const google::protobuf::FileDescriptor& file = *request.file();
  for (int i = 0; i < file.service_count(); ++i) {
    const google::protobuf::ServiceDescriptor& service = *file.service(i);
    for (int j = 0; j < service.method_count(); ++j) {
      const google::protobuf::MethodDescriptor* method = service.method(j);
      const std::string path = service.full_name() + "/" + method->name();
      if (method->input_type() == &request && method->output_type() == &response &&
          !method->client_streaming() && !method->server_streaming() && !methods_.contains(path)) {
        methods_[path] = {method, rule, std::move(handler)};
        return;
      }
    }
  }
  log::write(log::Level::kError, "No unary method is left that takes " + request.full_name() +
                                     " and gives " + response.full_name() + ".");
  std::abort();
}

}  // namespace smgate::gateway
