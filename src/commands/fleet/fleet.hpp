#pragma once

#include <functional>
#include <map>
#include <memory>

#include "base/hosts.hpp"
#include "commands/job/report.hpp"
#include "core/pages/render.hpp"

namespace gdr {

// Calls its argument with each piece of a file or stream.
using ReadPieces = std::function<void(const std::function<void(std::string_view)>&)>;

// Higher is worse.
inline int severity(Verdict verdict) {
  constexpr std::array order{Verdict::ready, Verdict::likely_ready, Verdict::unknown, Verdict::not_ready};
  return static_cast<int>(std::ranges::find(order, verdict) - order.begin());
}

struct ReadProblem {
  std::string source;
  std::string host;  // empty where the input names none
  std::string reason;
};

// How a node's run ended. Nodes that ended alike share one, which keeps a large fleet small.
struct NodeOutcome {
  Verdict verdict = Verdict::unknown;
  std::string root_cause;
  Strings subjects;  // of the root cause
  std::string summary;
  std::string where;         // the interface, slot and GUID of a faulty NIC
  bool has_own_fix = false;  // its report has other steps than the usual ones for the code
  bool fix_needs_reboot = false;
  std::map<std::string, Strings> warnings;  // code -> subjects
  std::string unlike_good_node;             // under --like, the versions and settings that differ
  bool partial = false;                     // not all of its devices were in scope
  std::optional<JobAnswer> uses_gdr;        // where the report is about a job
  Strings gpus_without_gdr;

  auto operator<=>(const NodeOutcome&) const = default;
};

struct FleetSummary {
  struct Member {
    std::string host;
    std::int64_t time = 0;
    const NodeOutcome* outcome = nullptr;
    std::string_view source;  // the file of its report
    std::int64_t line = 0;
    bool stale = false;
    std::size_t job_gpus = 0;  // that need GDR, by the reports about jobs
  };
  // The hosts with one finding.
  struct Affected {
    Strings hosts;
    std::map<Strings, Strings> hosts_by_subjects;
  };
  struct Group : Affected {
    Verdict verdict = Verdict::unknown;
    std::string root_cause;
    std::optional<JobAnswer> uses_gdr;
    Fix fix;                    // this program's for the code, since anyone may have edited a report
    bool needs_reboot = false;  // a report says so
    bool fixes_differ = false;  // a report has other steps, as where they name a device
  };
  struct Outlier {
    Strings hosts;
    std::string subject;  // empty for a fact of the whole node
    std::string label;    // the subject, as messages name it
    std::string fact;
    std::string value;
    std::string majority;
    std::optional<Code> code;        // of the finding that would say the same
    bool is_less = false;            // the majority's value is the better one
    std::vector<std::size_t> nodes;  // their places in the list of nodes
  };

  std::vector<Member> nodes;
  std::vector<Group> groups;                 // the broken first
  std::map<std::string, Affected> warnings;  // by code
  std::vector<Outlier> outliers;
  Strings missing;
  Strings stale;
  Strings partial;
  std::vector<Member> namesakes;  // the nodes that share their name with another
  std::vector<ReadProblem> unreadable;
  std::size_t job_gpus = 0;
  std::size_t job_gpus_with_gdr = 0;

  // In the order of `nodes`.
  std::vector<std::vector<const Outlier*>> outliers_by_node() const;
  int exit_status(FailOn fail_on = FailOn::fail) const;
};

class Fleet {
 public:
  // With the file of a good node's report, each report is compared with that, as by --like on the node itself.
  explicit Fleet(const std::string& like = "");
  ~Fleet();

  enum class Content { reports, earlier_summary };

  // Finds the reports in one file or stream, among a launcher's prefixes and other text.
  Content read(const std::string& source, const ReadPieces& pieces);
  // The summary points into the fleet. With `now`, a report dated ahead of it replaces no other.
  FleetSummary summarise(const Strings& expected, std::optional<std::int64_t> stale_before,
                         std::optional<std::int64_t> now = {}) const;

  std::vector<ReadProblem> unreadable;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::string fleet_text(const FleetSummary& summary, const Style& style);
std::string fleet_json(const FleetSummary& summary, const Style& style);
std::string fleet_csv(const FleetSummary& summary, const Style& style = {});
// The hosts that are not ready, as one list for scontrol or pdsh.
std::string fleet_hosts(const FleetSummary& summary, const Style& style = {});

inline constexpr std::array fleet_formats{
    Format<FleetSummary>{"text", fleet_text}, Format<FleetSummary>{"json", fleet_json},
    Format<FleetSummary>{"csv", fleet_csv}, Format<FleetSummary>{"hosts", fleet_hosts}};

constexpr std::string_view fleet_schema = "gdr-doctor.fleet/1";
// A file that starts so was written by `fleet`, in one of its formats.
bool starts_as_fleet_summary(std::string_view start);

}  // namespace gdr
