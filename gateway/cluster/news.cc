#include "gateway/cluster/news.h"

#include "base/byte_io.h"
#include "gateway/cluster/news.pb.h"

namespace smgate::gateway {
namespace {

/// No record or letter has a place of this length, and news does not outlive its epoch.
Bytes place_of_news(const Context& context) {
  return ByteWriter().raw(std::string_view("news")).u64(context.store.mail().epoch()).take();
}

}  // namespace

void tell_peers(const Context& context, const Vault& vault, news::News& message) {
  message.set_version(vault.version());
  const Bytes place = place_of_news(context);
  const Bytes plain = message.SerializeAsString();
  Sealer::Job job{&vault.sealer(), place, plain};
  Sealer::seal(context.engine, {&job, 1});
  context.store.peers()->broadcast(vault.tenant(), std::move(job.output));
}

void tell_peers_of_writes(const Context& context, Vault& vault) {
  if (context.store.peers() == nullptr) return;
  vault.on_write([&context, &vault] {
    news::News message;
    tell_peers(context, vault, message);
  });
}

bool open_news(const Context& context, const Vault& vault, ByteView sealed, news::News& message) {
  if (vault.sealer().has_sealed(sealed)) return false;
  const Bytes place = place_of_news(context);
  Sealer::Job job{&vault.sealer(), place, sealed};
  Sealer::open(context.engine, {&job, 1});
  return job.ok && message.ParseFromString(job.output);
}

}  // namespace smgate::gateway
