#pragma once

#include "gdr/diagnose/report.hpp"

// Each output format is one function of a Report.
namespace gdr {

struct Style {
  bool colour = false;
  bool verbose = false;
  bool pretty = false;  // JSON on several lines
};

std::string report_text(const Report& report, const Style& style);
std::string report_json(const Report& report, const Style& style);
std::string report_prometheus(const Report& report);

std::string topology_text(const Report& report, const Style& style);
std::string topology_json(const Report& report, const Style& style);
std::string topology_dot(const Report& report);

std::string checks_text();
std::string checks_json(const Style& style);
// docs/codes.md
std::string checks_markdown();

}  // namespace gdr
