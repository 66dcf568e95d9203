// Which files NCCL reads, and how it reads them and the environment.
#include <cstdlib>

#include "base/algorithms.hpp"
#include "checks/libraries/nccl/view.hpp"
#include "gdr/reader.hpp"

namespace gdr {
namespace {

constexpr const char* nccl_user_file = "~/.nccl.conf";
constexpr const char* nccl_node_file = "/etc/nccl.conf";

std::string named_nccl_file(const Node& node) { return node.settings.variable("NCCL_CONF_FILE").value_or(""); }

bool is_nccl_variable(std::string_view name) {
  return is_listed(name, nccl_variables) || is_listed(name, private_nccl_variables);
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

constexpr const char* any_interface = "/sys/class/net/*";

// The list is [^][=]name,... Without '=', a name stands for every interface whose name starts with it. A list of
// interfaces to avoid gives no patterns, and neither does a value of one character, which NCCL ignores.
Strings interface_patterns(const Node& node) {
  const std::string list = NcclSettings(node).value("NCCL_SOCKET_IFNAME");
  if (list.size() < 2 || list.starts_with('^')) return {};
  const bool exact = list.starts_with('=');
  return collect(split(list.substr(exact ? 1 : 0), ","), [&](const std::string& entry) {
    return say("/sys/class/net/{}{}", cut(entry, ':').first, exact ? "" : "*");
  });
}

}  // namespace

Strings nccl_settings_files(const Node& node) {
  if (!node.source->shows_a_process) return {nccl_node_file};
  if (named_nccl_file(node).empty()) return {nccl_user_file, nccl_node_file};
  return {named_nccl_file(node), nccl_user_file, nccl_node_file};
}

Strings nccl_plugin_names(const Node& node) {
  const auto setting = NcclSettings(node).find("NCCL_NET_PLUGIN");
  if (!setting) return {"libnccl-net.so"};
  if (lower(setting->value) == "none") return {};
  constexpr std::size_t most_plugins = 14;
  Strings listed = split(setting->value, ",");
  listed.resize(std::min(listed.size(), most_plugins));
  Strings names;
  for (const std::string& name : listed) {
    names.push_back(name);
    const bool is_file_name = contains(name, "/") || (name.starts_with("lib") && name.ends_with(".so"));
    if (!is_file_name) names.push_back(say("libnccl-net-{}.so", name));
  }
  return names;
}

void read_nccl_files(const Reader& reader, Node& node) {
  for (const std::string& name : nccl_plugin_names(node)) node.libraries[name] = reader.ask(Kind::library, name);
  // These may come from nccl.conf, so they are asked for with the job's other files.
  for (const std::string& pattern : interface_patterns(node)) {
    for (const std::string& name : Strings{pattern, any_interface})
      node.libraries[name] = reader.ask(Kind::library, name);
  }
  const auto named = NcclSettings(node).find("NCCL_TOPO_FILE");
  const std::string path = named ? named->value : "/var/run/nvidia-topologyd/virtualTopology.xml";
  node.settings.nccl_topology = reader.ask(Kind::topology_file, path).then(parse_placements);
}

std::optional<Setting> nccl_missing_interface(const Node& node) {
  const Strings patterns = interface_patterns(node);
  const auto is_absent = [&](const std::string& pattern) {
    return node.library(pattern).absent() && !is_one_of(base_name(pattern), {"lo", "lo*"});
  };
  const bool is_missing =
      !patterns.empty() && node.library(any_interface).known() && std::ranges::all_of(patterns, is_absent);
  return is_missing ? NcclSettings(node).find("NCCL_SOCKET_IFNAME") : std::nullopt;
}

Answer nccl_plugin(const Node& node) {
  Answer unfound = Gap::absent;
  for (const std::string& name : nccl_plugin_names(node)) {
    const Answer& file = node.library(name);
    if (file.known()) return file;
    if (!file.absent()) unfound = file;
  }
  return unfound;
}

bool nccl_would_join_a_job(const Node& node) { return NcclSettings(node).is_set_in_a_file("NCCL_COMM_ID"); }

NcclSettings::NcclSettings(const Node& node) : NcclSettings(node, library_version(node.library(soname::nccl))) {}

NcclSettings::NcclSettings(const Node& node, std::string_view version) : version_(version) {
  for (const auto& [name, value] : node.settings.environment) {
    if (!is_nccl_variable(upper(name))) continue;
    auto& list = name == upper(name) ? settings_ : misspelt_;
    list.push_back({.name = name, .value = value});
  }
  if (node.source->shows_a_process) {
    const bool replaces_user_file = has(nccl::reads_named_file) && !named_nccl_file(node).empty();
    read_file(node.settings, replaces_user_file ? named_nccl_file(node) : nccl_user_file);
  }
  read_file(node.settings, nccl_node_file);
}

// NCCL takes all before the first '=' for the name and all behind it for the value, spaces and quotes included.
void NcclSettings::read_file(const Settings& settings, const std::string& path) {
  const auto file = settings.files.find(path);
  if (file != settings.files.end() && !file->second.known() && !file->second.absent()) complete_ = false;
  for (const std::string& line : settings.lines_of(path)) {
    const auto [written, value] = cut(line, '=');
    const Strings name = words(upper(without_bom(written)));
    if (name.empty() || !is_nccl_variable(name.back())) continue;
    Setting setting{.name = name.back(), .value = std::string(value), .file = path, .line = line};
    if (has(nccl::drops_carriage_returns) && value.ends_with('\r')) setting.value.pop_back();
    auto& list = written == setting.name && contains(line, "=") ? settings_ : misspelt_;
    list.push_back(setting);
  }
}

std::optional<Setting> NcclSettings::find(NcclVariable wanted) const {
  const auto found = std::ranges::find(settings_, wanted.name, &Setting::name);
  if (found == settings_.end()) return std::nullopt;
  return *found;
}

bool NcclSettings::is_set_in_a_file(NcclVariable wanted) const {
  return std::ranges::any_of(settings_,
                             [&](const Setting& one) { return one.name == wanted.name && !one.file.empty(); });
}

std::optional<std::int64_t> NcclSettings::number(NcclVariable wanted) const {
  const auto setting = find(wanted);
  if (!setting || setting->value.empty()) return std::nullopt;
  return std::strtoll(setting->value.c_str(), nullptr, 0);
}

std::optional<Setting> NcclSettings::if_zero(NcclVariable wanted) const {
  return number(wanted) == 0 ? find(wanted) : std::nullopt;
}

std::optional<Setting> NcclSettings::if_nonzero(NcclVariable wanted) const {
  return number(wanted).value_or(0) != 0 ? find(wanted) : std::nullopt;
}

std::optional<PathClass> NcclSettings::parse_level(const std::string& value) const {
  using enum PathClass;
  if (const auto named = from_name<PathClass>(value)) {
    const bool too_new = (named == c2c && !has(nccl::knows_c2c)) || (named == p2c && !has(nccl::prefers_c2c));
    return too_new ? std::nullopt : named;
  }
  if (value.empty() || !is_digit(value[0])) return std::nullopt;
  constexpr std::array numbered{loc, pix, pxb, phb, sys};
  return numbered.at(std::min<std::size_t>(std::strtoul(value.c_str(), nullptr, 0), numbered.size() - 1));
}

PathClass NcclSettings::level() const { return parse_level(value("NCCL_NET_GDR_LEVEL")).value_or(default_level()); }

PathClass NcclSettings::default_level() const {
  return has(nccl::defaults_to_p2c) && uses_gdr_over_c2c() ? PathClass::p2c : PathClass::pxb;
}

bool NcclSettings::uses_gdr_over_c2c() const {
  const std::int64_t by_default = has(nccl::prefers_c2c) ? 1 : 0;
  return has(nccl::knows_c2c) && number("NCCL_NET_GDR_C2C").value_or(by_default) != 0;
}

bool NcclSettings::uses_data_direct() const {
  return has(nccl::has_data_direct) && number("NCCL_IB_DATA_DIRECT").value_or(1) > 0;
}

}  // namespace gdr
