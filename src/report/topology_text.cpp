#include "gdr/base/quoting.hpp"
#include "gdr/model/gpu_traits.hpp"
#include "report/page.hpp"
#include "report/topology.hpp"

namespace gdr {
namespace {

using Role = TopologyNode::Role;

std::string notes(const TopologyNode& node) {
  Strings parts;
  if (node.link.width > 0) parts.push_back(node.link.text());
  if (node.degraded) parts.emplace_back("DEGRADED");
  if (!node.acs.empty()) parts.push_back("ACS " + (node.blocks_peers() ? upper(node.acs) : node.acs));
  if (node.down) parts.emplace_back("port down");
  if (node.role == Role::host_bridge && node.numa >= 0) parts.push_back(say("NUMA {}", node.numa));
  return join(parts, ", ");
}

void draw(Page& page, const TopologyNode& node, const std::string& branch, const std::string& below) {
  constexpr std::array bridge_names{"", "root port", "switch", "port"};
  const std::string what =
      node.role >= Role::gpu ? say("{} {}", node.tag, node.name) : bridge_names.at(static_cast<std::size_t>(node.role));
  const std::string tail = notes(node);
  // The name gives way, so that the line fits.
  std::string head = say("{}{} {}", branch, node.id.empty() ? "(no PCI device)" : node.id, printable(what));
  head.resize(std::min(head.size(), std::max(branch.size() + node.id.size() + 6, Page::width - tail.size() - 2)));
  const Tone tone = node.degraded || node.blocks_peers() ? Tone::bad
                    : node.role >= Role::gpu             ? Tone::strong
                                                         : Tone::plain;
  page.line(head, tone, (head.ends_with(' ') ? " " : "  ") + tail);
  for (const TopologyNode& child : node.children) {
    const bool last = &child == &node.children.back();
    draw(page, child, below + (last ? "`- " : "|- "), below + (last ? "   " : "|  "));
  }
}

void draw_matrix(Page& page, const Facts& facts) {
  constexpr std::size_t columns = 12;
  const Plan& plan = facts.plan;
  for (std::size_t first = 0; first < plan.nics.size(); first += columns) {
    const std::size_t count = std::min(columns, plan.nics.size() - first);
    std::string heading(6, ' ');
    for (const Nic* nic : std::span(plan.nics).subspan(first, count)) heading += say("{:5} ", nic_tag(facts, *nic));
    page.gap();
    page.line(heading, Tone::strong);
    for (const Gpu* gpu : plan.gpus) {
      std::string cells;
      for (const Pair& pair : plan.pairs_of(*gpu).subspan(first, count)) {
        cells += say("{:6}", say("{}{}", pair.distance ? name_of(*pair.distance) : "-", pair.selected ? "*" : ""));
      }
      page.line(say("{:6}", gpu_tag(facts, *gpu)), Tone::strong, cells);
    }
  }
  page.gap();
  page.paragraph(
      "",
      "* a pair that a run proves. PIX one switch, PXB several, PHB one host bridge, NODE one NUMA node, SYS farther.");
  if (topology_hidden(facts.node))
    page.paragraph("", "This virtual machine shows no switches, so the distances say nothing.");
}

}  // namespace

std::string topology_text(const Report& report, const Style& style) {
  const Facts& facts = *report.facts;
  Page page(style);
  for (const TopologyNode& root : build_topology(facts)) draw(page, root, "", "");
  if (!facts.plan.pairs.empty()) {
    draw_matrix(page, facts);
  } else {
    page.gap();
    page.paragraph("No GPU x NIC pair: ", report.summary);
  }
  return page.text();
}

}  // namespace gdr
