// The report that a person reads: a row for each area, the details of what is wrong, and the verdict last.
#include "commands/check/text.hpp"

#include "base/phrases.hpp"
#include "checks/libraries/library_names.hpp"
#include "commands/check/devices.hpp"

namespace gdr {
namespace {

std::string pair_name(const Facts& facts, const Pair& pair) {
  return say("{} and {}", gpu_tag(facts, *pair.gpu), pair.nic->name);
}

// "kernel 6.8, NVIDIA driver 580.65.06 (open), ...", without what is not known.
std::string software_versions(const Facts& facts) {
  const Node& node = facts.node;
  Strings parts;
  const auto add = [&](std::string_view what, const std::string& version) {
    if (!version.empty()) parts.push_back(say("{} {}", what, version));
  };
  if (!node.platform.distribution.empty()) parts.push_back(node.platform.distribution);
  add("kernel", node.platform.kernel);
  add("NVIDIA driver", node.driver.version);
  add("OFED", node.stack.ofed_version);
  add("libibverbs", library_version(node.library(soname::verbs)));
  for (const Consumer& library : facts.consumers) add(library.title, library.version);
  return join(parts, ", ");
}

std::string firmware_versions(const Facts& facts) {
  Strings parts;
  for (const Gpu& gpu : facts.node.gpus) {
    const std::string vbios = vbios_of(facts, gpu);
    if (!vbios.empty()) add_once(parts, "GPU VBIOS " + vbios);
  }
  for (const Nic& nic : facts.node.nics) {
    if (!nic.firmware.empty()) add_once(parts, say("{} {}", nic.product.empty() ? "NIC" : nic.product, nic.firmware));
  }
  return join(parts, ", ");
}

void print_heading(Page& page, const Report& report) {
  const Platform& platform = report.facts->node.platform;
  const std::string host = platform.host.empty() ? "Unnamed host" : platform.host;
  const std::string product = platform.product.empty() ? "" : say(" ({})", platform.product);
  page.item("", say("{}{}, {}, gdr-doctor {} ({})", host, product, report.time, tool_version(), report.source));
  const std::string software = software_versions(*report.facts);
  if (!software.empty()) page.item("", "Software: " + software);
  const std::string firmware = firmware_versions(*report.facts);
  if (!firmware.empty()) page.item("", "Firmware: " + firmware);
}

void print_trials(Page& page, const Report& report) {
  const Facts& facts = *report.facts;
  for (const PairState& pair : facts.pairs) {
    if (!pair.selected) continue;
    const PairTrial& trial = facts.trial(pair);
    Strings parts{say("distance {}", pair.distance ? name_of(*pair.distance) : "unknown")};
    if (trial.host.outcome != Outcome::untested) parts.push_back("host memory: " + trial.host.text());
    for (const Route route : all_routes) {
      if (trial.routes[route].outcome != Outcome::untested)
        parts.push_back(say("{}: {}", route_label(route), trial.routes[route].text()));
    }
    page.paragraph(pair_name(facts, pair) + "  ", join(parts, "; "));
  }
  // Some calls are made in order to see how they fail, so on a healthy node the list would only mislead.
  const bool is_healthy = !report.root_cause() && report.count(Status::warn) == 0;
  if (is_healthy || facts.trials.failed_calls.empty()) return;
  const auto text = [](const CallResult& result) { return say("{}: {}", result.call, result.text()); };
  page.item("", "Calls that failed, some of them by design: " + join(collect(facts.trials.failed_calls, text), "; "));
}

void print_timings(Page& page, const Facts& facts) {
  const auto timed =
      filter(facts.pairs, [&](const PairState& pair) { return facts.trial(pair).bandwidth.has_value(); });
  if (timed.empty()) return;
  page.gap();
  page.line(say("{:36}{:>10}{:>10}{:>10}", "Gb/s within the node, not the cable", "to GPU", "from GPU", "host"),
            Tone::strong);
  for (const PairState& pair : timed) {
    const Bandwidth& rates = facts.trial(pair).bandwidth.value();
    page.line(say("{:36}{:10.4g}{:10.4g}{:10.4g}", pair_name(facts, pair), gigabits(rates.to_gpu),
                  gigabits(rates.from_gpu), gigabits(rates.host)));
  }
}

std::string conclusion_of(const Report& report) {
  if (const Finding* root = report.root_cause()) return say("{}: {}", name_of(root->code), root->title());
  const Facts& facts = *report.facts;
  const std::size_t on_node = facts.node.gpus.size();
  const std::size_t in_scope = facts.plan.gpus.size();
  const std::string gpus =
      in_scope < on_node ? say("the {} checked, of {}", counted(in_scope, "GPU"), on_node) : counted(in_scope, "GPU");
  std::string text = report.verdict == Verdict::ready ? say("GPUDirect RDMA works on {}", gpus)
                                                      : say("nothing stands in the way of GPUDirect RDMA on {}, but {}",
                                                            gpus, report.why_only_likely);
  for (const std::string& caveat : report.caveats) text += "; " + caveat;
  const std::size_t warnings = report.count(Status::warn);
  return warnings == 0 ? text : say("{}; see {} above", text, counted(warnings, "warning"));
}

std::string what_to_ask_for(const Report& report) {
  if (!report.ask_for.empty()) return join(report.ask_for, "; ");
  if (report.verdict == Verdict::not_ready) return "nothing more";
  return "gdr-doctor capture, since only a run on the node can tell more";
}

}  // namespace

std::string report_text(const Report& report, const Style& style) {
  Page page(style);
  // The page of a node's acceptance is kept as a record, so it says which node it is of.
  if (style.verbose || !report.facts->policy.like.empty()) print_heading(page, report);
  page.gap();
  print_rows(page, report, style.verbose);
  page.gap();
  if (style.verbose) print_trials(page, report);
  print_timings(page, *report.facts);
  print_findings(page, report, style.verbose);
  page.gap();
  for (const std::string& note : report.notes) page.paragraph("Note: ", note);
  page.gap();
  page.paragraph(verdict_label(report.verdict) + "  ", conclusion_of(report), tone_of(report.verdict));
  if (report.source == "files") {
    page.gap();
    page.line("Ask for: ", Tone::strong, what_to_ask_for(report));
  }
  return page.text();
}

std::string report_line(const Report& report, const Style& style) {
  const std::string where = style.verbose && report.root_cause() ? where_in_one_line(*report.root_cause()) : "";
  return where.empty() ? report.summary + "\n" : say("{} [at {}]\n", report.summary, where);
}

}  // namespace gdr
