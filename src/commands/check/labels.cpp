// Every value is one of our own names or a number, so each is a valid label value.
#include "base/timestamps.hpp"
#include "core/pages/render.hpp"

namespace gdr {
namespace {

// Three runs of a five-minute timer may be missed before a node loses its labels.
constexpr std::int64_t label_lifetime_seconds = 20 * std::int64_t{60};

std::string node_label(std::string_view name, std::string_view value) {
  return say("feature.node.kubernetes.io/gdr-doctor.{}={}\n", name, value);
}

}  // namespace

std::string report_labels(const Report& report, const Style& /*style*/) {
  std::string text =
      say("# +expiry-time={}\n", format_time(parse_time(report.time).value_or(0) + label_lifetime_seconds));
  text += node_label("ready", report.passes() ? "true" : "false");
  text += node_label("verdict", name_of(report.verdict));
  if (const Finding* root = report.root_cause()) text += node_label("root-cause", name_of(root->code));
  text += node_label("warnings", std::to_string(report.count(Status::warn)));
  for (const Consumer& library : report.facts->consumers) text += node_label(library.name, name_of(library.uses_gdr));
  return text;
}

}  // namespace gdr
