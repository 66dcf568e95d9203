#include "gdr/base/quoting.hpp"
#include "report/topology.hpp"

namespace gdr {
namespace {

using Role = TopologyNode::Role;

constexpr const char *fault_colour = "#d62728", *pair_colour = "#1f77b4";

std::string escaped(std::string_view text) {
  return replace_all(replace_all(printable(text), "\\", "\\\\"), "\"", "\\\"");
}
std::string key(const TopologyNode& node) { return escaped(node.tag.empty() ? node.id : node.tag); }

void draw(std::string& dot, const TopologyNode& node) {
  constexpr std::array fills{"#d9d9d9", "white", "#f0f0f0", "white", "#c7e9c0", "#c6dbef"};
  Strings lines;
  if (node.role >= Role::gpu) lines.push_back(say("{}  {}", node.tag, node.name));
  lines.push_back(node.role == Role::upstream_port ? "switch " + node.id : node.id);
  if (node.role == Role::host_bridge && node.numa >= 0) lines.push_back(say("NUMA {}", node.numa));
  if (node.acs == "redirects") lines.emplace_back("ACS redirects");
  if (node.down) lines.emplace_back("port down");
  const std::string look = node.blocks_peers()
                               ? say(R"(fillcolor="#fcbba1", color="{}", penwidth=2)", fault_colour)
                               : say(R"(fillcolor="{}")", fills.at(static_cast<std::size_t>(node.role)));
  dot += say("  \"{}\" [label=\"{}\", {}];\n", key(node), join(collect(lines, escaped), "\\n"), look);
  for (const TopologyNode& child : node.children) {
    draw(dot, child);
    const std::string fault = child.degraded ? say(R"(, color="{0}", fontcolor="{0}", penwidth=2)", fault_colour) : "";
    dot += say("  \"{}\" -> \"{}\" [label=\"{}\"{}];\n", key(node), key(child), child.link.text(), fault);
  }
}

}  // namespace

std::string topology_dot(const Report& report, const Style& /*style*/) {
  const Facts& facts = *report.facts;
  std::string dot =
      "digraph pcie {\n"
      "  graph [rankdir=LR, nodesep=0.15, ranksep=0.25, fontname=Helvetica, labelloc=t,\n"
      "         label=\"Blue: the pairs that a run proves. Red: a fault on their path.\"];\n"
      "  node [shape=box, style=\"filled,rounded\", fontname=Helvetica, fontsize=10, height=0.25];\n"
      "  edge [dir=none, weight=8, color=gray40, fontname=Helvetica, fontsize=8];\n";
  // Graphviz stacks the trees from the bottom up.
  const auto roots = build_topology(facts);
  std::for_each(roots.rbegin(), roots.rend(), [&](const TopologyNode& root) { draw(dot, root); });
  // A pair meets in a label beyond the last column, so that its lines cross no device.
  for (const Pair& pair : facts.plan.default_pairs()) {
    dot +=
        say("  {{rank=sink; {0}_{1} [label=\"{3}\", shape=plaintext, style=solid, width=0, fontcolor=\"{2}\"]}}\n"
            "  {{{0} {1}}} -> {0}_{1} [style=dashed, penwidth=2, weight=1, color=\"{2}\"];\n",
            gpu_tag(facts, *pair.gpu), nic_tag(facts, *pair.nic), pair_colour,
            pair.distance ? name_of(*pair.distance) : "pair");
  }
  return dot + "}\n";
}

}  // namespace gdr
