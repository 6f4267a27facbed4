#pragma once

#include <map>

#include "base/reasons.h"
#include "gateway/tuning/tuning.h"
#include "tests/gateway/rig.h"

namespace smgate::test {

/// A rig with a data folder, whose file gives engine.workers and engine.batch_items.
class TunedRig : public Rig {
 protected:
  TunedRig() {
    config.server.data = data.path();
    config.keys_in_file = {"engine.workers", "engine.batch_items"};
    restart();
  }

  gateway::tune::LiveSettings& settings() { return core->tuning().settings(); }

  Result<v1::SettingChange> set(const std::map<std::string, uint64_t>& values,
                                const Texts& resets = {}) {
    v1::ChangeSettingsRequest request;
    request.mutable_set()->insert(values.begin(), values.end());
    for (const std::string& key : resets) request.add_reset_keys(key);
    return settings().change("ann", request);
  }

  v1::Setting setting(gateway::knob::Index index) { return settings().describe().at(index); }

  ScratchDir data;
};

}  // namespace smgate::test
