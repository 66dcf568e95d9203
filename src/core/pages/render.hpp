#pragma once

#include <stdexcept>

#include "core/report.hpp"

// Each output format is one function, and each command lists its formats in one table.
namespace gdr {

struct Style {
  bool colour = false;
  bool verbose = false;
  bool pretty = false;  // JSON on several lines
};

// One way to write a command's result. In a table of these, the first is the default.
template <class Result>
struct Format {
  std::string_view name;
  std::string (*render)(const Result&, const Style&);
};

template <class Table>
Strings format_names(const Table& formats) {
  return collect(formats, [](const auto& format) { return std::string(format.name); });
}

// Throws std::invalid_argument for a name that the table lacks.
template <class Table, class Result>
std::string render_as(const Table& formats, std::string_view name, const Result& result, const Style& style) {
  for (const auto& format : formats) {
    if (format.name == name) return format.render(result, style);
  }
  throw std::invalid_argument(say("there is no format '{}'", name));
}

std::string report_text(const Report& report, const Style& style);
std::string report_json(const Report& report, const Style& style);
std::string report_line(const Report& report, const Style& style);
std::string report_prometheus(const Report& report, const Style& style);
// A feature file for Kubernetes' Node Feature Discovery.
std::string report_labels(const Report& report, const Style& style);

inline constexpr std::array report_formats{
    Format<Report>{"text", report_text}, Format<Report>{"json", report_json}, Format<Report>{"line", report_line},
    Format<Report>{"prometheus", report_prometheus}, Format<Report>{"labels", report_labels}};

std::string topology_text(const Report& report, const Style& style);
std::string topology_json(const Report& report, const Style& style);
std::string topology_dot(const Report& report, const Style& style);

inline constexpr std::array topology_formats{
    Format<Report>{"text", topology_text}, Format<Report>{"json", topology_json}, Format<Report>{"dot", topology_dot}};

}  // namespace gdr
