#include "gdr/base/numbers.hpp"
#include "gdr/model/library_names.hpp"
#include "model/reader.hpp"

namespace gdr {
namespace {

// Returns false where the file may exist and could not be read.
bool add_file(const Reader& reader, std::vector<SettingsFile>& files, const std::string& path) {
  const Answer text = reader.ask(Kind::settings, path);
  if (text.known()) files.push_back({path, path.starts_with("/etc/"), split(*text, "\n")});
  return text.known() || text.absent();
}

std::optional<std::map<std::string, Placement>> parse_placements(const std::string& text) {
  std::map<std::string, Placement> placements;
  const Fields fields(text);
  for (const auto& [address, value] : fields.all()) {
    const auto [cpu, switches] = cut(value, ' ');
    placements[address] = {static_cast<int>(parse_integer(cpu).value_or(-1)), words(switches)};
  }
  return placements;
}

std::optional<std::string> topology_file(const Settings& settings) {
  constexpr std::string_view name = "NCCL_TOPO_FILE";
  if (auto path = settings.variable(name)) return path;
  for (const SettingsFile& file : settings.nccl_files) {
    for (const std::string& line : file.lines) {
      if (const auto [key, value] = cut(line, '='); key == name) return std::string(trim(value));
    }
  }
  return std::nullopt;
}

}  // namespace

void read_settings(const Reader& reader, Node& node) {
  Settings& settings = node.settings;
  if (node.mode != Mode::sysroot) {
    for (const char* name : {soname::cuda, soname::verbs, soname::nccl, soname::gdrcopy}) {
      node.libraries[name] = reader.ask(Kind::library, name);
    }
    const std::string own = settings.variable("NCCL_CONF_FILE").value_or("");
    settings.nccl_files_complete = add_file(reader, settings.nccl_files, own.empty() ? "~/.nccl.conf" : own);
    add_file(reader, settings.ucx_files, "./ucx.conf");
    if (const auto folder = settings.variable("UCX_CONFIG_DIR"))
      add_file(reader, settings.ucx_files, *folder + "/ucx.conf");
    add_file(reader, settings.ucx_files, "~/ucx.conf");
  }
  if (!add_file(reader, settings.nccl_files, "/etc/nccl.conf")) settings.nccl_files_complete = false;
  add_file(reader, settings.ucx_files, "/etc/ucx/ucx.conf");
  const std::string path = topology_file(settings).value_or("/var/run/nvidia-topologyd/virtualTopology.xml");
  settings.nccl_topology = reader.ask(Kind::topology_file, path).then(parse_placements);
}

}  // namespace gdr
