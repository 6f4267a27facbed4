#include "gateway/admin/audit_entries.h"

#include <google/protobuf/util/json_util.h>

#include "envelope/header.h"
#include "gateway/audit/audit_log.h"
#include "smgate/v1/admin.pb.h"

namespace smgate::gateway {
namespace {

using google::protobuf::FieldDescriptor;

bool is_secret(const FieldDescriptor& field) {
  constexpr std::array kWords{"_password_", "_passphrase_", "_pin_",
                              "_code_",     "_token_",      "_secret_"};
  const std::string words = "_" + field.name() + "_";
  return field.type() == FieldDescriptor::TYPE_BYTES ||
         std::ranges::any_of(kWords, [&](auto word) { return words.find(word) != words.npos; });
}

void drop_secrets(Method::Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (is_secret(*field)) {
      reflection.ClearField(&message, field);
    } else if (field->message_type() != nullptr && field->is_repeated()) {
      for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
        drop_secrets(*reflection.MutableRepeatedMessage(&message, field, i));
      }
    } else if (field->message_type() != nullptr) {
      drop_secrets(*reflection.MutableMessage(&message, field));
    }
  }
}

/// Protobuf escapes angle brackets, and then a search for a name that has one would miss it.
std::string with_plain_brackets(std::string_view json) {
  std::string plain;
  while (!json.empty()) {
    size_t length = json.front() == '\\' ? 2 : 1;
    if (json.starts_with("\\u003c") || json.starts_with("\\u003e")) {
      plain += json[5] == 'c' ? '<' : '>';
      length = 6;
    } else {
      plain += json.substr(0, length);
    }
    json.remove_prefix(std::min(length, json.size()));
  }
  return plain;
}

/// The field `tenant`, or that field's name, or the name in a request about a tenant itself.
std::string tenant_in(const Method::Message& message) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  const bool is_about_one = type.name() == "Tenant" || type.name().ends_with("TenantRequest");
  const FieldDescriptor* field = type.FindFieldByName("tenant");
  if (field == nullptr && is_about_one) field = type.FindFieldByName("name");
  if (field == nullptr || field->is_repeated()) return {};
  if (field->message_type() != nullptr) {
    return tenant_in(message.GetReflection()->GetMessage(message, field));
  }
  if (field->type() != FieldDescriptor::TYPE_STRING) return {};
  return message.GetReflection()->GetString(message, field);
}

}  // namespace

v1::AuditEntry audit_entry_for(const Actor& actor, const std::string& action) {
  v1::AuditEntry entry;
  entry.set_actor_kind(actor.is_operator() ? v1::ACTOR_KIND_OPERATOR : v1::ACTOR_KIND_ACCOUNT);
  entry.set_actor(actor.account);
  entry.set_source(actor.source);
  entry.set_action(action);
  if (envelope::check_name("tenant", actor.tenant)) entry.set_tenant(actor.tenant);
  return entry;
}

void note_request(const Method::Message& request, size_t most_bytes, v1::AuditEntry& entry) {
  if (const std::string tenant = tenant_in(request); envelope::check_name("tenant", tenant)) {
    entry.set_tenant(tenant);
  }
  const std::unique_ptr<Method::Message> copy(request.New());
  copy->CopyFrom(request);
  drop_secrets(*copy);
  google::protobuf::util::JsonPrintOptions style;
  style.preserve_proto_field_names = true;
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(*copy, &json, style).ok() || json == "{}")
    return;
  json = with_plain_brackets(json);
  if (const size_t whole = json.size(); whole > most_bytes) {
    while ((static_cast<uint8_t>(json[most_bytes]) >> 6) == 2) --most_bytes;  // Within a character.
    json.resize(most_bytes);
    json += "… (cut from " + std::to_string(whole) + " bytes)";
  }
  entry.set_detail(std::move(json));
}

std::string outcome_of_batch(const Method::Message& response) {
  const FieldDescriptor* results = response.GetDescriptor()->FindFieldByName("results");
  if (results == nullptr || !results->is_repeated() || results->message_type() == nullptr) {
    return kOutcomeOk;
  }
  const FieldDescriptor* error = results->message_type()->FindFieldByName("error");
  if (error == nullptr || error->message_type() != v1::Error::descriptor()) return kOutcomeOk;

  const int count = response.GetReflection()->FieldSize(response, results);
  int failed = 0;
  std::string cause;
  for (int i = 0; i < count; ++i) {
    const auto& result = response.GetReflection()->GetRepeatedMessage(response, results, i);
    if (!result.GetReflection()->HasField(result, error)) continue;
    ++failed;
    if (cause.empty() || cause == reason::kAbortedWithBatch.name) {
      cause =
          static_cast<const v1::Error&>(result.GetReflection()->GetMessage(result, error)).reason();
    }
  }
  return failed == 0 ? kOutcomeOk : failed == count ? cause : "PARTLY_FAILED";
}

}  // namespace smgate::gateway
