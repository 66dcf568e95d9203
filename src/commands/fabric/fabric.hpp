#pragma once

#include "checks/links/run_facts.hpp"
#include "commands/fabric/rail_worker.hpp"
#include "core/pages/page.hpp"
#include "core/pages/render.hpp"
#include "os/system.hpp"

// The report on a `fabric` run.
namespace gdr::fabric {

struct RunReport : Ruling {
  RunFacts facts;

  // The ends of the findings that fail.
  Subjects suspects() const;
};

// From the host's own check: which rails it can test, with which GPUs and settings, and why it cannot test the others.
// It points into the report.
HostSetup set_up_host(const Report& own_check, Rank rank, const Wishes& wishes);

RunReport report_on(Run run, const Policy& policy);

// A note, or a gap that leaves the proof standing, is shown only with -v.
inline bool matters(const Finding& finding) {
  const bool is_gap = finding.status == Status::unknown && !finding.secondary;
  return is_gap || finding.status >= Status::warn;
}

// A column for each rail, and a row for each group of hosts that fared alike.
void write_grid(Page& page, const RunReport& report);

// The rate of each rail and of whole hosts, and the counters that rose. Nothing where no link was timed.
void write_load(Page& page, const RunFacts& facts, const Style& style);

std::string fabric_text(const RunReport& report, const Style& style);
std::string fabric_json(const RunReport& report, const Style& style);
std::string fabric_line(const RunReport& report, const Style& style);

inline constexpr std::array fabric_formats{Format<RunReport>{"text", fabric_text},
                                           Format<RunReport>{"json", fabric_json},
                                           Format<RunReport>{"line", fabric_line}};

// All hosts get the same command line, so on a shared file system -o names one file for all.

// The same on hosts that were given the same path. Empty for standard output, and for a device.
std::string report_file_id(const std::string& path);

// Whether the file holds a report on a whole run that this host belongs to or has missed: one that was written while
// this process ran, or shortly before and without this host.
bool holds_report_on_this_run(const std::string& path, const Run& run, Seconds running_for);

}  // namespace gdr::fabric
