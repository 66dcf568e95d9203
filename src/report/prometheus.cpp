// For node_exporter's textfile collector, which wants no timestamps and the same help text in every file.
#include <set>

#include "gdr/base/quoting.hpp"
#include "gdr/base/timestamps.hpp"
#include "gdr/formats/render.hpp"

namespace gdr {
namespace {

std::string label(std::string_view name, std::string_view value) {
  return say("{}=\"{}\"", name, replace_all(replace_all(printable(value), "\\", "\\\\"), "\"", "\\\""));
}

class Metrics {
 public:
  void gauge(std::string_view name, std::string_view help) {
    name_ = say("gdr_doctor_{}", name);
    text_ += say("# HELP {0} {1}\n# TYPE {0} gauge\n", name_, help);
  }
  void sample(const Strings& labels, std::int64_t value) {
    text_ += say("{}{} {}\n", name_, labels.empty() ? "" : "{" + join(labels, ",") + "}", value);
  }
  const std::string& text() const { return text_; }

 private:
  std::string name_, text_;
};

}  // namespace

std::string report_prometheus(const Report& report, const Style& /*style*/) {
  const Facts& facts = *report.facts;
  const Node& node = facts.node;
  Metrics metrics;
  metrics.gauge("verdict", "1 for the verdict of the last run, 0 for the others.");
  for (const std::string_view name : names_of(Verdict{}))
    metrics.sample({label("verdict", name)}, name == name_of(report.verdict));
  metrics.gauge("root_cause", "The code behind a verdict of not-ready or unknown.");
  if (const Finding* root = report.root_cause()) metrics.sample({label("code", name_of(root->code))}, 1);
  metrics.gauge("finding", "1 for each finding of the last run.");
  std::set<Strings> findings;
  for (const Finding& finding : report.findings) {
    findings.insert({label("code", name_of(finding.code)), label("status", name_of(finding.status)),
                     label("scope", name_of(finding.scope))});
  }
  for (const Strings& labels : findings) metrics.sample(labels, 1);
  metrics.gauge("consumer", "1 for whether each library will use GPUDirect RDMA.");
  for (const auto& [name, consumer] : {std::pair{"nccl", &facts.nccl}, {"ucx", &facts.ucx}, {"ibgda", &facts.ibgda}}) {
    metrics.sample({label("library", name), label("uses_gdr", name_of(consumer->uses_gdr))}, 1);
  }
  metrics.gauge("gpus", "NVIDIA GPUs on the bus.");
  metrics.sample({}, std::ssize(node.gpus));
  metrics.gauge("usable_nics", "RDMA NICs in scope that are open and active.");
  metrics.sample({}, std::ssize(facts.plan.usable));
  metrics.gauge("info", "What was running, and how it was examined.");
  metrics.sample({label("version", tool_version()), label("source", report.source),
                  label("kernel", node.platform.kernel), label("driver", node.driver.version),
                  label("flavour", node.driver.flavour.known() ? name_of(*node.driver.flavour) : ""),
                  label("ofed", node.stack.ofed_version)},
                 1);
  metrics.gauge("last_run_timestamp_seconds", "When the node was examined.");
  metrics.sample({}, parse_time(report.time).value_or(0));
  return metrics.text();
}

}  // namespace gdr
