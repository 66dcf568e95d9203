#include "sources/capture/capture.hpp"

#include "base/fields.hpp"
#include "checks/host/excerpts.hpp"
#include "checks/proof/trial_key.hpp"
#include "checks/proof/trials.hpp"

namespace gdr {
namespace {

// The first release recorded no domain for a result. It called only these libraries, which the call's name tells apart.
void add_domain(Fields& record) {
  constexpr std::array<std::pair<std::string_view, Domain>, 4> prefixes{
      {{"ibv_", Domain::system}, {"cu", Domain::cuda}, {"nvml", Domain::nvml}, {"nccl", Domain::nccl}}};
  if (record.find("domain") || !record.find("code")) return;
  for (const auto& [prefix, domain] : prefixes) {
    if (record.text("call").starts_with(prefix)) record.store("domain", domain);
  }
}

// The first release recorded a fatal error only as the result of the step that met it.
void add_fatal_error(Recording& recording, const TrialKey& key, const std::string& answer) {
  constexpr std::array steps{Step::cuda, Step::dmabuf_export, Step::vmm_allocation, Step::vmm_export};
  const auto result = decode<CallResult>(answer);
  if (!has(steps, key.step) || !result.is_fatal_gpu_error()) return;
  const TrialKey fatal{.step = Step::fatal_error, .gpu = key.gpu};
  recording.answers.try_emplace({Kind::trial, fatal.text()}, encode(result));
}

void migrate_trial(Recording& recording, const TrialKey& key, Answer& answer) {
  Fields record(*answer);
  if (!record.find("call")) return;
  add_domain(record);
  // The first release recorded a failed fork as a crash.
  if (key.step == Step::interruption && record.text("call") == "fork") {
    record.store("reason", Interruption::Reason::own_failure);
  }
  answer = record.encode();
  add_fatal_error(recording, key, *answer);
}

// The first two releases listed the whole of a GID table, and stopped reading it after eight unused entries.
void drop_unread_gids(const Recording& recording, const std::string& folder, Answer& listing) {
  constexpr std::ptrdiff_t unused_run = 8;
  const auto entry = [&](const std::string& index) { return recording.ask(Kind::file, say("{}/{}", folder, index)); };
  const auto was_read = [&](const std::string& index) {
    return entry(index).known() || entry(index).gap() != Gap::not_captured;
  };
  const Strings read = filter(split(*listing, "\n"), was_read);
  const auto is_unused = [&](const std::string& index) { return is_unused_gid(entry(index).value_or("")); };
  if (std::ranges::count_if(read, is_unused) >= unused_run) listing = join(read, "\n");
}

// The first two releases had a key of its own for NCCL's version.
void rename_version_key(Recording& recording) {
  auto answer = recording.answers.extract({Kind::trial, "nccl"});
  if (answer) recording.answers[{Kind::trial, library_key("nccl-version").text()}] = answer.mapped();
}

}  // namespace

void migrate(Recording& recording) {
  rename_version_key(recording);
  for (auto& [question, answer] : recording.answers) {
    const auto& [kind, key] = question;
    if (!answer.known()) continue;
    if (kind == Kind::list && key.ends_with("/gids")) drop_unread_gids(recording, key, answer);
    const auto trial = kind == Kind::trial ? TrialKey::parse(key) : std::nullopt;
    if (trial) migrate_trial(recording, *trial, answer);
  }
}

}  // namespace gdr
