#pragma once

#include "base/reasons.h"
#include "envelope/header.h"
#include "tests/gateway/rig.h"

namespace smgate::test {

using namespace std::literals;
using Recipients = std::vector<envelope::Recipient>;

/// The rig, with short ways to set up groups, archives and limits, and to send to them.
class Office : public Rig {
 protected:
  void set_members(const std::string& id, const Texts& members) {
    v1::PutGroupsRequest request;
    request.add_groups()->set_id(id);
    request.mutable_groups(0)->mutable_members()->Add(members.begin(), members.end());
    const auto response = must(services().registrar.put_groups(operator_of(), request));
    EXPECT_EQ(response.results(0).error().message(), "");
  }

  void make_archive(const v1::Address& device) {
    v1::SetArchiveRequest request;
    *request.mutable_device() = device;
    request.set_archive(true);
    must(services().registrar.set_archive(operator_of(), request));
  }

  void limit(const std::function<void(v1::TenantLimits&)>& change,
             const std::string& tenant = "acme") {
    v1::UpdateTenantRequest request;
    request.set_name(tenant);
    change(*request.mutable_limits());
    must(services().administration.update_tenant(request));
  }

  /// Moves the clock on, and does what the gateway's timers would have done.
  void pass(std::chrono::milliseconds time) {
    clock_offset = clock_offset.load() + time;
    core->retention().enforce(time);
    core->watch();
  }

  /// For exactly these devices, after `adjust` has changed the header.
  v1::Submission seal_for(const Phone& from, const std::vector<const Phone*>& readers,
                          const Bytes& text, const std::function<void(v1::Header&)>& adjust) {
    return seal(from, readers.at(0)->address.user(), text, [&](v1::Header& header, Recipients& to) {
      to.clear();
      for (const Phone* reader : readers) to.push_back(reader->recipient());
      adjust(header);
    });
  }

  static v1::Submission draft_of(const v1::Address& from, const std::string& to,
                                 const Bytes& text) {
    v1::Submission submission;
    v1::Draft& draft = *submission.mutable_draft();
    *draft.mutable_sender() = from;
    draft.set_user(to);
    draft.set_message_id(random_bytes(16));
    draft.set_plaintext(text);
    return submission;
  }

  static v1::Subscription only(const v1::Address& mailbox) {
    v1::Subscription start;
    *start.add_mailboxes() = mailbox;
    return start;
  }

  /// Subscribed, with nothing waiting.
  SubscribeCall listening(const gateway::Caller& caller, const v1::Subscription& start = {}) {
    SubscribeCall call = subscribe(caller, start);
    const v1::SubscribeResponse first = call.receive();
    EXPECT_TRUE(first.caught_up() && first.deliveries().empty());
    return call;
  }
};

inline void as_transient(v1::Header& header) {
  header.set_delivery_class(v1::DELIVERY_CLASS_TRANSIENT);
}

}  // namespace smgate::test
