#include "checks/libraries/nccl/settings.hpp"
#include "gdr/base/numbers.hpp"

#include <cstdlib>

namespace gdr {
namespace {

constexpr std::array switches{"NCCL_NET_GDR_READ", "NCCL_NET_GDR_C2C", "NCCL_DMABUF_ENABLE", "NCCL_IB_DISABLE"};

std::string unquoted(std::string_view value) { return join(split(trim(value), "\"'"), ""); }

std::optional<PathClass> parse_level(const std::string& value) {
  using enum PathClass;
  if (const auto named = from_name<PathClass>(value)) return named;
  if (value.empty() || value[0] < '0' || value[0] > '9') return std::nullopt;
  constexpr std::array numbered{loc, pix, pxb, phb, sys};
  return numbered.at(std::min<std::size_t>(std::strtoul(value.c_str(), nullptr, 0), numbered.size() - 1));
}

Finding ignored_level(const Setting& setting) {
  std::string meant = upper(unquoted(setting.value));
  const char* why = "NCCL knows only LOC, PIX, PXB, PHB and SYS, in capitals and without quotes, and ignores this.";
  if (meant == "NODE") meant = "PHB", why = "NODE is nvidia-smi's word. NCCL ignores it, and calls that distance PHB.";
  if (setting.value.ends_with('\r'))
    why = "the file has CRLF line ends, which NCCL before 2.30 keeps in the value, so it ignores this.";
  return setting_finding(Code::env_value_ignored, setting, why, parse_level(meant) ? meant : "");
}

}  // namespace

NcclSettings::NcclSettings(const Facts& facts) : node_(facts.node), version_(numbers_in(facts.nccl_version())) {
  for (const auto& [name, value] : node_.settings.environment) {
    if (name.starts_with("NCCL_")) settings_.push_back({.name = name, .value = value});
    if (name != upper(name) && upper(name).starts_with("NCCL_")) {
      misspelt_.push_back(setting_finding(Code::env_value_ignored, {.name = name, .value = value},
                                          "NCCL reads only names in capitals.", value));
    }
  }
  for (const SettingsFile& file : node_.settings.nccl_files) {
    for (const std::string& line : file.lines) {
      const auto [written, value] = cut(line, '=');
      const Strings name = words(upper(without_bom(written)));
      if (name.empty() || !name.back().starts_with("NCCL_")) continue;
      Setting setting{name.back(), std::string(value), file.source, line, file.node_wide};
      if (at_least({2, 30}) && value.ends_with('\r')) setting.value.pop_back();
      if (written == setting.name && contains(line, "=")) {
        settings_.push_back(setting);
      } else {
        const char* why =
            line != without_bom(line)
                ? "the file starts with a byte-order mark, so NCCL ignores its first line."
                : "NCCL reads only NAME=value, in capitals and with no export or spaces, and ignores this line.";
        misspelt_.push_back(setting_finding(Code::env_value_ignored, setting, why, unquoted(value)));
      }
    }
  }
}

std::optional<Setting> NcclSettings::find(const std::string& name) const {
  const auto found = std::ranges::find(settings_, name, &Setting::name);
  return found == settings_.end() ? std::nullopt : std::optional(*found);
}

// NCCL takes a word such as "true" for 0.
std::optional<Setting> NcclSettings::find_switch(const std::string& name, bool zero) const {
  auto setting = find(name);
  if (!setting || setting->value.empty() || (std::strtoll(setting->value.c_str(), nullptr, 0) == 0) != zero)
    return std::nullopt;
  return setting;
}

std::optional<PathClass> NcclSettings::level() const {
  return parse_level(find("NCCL_NET_GDR_LEVEL").value_or(Setting{}).value);
}

// [^][=]prefix[:port],...
bool NcclSettings::admits(const Nic& nic) const {
  const std::string value = find("NCCL_IB_HCA").value_or(Setting{}).value;
  std::string_view list = value;
  const auto take = [&](char mark) { return list.starts_with(mark) && (list.remove_prefix(1), true); };
  const bool excludes = take('^'), exact = take('=');
  const Strings entries = split(list, ",");
  const auto listed = [&](int port) {
    return entries.empty() || std::ranges::any_of(entries, [&](const std::string& entry) {
             const auto [name, rest] = cut(entry, ':');
             const Version wanted = numbers_in(cut(rest, ':').first);
             return (exact ? nic.name == name : nic.name.starts_with(name)) && (wanted.empty() || wanted[0] == port);
           });
  };
  if (nic.ports.empty()) return listed(1) != excludes;
  return std::ranges::any_of(nic.ports,
                             [&](const Port& port) { return !port.down() && listed(port.number) != excludes; });
}

std::vector<Finding> NcclSettings::ignored() const {
  std::vector<Finding> findings = misspelt_;
  if (const auto setting = find("NCCL_NET_GDR_LEVEL"); setting && !setting->value.empty() && !level()) {
    findings.push_back(ignored_level(*setting));
  }
  for (const char* name : switches) {
    const auto setting = find_switch(name, true);
    if (!setting || trim(setting->value).starts_with('0')) continue;
    const bool means_on = is_one_of(lower(unquoted(setting->value)), {"1", "true", "yes", "y", "on"});
    findings.push_back(setting_finding(Code::env_value_ignored, *setting,
                                       "NCCL wants a bare number, and reads this as 0.", means_on ? "1" : "0"));
  }
  const auto& topology = node_.settings.nccl_topology;
  if (const auto setting = find("NCCL_TOPO_FILE"); setting && topology.absent() && node_.mode != Mode::sysroot) {
    findings.push_back(
        setting_finding(Code::env_value_ignored, *setting, "there is no such file, so NCCL goes by sysfs."));
  }
  return findings;
}

bool nccl_may_pick_dmabuf(const Facts& facts) {
  return facts.node.settings.nccl_files_complete && !NcclSettings(facts).find_switch("NCCL_DMABUF_ENABLE", true);
}

}  // namespace gdr
