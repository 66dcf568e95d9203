#include "checks/libraries/library_trials.hpp"

#include "base/fields.hpp"

namespace gdr {
namespace {

TrialKey library_step(std::string_view step, std::string_view gpu) {
  return {.step = Step::library, .gpu = std::string(gpu), .name = std::string(step)};
}

// A key is recognised by making it again.
void read_library_run(LibraryTrials& trials, const TrialKey& key, const std::string& value) {
  const std::string& gpu = key.gpu;
  if (key == library_key::gdrcopy(gpu)) trials.gdrcopy[gpu] = decode<LibraryAttempt>(value);
  if (key == library_key::nccl_interruption(gpu)) trials.nccl[gpu].interruption = decode<NcclInterruption>(value);
  for (const std::size_t rank : {0U, 1U}) {
    if (key == library_key::nccl_log(gpu, rank)) trials.nccl[gpu].ranks.at(rank).log = decode<NcclLog>(value);
    if (key == library_key::nccl_attempt(gpu, rank))
      trials.nccl[gpu].ranks.at(rank).attempt = decode<LibraryAttempt>(value);
  }
}

}  // namespace

namespace library_key {
TrialKey nccl_version() { return {.step = Step::nccl_version}; }
TrialKey ucx_version() { return library_step("ucx-version", ""); }
TrialKey aws_plugin_version() { return library_step("aws-plugin-version", ""); }
TrialKey nccl_attempt(std::string_view gpu, std::size_t rank) { return library_step(say("nccl-rank-{}", rank), gpu); }
TrialKey nccl_log(std::string_view gpu, std::size_t rank) { return library_step(say("nccl-log-{}", rank), gpu); }
TrialKey nccl_interruption(std::string_view gpu) { return library_step("nccl-interruption", gpu); }
TrialKey gdrcopy(std::string_view gpu) { return library_step("gdrcopy", gpu); }
}  // namespace library_key

LibraryTrials read_library_trials(const Recording& recording) {
  const auto answer_to = [&](const TrialKey& key) { return recording.ask(Kind::trial, key.text()); };
  LibraryTrials trials{.nccl_version = answer_to(library_key::nccl_version()).value_or(""),
                       .ucx_version = answer_to(library_key::ucx_version()).value_or(""),
                       .aws_plugin_version = answer_to(library_key::aws_plugin_version()).optional()};
  for (const auto& [question, answer] : recording.answers) {
    if (question.first != Kind::trial || !answer.known()) continue;
    const auto key = TrialKey::parse(question.second);
    if (key && key->step == Step::library) read_library_run(trials, *key, *answer);
  }
  return trials;
}

}  // namespace gdr
