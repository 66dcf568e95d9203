#include "commands/fleet/coverage.hpp"

namespace gdr {
namespace {

// A report of a capture does not name the kind of its run, and a live run may have left every GPU alone.
Coverage::Depth depth_of(const SavedJson& report) {
  const std::string source = text_of(report, "source");
  const bool proves_nothing = text_of(report, "verdict") == "likely-ready";
  if (source == "live" && !proves_nothing) return Coverage::Depth::live;
  for (const SavedJson& gpu : member(report, "gpus")) {
    const SavedJson& probe = member(gpu, "probe");
    if (proves_nothing ? text_of(probe, "context") == "yes" : probe.is_object()) return Coverage::Depth::live;
  }
  const bool saw_libraries = source == "capture" && !text_of(member(report, "libraries"), "verbs").empty();
  return saw_libraries || is_one_of(source, {"live", "passive"}) ? Coverage::Depth::passive : Coverage::Depth::tree;
}

std::set<std::string> options_that_ask_more(const SavedJson& policy) {
  std::set<std::string> options;
  for (const auto& option : policy.items()) {
    const std::string flag = "--" + replace_all(option.key(), "_", "-");
    if (is_one_of(flag, {"--prove", "--require"})) {
      for (const std::string& item : texts_of(option.value())) options.insert(say("{} {}", flag, item));
    } else if (is_one_of(flag, {"--all-pairs", "--bandwidth", "--like", "--user"}) || flag.starts_with("--expect-")) {
      if (!is_one_of(text_of(option.value()), {"", "no"})) options.insert(flag);
    }
  }
  return options;
}

std::set<std::string> set_of_texts(const SavedJson& list) {
  const Strings texts = texts_of(list);
  return {texts.begin(), texts.end()};
}

}  // namespace

bool Coverage::has_devices_of(const Coverage& other) const {
  const bool has_its_gpus = all_gpus || (!other.all_gpus && std::ranges::includes(gpus, other.gpus));
  const bool has_its_nics = all_nics || (!other.all_nics && std::ranges::includes(nics, other.nics));
  return has_its_gpus && has_its_nics;
}

bool Coverage::includes(const Coverage& other) const {
  const bool has_its_log = kernel_log || !other.kernel_log;
  return depth >= other.depth && has_devices_of(other) && std::ranges::includes(options, other.options) && has_its_log;
}

Coverage coverage_of(const SavedJson& report) {
  // A job's report and a node's never replace each other.
  if (const SavedJson& job = member(report, "job"); job.is_object())
    return {.all_gpus = false, .all_nics = false, .gpus = set_of_texts(member(job, "gpus")), .options = {"job"}};
  Coverage coverage{.depth = depth_of(report),
                    .options = options_that_ask_more(member(report, "policy")),
                    .kernel_log = text_of(member(report, "node"), "kernel_log_read") == "yes"};
  const SavedJson& selection = member(report, "selection");
  if (text_of(selection, "whole_node") != "no") return coverage;
  coverage.all_gpus = member(selection, "gpus").size() >= member(report, "gpus").size();
  // A container's report lists every NIC as selected, although it could open only some.
  coverage.all_nics = !coverage.all_gpus && member(selection, "nics").size() >= member(report, "nics").size();
  if (!coverage.all_gpus) coverage.gpus = set_of_texts(member(selection, "gpus"));
  if (!coverage.all_nics) coverage.nics = set_of_texts(member(selection, "nics"));
  return coverage;
}

}  // namespace gdr
