// Which files UCX reads and loads, and how it reads its settings.
#include "base/algorithms.hpp"
#include "checks/libraries/ucx/ucx.hpp"
#include "gdr/reader.hpp"

namespace gdr {
namespace {

// UCX's files are INI files. Spaces do not count, a comment may follow a value, and an indented line replaces the
// value of the line before it. The result has the last line first, since it wins.
std::vector<Setting> settings_in_ucx_file(const Strings& lines, const std::string& path, bool knows_conditions) {
  std::vector<Setting> settings;
  std::string name;
  bool for_other_machines = false;
  for (const std::string& line : lines) {
    const std::string_view content = without_bom(line);
    if (content.starts_with('[')) {
      name.clear();
      for_other_machines = false;
      continue;
    }
    std::string_view value = trim(content);
    const bool continues = !name.empty() && (content.starts_with(' ') || content.starts_with('\t'));
    if (!continues) {
      const std::size_t separator = content.find_first_of("=:");
      if (separator == content.npos) continue;
      name = trim(content.substr(0, separator));
      value = content.substr(separator + 1);
      value = trim(value.substr(0, std::min(value.find(" ;"), value.find("\t;"))));
    }
    // Whether a condition holds here is not judged.
    if (knows_conditions && is_one_of(name, {"CPU vendor", "CPU model", "Product name"})) for_other_machines = true;
    if (!for_other_machines) settings.insert(settings.begin(), {name, std::string(value), path, line});
  }
  return settings;
}

// prefix[first-last]suffix
bool range_holds(std::string_view pattern, std::string_view name) {
  const auto [prefix, rest] = cut(pattern, '[');
  const auto [range, suffix] = cut(rest, ']');
  const auto first = parse_integer(cut(range, '-').first);
  const auto last = parse_integer(cut(range, '-').second);
  if (!first || !last || !name.starts_with(prefix) || !name.substr(prefix.size()).ends_with(suffix)) return false;
  const auto number = parse_integer(name.substr(prefix.size(), name.size() - prefix.size() - suffix.size()));
  return number && *first <= *number && *number <= *last;
}

// UCX looks beside its own libraries, and then in UCX_MODULE_DIR. A wheel may add a suffix to a module's name.
Strings module_patterns(const Node& node, std::string_view module) {
  const Answer& library = node.library(ucx::soname);
  if (!library.known()) return {};
  Strings folders{library->substr(0, library->rfind('/')) + "/ucx"};
  if (const auto named = ucx::Settings(node, LibraryVersion("")).find("UCX_MODULE_DIR"))
    folders.push_back(named->value);
  return collect(folders, [&](const std::string& folder) { return say("{}/libuct_{}*.so*", folder, module); });
}

}  // namespace

Strings ucx::settings_files(const Node& node) {
  constexpr const char* node_file = "/etc/ucx/ucx.conf";
  if (!node.source->shows_a_process) return {node_file};
  Strings files{"./ucx.conf"};
  if (const auto folder = node.settings.variable("UCX_CONFIG_DIR")) files.push_back(*folder + "/ucx.conf");
  files.emplace_back("~/ucx.conf");
  // A copy under a prefix of its own, such as /opt/ucx/lib, has its file there and does not read the node's.
  const std::string library = node.library(soname).value_or("");
  const std::string folder = library.substr(0, library.rfind('/'));
  const std::string prefix = folder.substr(0, folder.rfind('/'));
  if (!prefix.empty()) files.push_back(prefix + node_file);
  if (is_one_of(prefix, {"", "/lib", "/usr", "/usr/lib"})) files.emplace_back(node_file);
  return files;
}

void ucx::read_modules(const Reader& reader, Node& node) {
  for (const std::string_view module : {"", "cuda", "ib"}) {
    for (const std::string& pattern : module_patterns(node, module))
      node.libraries[pattern] = reader.ask(Kind::library, pattern);
  }
}

// Where no module at all is found, they may be in a folder that only the build knows.
bool ucx::lacks_module(const Node& node, std::string_view module) {
  const auto is_found = [&](const std::string& pattern) { return node.library(pattern).known(); };
  const auto is_absent = [&](const std::string& pattern) { return node.library(pattern).absent(); };
  return std::ranges::any_of(module_patterns(node, ""), is_found) &&
         std::ranges::all_of(module_patterns(node, module), is_absent);
}

ucx::Settings::Settings(const Node& node, LibraryVersion version) : node_(node), version_(std::move(version)) {
  for (const std::string& path : version_.has(reads_files) ? settings_files(node) : Strings{})
    append(in_files_, settings_in_ucx_file(node.settings.lines_of(path), path, version_.has(knows_conditions)));
}

std::optional<Setting> ucx::Settings::find(Variable wanted) const {
  if (auto setting = node_.settings.setting(wanted.name)) return setting;
  const auto found = std::ranges::find(in_files_, wanted.name, &Setting::name);
  if (found == in_files_.end()) return std::nullopt;
  return *found;
}

// Names are compared exactly. There are no wildcards.
bool ucx::Settings::admits(const Nic& nic, int port) const {
  const auto devices = find("UCX_NET_DEVICES");
  if (!devices) return true;
  const bool excludes = version_.has(knows_short_names) && devices->value.starts_with('^');
  const Strings listed = split(devices->value.substr(excludes ? 1 : 0), ",");
  Strings names{say("{}:{}", nic.name, port)};
  if (version_.has(knows_short_names)) names.push_back(nic.name);
  const auto matches = [&](const std::string& entry) {
    const auto in_range = [&](const std::string& name) { return range_holds(entry, name); };
    return has(names, entry) || (version_.has(knows_ranges) && std::ranges::any_of(names, in_range));
  };
  return has(listed, "all") || std::ranges::any_of(listed, matches) != excludes;
}

std::optional<int> ucx::Settings::port_of(const Nic& nic) const {
  for (const Port& port : nic.ports.empty() ? std::vector{Port{}} : nic.ports) {
    if (!port.down() && admits(nic, port.number)) return port.number;
  }
  return std::nullopt;
}

}  // namespace gdr
