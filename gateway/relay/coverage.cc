#include "gateway/relay/coverage.h"

#include "gateway/refusals.h"

namespace smgate::gateway {

Result<Coverage> Coverage::of(const Config& config, const Caller& caller,
                              const google::protobuf::RepeatedPtrField<v1::Address>& named) {
  SMGATE_TRY(check_item_count(config, named.size()));
  std::set<MailboxId> mailboxes;
  for (const v1::Address& address : named) {
    if (!caller.may_act_as(address)) return not_covered();
    SMGATE_ASSIGN(const DeviceRef device, caller.tenant->directory().device(address));
    mailboxes.insert(device->mailbox);
  }
  if (caller.device) mailboxes.insert(caller.device->mailbox);
  Coverage coverage;
  coverage.fixed_.assign(mailboxes.begin(), mailboxes.end());
  return coverage;
}

std::optional<std::vector<MailboxId>> Coverage::mailboxes(const Caller& caller) const {
  if (!fixed_.empty()) return fixed_;
  if (caller.grant->users.empty()) return std::nullopt;
  std::vector<MailboxId> found;
  for (const std::string& id : caller.grant->users) {
    const Result<UserRef> user = caller.tenant->directory().user(id);
    if (!user) continue;
    for (const Device& device : (*user)->devices) found.push_back(device.mailbox);
  }
  return found;
}

}  // namespace smgate::gateway
