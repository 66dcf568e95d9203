#include <utility>

#include "gdr/check.hpp"

namespace gdr {
namespace {

// Nodes with SR-IOV have thousands of NICs; a few show the pattern.
constexpr std::size_t most_merged_lines = 32;

// Keeps the opening and the closing steps that both fixes share once, with the steps of each in between. So no
// command is parted from the sentence or the command that it depends on.
void merge_steps(Strings& steps, const Strings& more) {
  const auto [own_start, more_start] = std::ranges::mismatch(steps, more);
  const auto [own_end, more_end] = std::mismatch(steps.rbegin(), std::make_reverse_iterator(own_start), more.rbegin(),
                                                 std::make_reverse_iterator(more_start));
  const Strings middle(more_start, more_end.base());
  const bool already_there = !std::ranges::search(steps, middle).empty();
  if (already_there || steps.size() >= most_merged_lines) return;
  steps.insert(own_end.base(), middle.begin(), middle.end());
}

void merge_finding(Finding& kept, const Finding& more) {
  for (const Evidence& evidence : more.evidence) {
    if (kept.evidence.size() < most_merged_lines) add_once(kept.evidence, evidence);
  }
  merge_steps(kept.fix.steps, more.fix.steps);
  merge_steps(kept.fix.alternative, more.fix.alternative);
  kept.fix.reboot = kept.fix.reboot || more.fix.reboot;
  kept.secondary = kept.secondary && more.secondary;
  for (const Location& location : more.locations) add_once(kept.locations, location);
  if (kept.headline == more.headline) return;
  kept.headline.clear();
  kept.headline_names_subjects = false;
}

}  // namespace

Strings all_held_back(const Strings& steps) { return collect(steps, held_back); }

Strings Fix::steps_with_reboot() const {
  Strings all = steps;
  if (reboot && !steps_mention_reboot) all.emplace_back("# Then reboot, when no job is running.");
  return all;
}

void CheckResult::add(Finding finding) {
  if (finding.fix.steps.empty()) {
    finding.fix.steps = usual_fix(finding.code);
    finding.fix.steps_mention_reboot = true;  // `explain` prints them on their own, so they are complete
  }
  const auto [entry, is_new] = merged_.try_emplace({finding.code, finding.status, finding.message});
  Merged& merged = entry->second;
  const Subjects subjects = std::exchange(finding.subjects, {});
  if (is_new) {
    merged.index = findings.size();
    findings.push_back(std::move(finding));
  } else {
    merge_finding(findings.at(merged.index), finding);
  }
  for (const Subject& subject : subjects) {
    if (merged.subjects.insert(subject).second) findings.at(merged.index).subjects.push_back(subject);
  }
}

}  // namespace gdr
