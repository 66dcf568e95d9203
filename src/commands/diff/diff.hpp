#pragma once

#include "commands/fleet/coverage.hpp"
#include "commands/fleet/inventory.hpp"

namespace gdr {

// One side of a comparison: the text of a report or of a capture, and the name of its file.
struct DiffInput {
  std::string source;
  std::string text;
};

// What is compared of one node's report, which must outlive it.
struct Snapshot {
  const SavedJson& json;
  Inventory inventory = inventory_of(json, Detail::full);
  Coverage coverage = coverage_of(json);
  std::vector<double> bandwidths = bandwidths_of(json, inventory.nics);
  std::set<std::string> rails = active_rails_in(json);
  std::map<std::string, TriedRoutes> routes = tried_routes_by_nic(json);

  bool tried_all_pairs() const { return coverage.options.contains("--all-pairs"); }
};

struct Diff {
  struct Side {
    std::string host;
    std::string time;
    std::string tool_version;
    std::string folder;  // where folders are compared; the rest is then of the latest report
  };
  struct Change {
    enum class Kind { outcome, finding, fact, counter };

    Kind kind = Kind::fact;
    std::string fact;     // for a finding, its code
    std::string subject;  // empty for a fact of the whole node
    std::string label;    // the subject, as messages name it
    std::string from;     // empty where there was none
    std::string to;
    bool worse = false;
    std::optional<Code> code;    // the finding's own, or that of the finding that a fact's loss leads to
    std::string pci;             // of the subject
    bool is_gpu = false;         // the subject
    bool used_by_jobs = false;   // the subject is a GPU, or was a rail
    bool is_incidental = false;  // these two are its fact's
    bool is_route = false;
    std::string host;  // only where two folders are compared
  };

  Side before;
  Side after;
  std::vector<Change> changes;        // by kind
  std::vector<ReadProblem> left_out;  // what could not be read in the folders
};
constexpr auto names_of(Diff::Change::Kind /*unused*/) {
  return std::to_array<std::string_view>({"outcome", "finding", "fact", "counter"});
}

Diff::Side side_of(const SavedJson& report);

// These two throw std::invalid_argument, which names the file and the cause.
SavedJson report_in(const DiffInput& input);
Diff compare_reports(const DiffInput& before, const DiffInput& after);

Diff compare_nodes(const Snapshot& before, const Snapshot& after);
// Host by host.
Diff compare_folders(const std::string& before, const std::string& after);

// Nothing where neither file is a report of `fabric`. Throws std::invalid_argument where only one is.
std::optional<Diff> compare_fabric_reports(const DiffInput& before, const DiffInput& after);

struct FindingDifferences {
  std::vector<Diff::Change> changes;  // without labels
  std::set<std::string> set_aside;    // the codes that differ only because one run looked at more
};
// `successors` leads from an old device's name or address to that of the new one in its slot.
FindingDifferences compare_findings(const Snapshot& before, const Snapshot& after,
                                    const std::map<std::string, std::string>& successors);
// The route that a finding of this code closes. Such a finding is only a note while the other route works.
std::optional<Route> route_closed_by(std::string_view code);

// Changes that differ only in their device.
struct ChangeLine {
  const Diff::Change* first = nullptr;
  Strings labels;
  Strings subjects;

  // "firmware on mlx5_0, mlx5_1 and 6 more"
  std::string what(std::size_t most_devices) const;
};
std::vector<ChangeLine> change_lines(const std::vector<Diff::Change>& changes);

std::string diff_text(const Diff& diff, const Style& style);
std::string diff_json(const Diff& diff, const Style& style);

inline constexpr std::array diff_formats{Format<Diff>{"text", diff_text}, Format<Diff>{"json", diff_json}};

}  // namespace gdr
