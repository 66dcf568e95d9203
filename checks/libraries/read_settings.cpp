// Reads what the table of libraries declares.
#include "base/numbers.hpp"
#include "checks/libraries/nccl/view.hpp"
#include "gdr/reader.hpp"

namespace gdr {
namespace {

std::optional<Strings> settings_lines(const std::string& text) { return split(text, "\n"); }

std::optional<std::map<std::string, Placement>> parse_placements(const std::string& text) {
  std::map<std::string, Placement> placements;
  const Fields fields(text);
  for (const auto& [address, value] : fields.all()) {
    const auto [cpu, switches] = cut(value, ' ');
    placements[address] = {static_cast<int>(parse_integer(cpu).value_or(-1)), words(switches)};
  }
  return placements;
}

void read_library(const Reader& reader, Node& node, const Library& library) {
  if (library.soname) node.libraries[library.soname] = reader.ask(Kind::library, library.soname);
  if (library.settings_files) {
    for (const std::string& path : library.settings_files(node))
      node.settings.files[path] = reader.ask(Kind::settings, path).then(settings_lines);
  }
  if (library.plugins) {
    for (const std::string& name : library.plugins(node)) node.libraries[name] = reader.ask(Kind::library, name);
  }
}

void read_nccl_topology(const Reader& reader, Node& node) {
  const auto named = NcclSettings(node).find("NCCL_TOPO_FILE");
  const std::string path = named ? named->value : "/var/run/nvidia-topologyd/virtualTopology.xml";
  node.settings.nccl_topology = reader.ask(Kind::topology_file, path).then(parse_placements);
}

}  // namespace

void read_settings(const Reader& reader, Node& node) {
  for (const Library& library : library_table) read_library(reader, node, library);
  read_nccl_topology(reader, node);
}

}  // namespace gdr
