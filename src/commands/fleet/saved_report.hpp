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

}  // namespace gdr
