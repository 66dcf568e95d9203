#pragma once

#include <nlohmann/json.hpp>

#include "base/wrapped/object_text.hpp"
#include "commands/fleet/fleet.hpp"

// Reading the JSON reports of this or an earlier release.
namespace gdr {

using SavedJson = nlohmann::json;

// Null where it is missing: the inventory is optional, and grows.
const SavedJson& member(const SavedJson& object, std::string_view name);
// Empty for null. The items of a list are joined by commas.
std::string text_of(const SavedJson& value);
std::string text_of(const SavedJson& object, std::string_view name);
Strings texts_of(const SavedJson& list);

// The report as it would be read back from its file.
SavedJson as_saved(const Report& report);

struct SavedReport {
  const SavedJson& json;
  std::string host;  // the report's own; else the launcher's name for it, or the file's
  std::int64_t time = 0;
  Verdict verdict = Verdict::unknown;
  std::string label;  // the launcher's name for the host or the task; empty without one
  std::int64_t line = 0;
};

// Hands over each report in one file or stream, and returns what could not be read, with every host that was named
// there and gave no report.
std::vector<ReadProblem> read_reports(const std::string& source, const ReadPieces& pieces, Detail detail,
                                      const std::function<void(const SavedReport&)>& take);

// A job's report as one report for each of its hosts, in the form of a node's. Each has a member `job` with that
// host's `uses_gdr`, its `gpus` that need GDR, and those `without_gdr`. Throws std::invalid_argument.
std::vector<SavedJson> reports_of_hosts(const SavedJson& job);

// The one report in a text, or the report on a capture. Throws std::invalid_argument, which names the cause.
SavedJson only_report_in(const std::string& source, const std::string& text);
// The text of a file, or of the report on it where it is a ticket's. Throws a Refusal.
std::string read_report_text(const std::string& path);

// Those of these options that the report's run had.
PolicyOptions options_in(const SavedJson& report, std::initializer_list<std::string_view> names);

}  // namespace gdr
