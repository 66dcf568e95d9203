#pragma once

#include "checks/links/run_facts.hpp"
#include "commands/fabric/protocol/setup.hpp"
#include "core/pages/render.hpp"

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

std::string fabric_text(const RunReport& report, const Style& style);
std::string fabric_json(const RunReport& report, const Style& style);
std::string fabric_line(const RunReport& report, const Style& style);

inline constexpr std::array fabric_formats{Format<RunReport>{"text", fabric_text},
                                           Format<RunReport>{"json", fabric_json},
                                           Format<RunReport>{"line", fabric_line}};

}  // namespace gdr::fabric
