// For node_exporter's textfile collector, which wants no timestamps and the same help text in every file.
#include <set>

#include "base/timestamps.hpp"
#include "core/pages/page.hpp"

namespace gdr {
namespace {

constexpr double bytes_per_gigabit = 1e9 / 8;

struct Label {
  std::string_view name;
  std::string_view value;
};

class Metrics {
 public:
  // Starts a family; the samples that follow belong to it.
  void gauge(std::string_view name, std::string_view help) { start(name, "gauge", help); }
  void counter(std::string_view name, std::string_view help) { start(name, "counter", help); }

  // node_exporter rejects a file in which a series comes twice, so only the first counts.
  void sample(std::initializer_list<Label> labels, double value) {
    const auto text = [](const Label& label) { return say("{}=\"{}\"", label.name, escaped_for_quotes(label.value)); };
    const std::string series =
        labels.size() == 0 ? family_ : say("{}{{{}}}", family_, join(collect(labels, text), ","));
    if (series_.insert(series).second) text_ += say("{} {:.0f}\n", series, value);
  }

  const std::string& text() const { return text_; }

 private:
  void start(std::string_view name, std::string_view type, std::string_view help) {
    family_ = say("gdr_doctor_{}", name);
    text_ += say("# HELP {0} {1}\n# TYPE {0} {2}\n", family_, help, type);
  }

  std::string family_;
  std::set<std::string> series_;
  std::string text_;
};

void add_verdict_metrics(Metrics& metrics, const Report& report) {
  metrics.gauge("verdict", "1 for the verdict of the last run, 0 for the others.");
  for (const std::string_view name : names_of(Verdict{}))
    metrics.sample({{"verdict", name}}, name == name_of(report.verdict) ? 1 : 0);
  metrics.gauge("root_cause", "The code behind a verdict of not-ready or unknown.");
  if (const Finding* root = report.root_cause()) metrics.sample({{"code", name_of(root->code)}}, 1);
  metrics.gauge("finding", "1 for each finding of the last run.");
  for (const Finding& finding : report.findings) {
    for (const std::string& subject : finding.subjects.empty() ? Strings{""} : finding.subjects.texts()) {
      metrics.sample({{"code", name_of(finding.code)},
                      {"status", name_of(finding.status)},
                      {"scope", name_of(finding.scope)},
                      {"subject", subject}},
                     1);
    }
  }
  metrics.gauge("consumer", "1 for whether each library will use GPUDirect RDMA.");
  for (const Consumer& library : report.facts->consumers)
    metrics.sample({{"library", library.name}, {"uses_gdr", name_of(library.uses_gdr)}}, 1);
}

void add_rail_metrics(Metrics& metrics, const Plan& plan) {
  std::vector<std::pair<const Nic*, const Port*>> rails;
  for (const Nic* nic : plan.rails) {
    if (const Port* port = nic->best_port()) rails.emplace_back(nic, port);
  }
  metrics.gauge("rail_up", "1 if the port of this rail, a NIC that jobs use, is active and has an address.");
  for (const auto& [nic, port] : rails) {
    if (port->state.known()) metrics.sample({{"nic", nic->name}}, nic->link_usable() ? 1 : 0);
  }
  metrics.gauge("rail_rate_bytes_per_second", "The rate of an active rail's port.");
  for (const auto& [nic, port] : rails) {
    if (port->active() && port->gigabits) metrics.sample({{"nic", nic->name}}, *port->gigabits * bytes_per_gigabit);
  }
  metrics.gauge("rail_mtu_bytes", "The MTU of a RoCE rail's interface.");
  for (const auto& [nic, port] : rails) {
    if (port->mtu) metrics.sample({{"nic", nic->name}}, *port->mtu);
  }
  metrics.counter("rail_errors_total", "The error counters of a rail's port, since its driver was loaded.");
  for (const auto& [nic, port] : rails) {
    for (const auto& [name, counter] : port->counters)
      metrics.sample({{"nic", nic->name}, {"counter", name}}, static_cast<double>(counter.latest()));
  }
}

void add_pair_metrics(Metrics& metrics, const Facts& facts) {
  const std::vector<PairState> pairs = filter(facts.pairs, [](const PairState& pair) { return pair.selected; });
  metrics.gauge("pair", "1 for each GPU and NIC that are tested together, with their distance.");
  for (const PairState& pair : pairs) {
    const std::string_view apart = pair.distance ? name_of(*pair.distance) : "";
    metrics.sample({{"gpu", pair.gpu->pci}, {"nic", pair.nic->name}, {"distance", apart}}, 1);
  }
  metrics.gauge("pair_route", "1 for the status of each route between a GPU and a NIC.");
  for (const PairState& pair : pairs) {
    for (const Route route : all_routes) {
      if (!pair.routes[route].offered()) continue;
      const std::string_view status = name_of(facts.trial(pair).routes[route].outcome);
      metrics.sample({{"gpu", pair.gpu->pci}, {"nic", pair.nic->name}, {"route", name_of(route)}, {"status", status}},
                     1);
    }
  }
  metrics.gauge("pair_bandwidth_bytes_per_second", "The rate of a timed loopback transfer.");
  for (const PairState& pair : pairs) {
    const auto add = [&](std::string_view transfer, std::int64_t megabits) {
      metrics.sample({{"gpu", pair.gpu->pci}, {"nic", pair.nic->name}, {"transfer", transfer}},
                     gigabits(megabits) * bytes_per_gigabit);
    };
    if (const auto& rates = facts.trial(pair).bandwidth) {
      add("to-gpu", rates->to_gpu);
      add("from-gpu", rates->from_gpu);
      add("host", rates->host);
    }
  }
}

void add_node_metrics(Metrics& metrics, const Report& report) {
  const Node& node = report.facts->node;
  metrics.gauge("gpus", "NVIDIA GPUs on the bus.");
  metrics.sample({}, static_cast<double>(std::ranges::count(node.gpus, GpuVendor::nvidia, &Gpu::vendor)));
  metrics.gauge("usable_nics", "Of the RDMA NICs checked, those that are open and active.");
  metrics.sample({}, static_cast<double>(report.facts->plan.usable.size()));
  metrics.gauge("info", "What was running, and how it was examined.");
  metrics.sample({{"version", tool_version()},
                  {"source", report.source},
                  {"kernel", node.platform.kernel},
                  {"driver", node.driver.version},
                  {"flavour", node.driver.flavour.known() ? name_of(*node.driver.flavour) : ""},
                  {"ofed", node.stack.ofed_version}},
                 1);
  metrics.gauge("last_run_timestamp_seconds", "When the node was examined.");
  metrics.sample({}, static_cast<double>(parse_time(report.time).value_or(0)));
}

}  // namespace

std::string report_prometheus(const Report& report, const Style& /*style*/) {
  Metrics metrics;
  add_verdict_metrics(metrics, report);
  add_rail_metrics(metrics, report.facts->plan);
  add_pair_metrics(metrics, *report.facts);
  add_node_metrics(metrics, report);
  return metrics.text();
}

}  // namespace gdr
