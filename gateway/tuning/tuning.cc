#include "gateway/tuning/tuning.h"

namespace smgate::gateway {
namespace {

std::string author_of(const Actor& actor) {
  return actor.is_operator() ? "operator" : actor.account;
}

}  // namespace

void Tuning::load() {
  tuner_.clean_up();
  settings_.restore();
}

template <class Response>
Result<Response> Tuning::answer(const Result<v1::SettingChange>& change) const {
  SMGATE_TRY(change);
  Response response;
  if (!change->edits().empty()) *response.mutable_change() = *change;
  for (v1::Setting& setting : settings_.describe()) *response.add_settings() = std::move(setting);
  return response;
}

void Tuning::add_to(MethodTable& methods) {
  const Rule looking{kAnyRole, Pool::kReader, Audit::kIfRefused};
  // Testing a GPU may take seconds, which a revocation must not wait for.
  const Rule changing{kSystem, Pool::kErrand, Audit::kAlways};

  methods.add<v1::ListSettingsRequest>(looking, [this](const Actor&, const auto&) {
    v1::ListSettingsResponse response;
    for (v1::Setting& setting : settings_.describe()) *response.add_settings() = std::move(setting);
    response.set_toml(tune::to_toml(settings_.values()));
    return Result<v1::ListSettingsResponse>(std::move(response));
  });
  methods.add<v1::ListSettingChangesRequest>(looking, [this](const Actor&, const auto&) {
    v1::ListSettingChangesResponse response;
    for (v1::SettingChange& change : settings_.history()) {
      *response.add_changes() = std::move(change);
    }
    return Result<v1::ListSettingChangesResponse>(std::move(response));
  });
  methods.add<v1::ChangeSettingsRequest>(changing, [this](const Actor& actor, const auto& request) {
    return answer<v1::ChangeSettingsResponse>(settings_.change(author_of(actor), request));
  });
  methods.add<v1::UndoSettingChangeRequest>(changing, [this](const Actor& actor,
                                                             const auto& request) {
    return answer<v1::UndoSettingChangeResponse>(settings_.undo(author_of(actor), request.id()));
  });

  methods.add<v1::StartAutoTuneRequest>(
      changing,
      [this](const Actor& actor, const auto& request) -> Result<v1::StartAutoTuneResponse> {
        v1::StartAutoTuneResponse response;
        SMGATE_ASSIGN(*response.mutable_tune(), tuner_.start(author_of(actor), request));
        return response;
      });
  methods.add<v1::GetAutoTuneRequest>(looking, [this](const Actor&, const auto&) {
    v1::GetAutoTuneResponse response;
    if (v1::AutoTune last = tuner_.latest(); last.id() != 0) {
      *response.mutable_tune() = std::move(last);
    }
    return Result<v1::GetAutoTuneResponse>(std::move(response));
  });
  methods.add<v1::CancelAutoTuneRequest>(changing, [this](const Actor&, const auto& request) {
    tuner_.cancel(request.id());
    return Result<v1::CancelAutoTuneResponse>(v1::CancelAutoTuneResponse());
  });
  methods.add<v1::ApplyAutoTuneRequest>(changing, [this](const Actor& actor, const auto& request) {
    return answer<v1::ApplyAutoTuneResponse>(tuner_.apply(author_of(actor), request.id()));
  });
}

}  // namespace smgate::gateway
