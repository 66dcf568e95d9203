#include "base/phrases.hpp"
#include "commands/check/devices.hpp"
#include "commands/topo/topology.hpp"
#include "core/pages/page.hpp"

namespace gdr {
namespace {

constexpr std::string_view fault_colour = "#d62728";
constexpr std::string_view pair_colour = "#1f77b4";
constexpr std::string_view coherent_colour = "#2ca02c";

std::string dot_label(const Strings& lines) {
  return say("\"{}\"", join(collect(lines, [](const std::string& line) { return escaped_for_quotes(line); }), "\\n"));
}

// Several NICs can share one PCI address.
std::string dot_key(const TopologyNode& node) { return dot_label({node.is_device() ? node.tag : node.id}); }

std::string_view fill_of(const TopologyNode& node) {
  switch (node.role) {
    case TopologyNode::Role::host_bridge: return "#d9d9d9";
    case TopologyNode::Role::upstream_port: return "#f0f0f0";
    case TopologyNode::Role::gpu: return "#c7e9c0";
    case TopologyNode::Role::nic: return node.rail ? "#9ecae1" : "#eff3ff";
    case TopologyNode::Role::data_direct: return "#9ecae1";
    case TopologyNode::Role::root_port:
    case TopologyNode::Role::downstream_port: break;
  }
  return "white";
}

Strings box_lines(const TopologyNode& node) {
  const bool is_host_bridge = node.role == TopologyNode::Role::host_bridge;
  Strings lines{std::string(trim(say("{}  {}", node.tag, node.model))),
                node.role == TopologyNode::Role::upstream_port ? "switch " + node.id : node.id, join(node.notes, ", "),
                is_host_bridge && node.numa >= 0 ? say("NUMA {}", node.numa) : "",
                node.acs == TopologyNode::Acs::redirects ? "ACS redirects" : ""};
  append(lines, node.faults);
  std::erase(lines, "");
  return lines;
}

std::string edge_look(const TopologyNode& child) {
  if (child.degraded)
    return say(R"(label="{0}", color="{1}", fontcolor="{1}", penwidth=2)", child.link.text(), fault_colour);
  if (child.coherent) return say(R"(label="coherent link", color="{0}", fontcolor="{0}", penwidth=3)", coherent_colour);
  return say(R"(label="{}")", child.link.text());
}

void draw_tree(std::string& dot, const TopologyNode& node) {
  const bool marked = node.acs_in_the_way || !node.faults.empty();
  const std::string look = marked ? say(R"(fillcolor="#fcbba1", color="{}", penwidth=2)", fault_colour)
                                  : say(R"(fillcolor="{}")", fill_of(node));
  dot += say("  {} [label={}, {}];\n", dot_key(node), dot_label(box_lines(node)), look);
  for (const TopologyNode& child : node.children) {
    draw_tree(dot, child);
    dot += say("  {} -> {} [{}];\n", dot_key(node), dot_key(child), edge_look(child));
  }
}

// A pair meets in a label beyond the last column, so that its lines cross no device.
std::string pair_lines(const std::string& gpu, const std::string& other, std::string_view label) {
  return say(
      "  {{rank=sink; {0} [label=\"{3}\", shape=plaintext, style=solid, width=0, fontcolor=\"{4}\"]}}\n"
      "  {{{1} {2}}} -> {0} [style=dashed, penwidth=2, weight=1, color=\"{4}\"];\n",
      dot_label({gpu + " and " + other}), dot_label({gpu}), dot_label({other}), label, pair_colour);
}

}  // namespace

std::string topology_dot(const Report& report, const Style& /*style*/) {
  const Facts& facts = *report.facts;
  Strings caption{"Dashed: the pairs that gdr-doctor tests. Red: a fault.",
                  "A rail is a NIC that jobs are expected to use."};
  for (const std::string& remark : topology_remarks(facts)) append(caption, wrap(remark, Page::width));
  std::string dot =
      say("digraph pcie {{\n"
          "  graph [rankdir=LR, nodesep=0.15, ranksep=0.25, fontname=Helvetica, fontsize=12, labelloc=t, label={}];\n"
          "  node [shape=box, style=\"filled,rounded\", fontname=Helvetica, fontsize=10, height=0.25];\n"
          "  edge [dir=none, weight=8, color=gray40, fontname=Helvetica, fontsize=8];\n",
          dot_label(caption));
  // Graphviz stacks the trees from the bottom up.
  const std::vector<TopologyNode> roots = build_topology(report);
  std::for_each(roots.rbegin(), roots.rend(), [&](const TopologyNode& root) { draw_tree(dot, root); });
  for (const Pair& pair : facts.plan.default_pairs())
    dot += pair_lines(gpu_tag(facts, *pair.gpu), pair.nic->name, pair.distance ? name_of(*pair.distance) : "pair");
  for (const DataDirectLink& side : data_direct_links(facts))
    dot += pair_lines(gpu_tag(facts, *side.gpu), side.tag, "Data Direct");
  return dot + "}\n";
}

}  // namespace gdr
