#pragma once

#include <functional>
#include <map>
#include <memory>

#include "gdr/formats/render.hpp"

namespace gdr {

// What a fleet needs of one report. Like nodes share their profile and their finding, which keeps 100,000 small.
struct NodeReport {
  using Profile = std::map<std::string, std::string>;  // fact -> value; "hardware" says which nodes are alike
  struct Outcome {
    Verdict verdict = Verdict::unknown;
    std::string root_cause, summary;
    Strings fix, warnings;
    bool partial = false;  // not all of its GPUs were in scope
    auto operator<=>(const Outcome&) const = default;
  };

  std::string host;
  std::int64_t time = 0;
  const Outcome* outcome = nullptr;
  const Profile* profile = nullptr;
};

struct FleetSummary {
  struct Group {
    Verdict verdict;
    std::string root_cause;
    Strings hosts, fix;  // the fix is the first host's
  };
  struct Outlier {
    Strings hosts;
    std::string fact, value, majority;
  };
  struct Problem {
    std::string source, reason;
  };

  std::vector<NodeReport> nodes;
  std::vector<Group> groups;  // the broken first
  std::map<std::string, Strings> warnings;
  std::vector<Outlier> outliers;
  Strings missing, stale, partial;
  std::vector<Problem> unreadable;

  int exit_status() const;
};

class Fleet {
 public:
  using ReadPieces = std::function<void(const std::function<void(std::string_view)>&)>;

  Fleet();
  ~Fleet();
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;

  // Finds the reports in one file or stream, among prefixes and other text.
  void read(const std::string& source, const ReadPieces& pieces);
  void note_unreadable(const std::string& source, const std::string& reason);
  // It points into the fleet.
  FleetSummary summarise(const Strings& expected, std::optional<std::int64_t> stale_before) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// "gpu[001-017,042]", as Slurm writes and reads them.
std::string fold_hosts(Strings hosts);
// Names and folded lists, one per line or separated by commas. Throws std::invalid_argument, which names the line.
Strings parse_host_list(std::string_view file);

std::string fleet_text(const FleetSummary& summary, const Style& style);
std::string fleet_json(const FleetSummary& summary, const Style& style);
std::string fleet_csv(const FleetSummary& summary);

}  // namespace gdr
