#include "base/phrases.hpp"
#include "base/quoting.hpp"
#include "commands/check/devices.hpp"
#include "commands/topo/topology.hpp"
#include "core/pages/page.hpp"

namespace gdr {
namespace {

std::string tree_title(const TopologyNode& node) {
  const std::string id = node.id.empty() ? "(no PCI device)" : node.id;
  if (node.role == TopologyNode::Role::root_port) return id + " root port";
  if (node.role == TopologyNode::Role::upstream_port) return id + " switch";
  if (node.role == TopologyNode::Role::downstream_port) return id + " port";
  return std::string(trim(say("{} {} {}", id, node.tag == id ? "NIC" : node.tag, node.model)));
}

// Faults are in capitals, so that they stand out without colour too.
Strings tree_notes(const TopologyNode& node) {
  Strings notes = node.notes;
  if (node.coherent) {
    notes.emplace_back("coherent link to the CPU");
  } else if (node.link.width > 0) {
    notes.push_back(node.link.text());
  }
  if (node.degraded) notes.emplace_back("DEGRADED");
  if (node.acs) notes.push_back(node.acs_in_the_way ? "ACS REDIRECTS" : say("ACS {}", name_of(*node.acs)));
  for (const std::string& fault : node.faults) notes.push_back(upper(fault));
  if (node.role == TopologyNode::Role::host_bridge && node.numa >= 0) notes.push_back(say("NUMA {}", node.numa));
  return notes;
}

Tone tree_tone(const TopologyNode& node) {
  if (node.faulty()) return Tone::bad;
  return node.is_device() ? Tone::strong : Tone::plain;
}

// `branch` leads to this node, and `below` continues the lines of its ancestors.
void print_tree(Page& page, const TopologyNode& node, const std::string& branch, const std::string& below) {
  const std::string title = branch + printable(tree_title(node));
  const std::string notes = join(tree_notes(node), ", ");
  if (title.size() + 2 + notes.size() <= Page::width || !node.is_device()) {
    page.line(title, tree_tone(node), "  " + notes);
  } else {
    page.line(title, tree_tone(node));
    const std::size_t room = Page::width - std::min(below.size() + 2, Page::width / 2);
    for (const std::string& part : wrap(notes, room)) page.line(say("{}  {}", below, part));
  }
  for (const TopologyNode& child : node.children) {
    const bool last = &child == &node.children.back();
    print_tree(page, child, below + (last ? "`- " : "|- "), below + (last ? "   " : "|  "));
  }
}

struct MatrixRow {
  std::string name;
  Strings cells;  // one for each GPU in scope
};

std::string matrix_cell(std::optional<Distance> apart, std::string_view mark) {
  return say("{}{}", apart ? name_of(*apart) : "-", mark);
}

std::vector<MatrixRow> matrix_rows(const Facts& facts) {
  const Plan& plan = facts.plan;
  std::vector<MatrixRow> rows = collect(plan.nics, [&](const Nic* nic) {
    return MatrixRow{.name = printable(nic->name) + (plan.is_rail(*nic) ? " (rail)" : "")};
  });
  for (std::size_t i = 0; i < plan.pairs.size(); ++i)
    rows[i % plan.nics.size()].cells.push_back(matrix_cell(plan.pairs[i].distance, plan.pairs[i].selected ? "*" : ""));
  for (const DataDirectLink& side : data_direct_links(facts)) {
    const auto cell = [&](const Gpu* gpu) {
      return matrix_cell(distance(facts.node.function(gpu->pci), *side.function), gpu == side.gpu ? "*" : "");
    };
    rows.push_back({say("Data Direct {}", side.function->address), collect(plan.gpus, cell)});
  }
  return rows;
}

void print_matrix(Page& page, const Facts& facts) {
  constexpr std::size_t cell_width = 6;
  const std::vector<MatrixRow> rows = matrix_rows(facts);
  const Strings tags = collect(facts.plan.gpus, [&](const Gpu* gpu) { return gpu_tag(facts, *gpu); });
  std::size_t name_width = 0;
  for (const MatrixRow& row : rows) name_width = std::max(name_width, row.name.size() + 2);
  const std::size_t columns = (Page::width - std::min(name_width, Page::width / 2)) / cell_width;
  for (std::size_t first = 0; first < tags.size(); first += columns) {
    const auto in_columns = [&](const Strings& cells) {
      std::string text;
      for (std::size_t i = first; i < std::min(first + columns, cells.size()); ++i)
        text += say("{:{}}", cells[i], cell_width);
      return text;
    };
    page.gap();
    page.line(std::string(name_width, ' ') + std::string(trim(in_columns(tags))), Tone::strong);
    for (const MatrixRow& row : rows)
      page.line(say("{:{}}", row.name, name_width), Tone::strong, in_columns(row.cells));
  }
}

void print_legend(Page& page, const Facts& facts) {
  page.gap();
  page.paragraph("", "A rail is a NIC that jobs are expected to use, and * marks the pairs that gdr-doctor tests.");
  page.paragraph("",
                 "The two share: PIX one switch, PXB a tree of switches, PHB a host bridge, NODE a NUMA node, SYS only "
                 "the machine.");
  for (const std::string& remark : topology_remarks(facts)) page.paragraph("", remark);
}

}  // namespace

std::string topology_text(const Report& report, const Style& style) {
  const Facts& facts = *report.facts;
  Page page(style);
  for (const TopologyNode& root : build_topology(report)) print_tree(page, root, "", "");
  if (facts.plan.pairs.empty()) {
    page.gap();
    page.paragraph("No GPU and NIC to pair: ", report.summary);
  } else {
    print_matrix(page, facts);
    print_legend(page, facts);
  }
  return page.text();
}

}  // namespace gdr
