
#include "commands/explain/explain.hpp"

namespace gdr {
namespace {

// These lie in a job's own settings, limits or image.
Scope scope_of(Code code) {
  using enum Code;
  constexpr std::array of_process{env_disables_gdr,       env_value_ignored,    memlock_low,
                                  device_missing,         gpu_hidden,           job_without_gdr,
                                  shm_too_small,          nccl_plugin_missing,  verbs_library_missing,
                                  verbs_provider_missing, cuda_library_missing, uverbs_node_missing};
  return has(of_process, code) ? Scope::process : Scope::node;
}

Subjects subjects_of(const Match& match) {
  Subjects subjects;
  for (const NamedDevice& device : match.devices) subjects.emplace_back(device.pci, device.host);
  if (!subjects.empty()) return subjects;
  for (const std::string& host : match.hosts) subjects.emplace_back("", host);
  return subjects;
}

// The fix of a cause that is only a guess is held back, behind the command that would settle it.
Strings steps_for(const Match& match, const std::optional<CommonPeer>& common_peer) {
  const Code likeliest = match.candidates[0];
  if (match.candidates.size() == 1) return usual_fix(likeliest);
  const NextStep next = next_step({.matches = {match}, .common_peer = common_peer});
  Strings steps{"# " + next.advice};
  if (!next.command.empty()) steps.push_back(next.command);
  steps.push_back(say("# If it is {}:", name_of(likeliest)));
  append(steps, all_held_back(usual_fix(likeliest)));
  return steps;
}

}  // namespace

std::string other_causes(const Match& match) {
  Strings others = collect(match.candidates, [](Code code) { return std::string(name_of(code)); });
  others.erase(others.begin());
  return others.empty() ? "" : say(" Other possible causes: {}.", join(others, ", "));
}

Finding finding_of(const Match& match, const std::optional<CommonPeer>& common_peer) {
  const Code code = match.candidates.at(0);
  const Sighting& first = match.first;
  const std::string place = say("line {}{}{}", first.line, first.file.empty() ? "" : " of ", first.file);
  const std::string meaning = match.hint.empty() ? say("The log suggests that {}.", entry(code).title) : match.hint;
  return {.code = code,
          .status = match.weight == Weight::notice ? Status::info : Status::fail,
          .scope = scope_of(code),
          .confidence = match.candidates.size() == 1 ? Confidence::proven : Confidence::suspected,
          .subjects = subjects_of(match),
          .message = meaning + other_causes(match),
          .evidence = {{place, first.quote}},
          .fix = {.steps = steps_for(match, common_peer)},
          .secondary = match.weight > Weight::error,
          .check = "job.log"};
}

}  // namespace gdr
