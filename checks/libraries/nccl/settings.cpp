// Settings that NCCL ignores, or uses without checking them.
#include "checks/libraries/nccl/nccl.hpp"
#include "checks/libraries/setting_findings.hpp"

namespace gdr::checks {
namespace {

std::string bare_value(const Setting& setting) { return join(split(trim(cut(setting.value, '#').first), "\"'"), ""); }

Finding misspelt_nccl_setting(const Setting& setting) {
  const char* why = "NCCL reads only NAME=value, in capitals and with no export or spaces, and ignores this line.";
  if (setting.file.empty()) why = "NCCL reads only names in capitals.";
  if (setting.line != without_bom(setting.line))
    why = "The file starts with a byte-order mark, so NCCL ignores its first line.";
  return ignored_setting(setting, why, bare_value(setting));
}

Finding ignored_nccl_level(const NcclSettings& settings, const Setting& setting) {
  std::string meant = upper(bare_value(setting));
  std::string why =
      "NCCL knows LOC, PIX, PXB, PHB and SYS, in capitals and with nothing around them, and ignores this.";
  if (meant == "NODE") {
    meant = "PHB";
    why = "NODE is nvidia-smi's word. NCCL ignores it, and calls that distance PHB.";
  }
  if (setting.value.ends_with('\r'))
    why = say("The file has CRLF line ends, which NCCL before {} keeps in the value, so it ignores this.",
              nccl::drops_carriage_returns.since);
  return ignored_setting(setting, why, settings.parse_level(meant) ? meant : "");
}

std::vector<Finding> words_for_numbers(const NcclSettings& settings) {
  constexpr std::array<NcclVariable, 5> switches{"NCCL_NET_GDR_READ", "NCCL_NET_GDR_C2C", "NCCL_DMABUF_ENABLE",
                                                 "NCCL_IB_DISABLE", "NCCL_IB_DATA_DIRECT"};
  std::vector<Finding> findings;
  for (const NcclVariable variable : switches) {
    const auto setting = settings.if_zero(variable);
    if (!setting || trim(setting->value).starts_with('0')) continue;
    const bool means_on = is_one_of(lower(bare_value(*setting)), {"1", "true", "yes", "y", "on"});
    findings.push_back(
        ignored_setting(*setting, "NCCL wants a bare number, and reads this as 0.", means_on ? "1" : "0"));
  }
  return findings;
}

GdrUse empty_gid_chosen(const NcclSettings& settings, const Nic& nic, const Port& port, int index) {
  const std::string best = std::to_string(port.gids->front().index);
  const std::string effect = "A NIC has no address at that index of its GID table, so NCCL cannot connect through it.";
  const std::string reason = say("it takes GID index {}, which is empty on {}", index, nic.name);
  Finding finding{.code = Code::roce_gid_missing,
                  .status = Status::warn,
                  .scope = Scope::process,
                  .subjects = {nic.name},
                  .message = "NCCL stays on index 0 of the GID table, which is empty here, so it cannot connect.",
                  .fix = {.steps = {"export NCCL_IB_GID_INDEX=" + best}}};
  // The index -1 lets NCCL search each port's table, if it can.
  if (settings.number("NCCL_IB_GID_INDEX") == index)
    finding =
        disabling_setting(*settings.find("NCCL_IB_GID_INDEX"), effect, settings.has(nccl::searches_gids) ? "-1" : best);
  finding.evidence.push_back(*empty_gid_entry(port, index));
  return no_because(reason, finding);
}

bool is_empty_partition(const Port& port, int index) {
  const auto& keys = port.partition_keys;
  const auto place = static_cast<std::size_t>(index);
  return !keys.empty() && (place >= keys.size() || (keys[place] & 0x7fff) == 0);
}

GdrUse empty_partition_chosen(const Setting& setting, const Nic& nic, const Port& port) {
  const auto& keys = port.partition_keys;
  const auto full = std::ranges::find_if(keys, is_full_member);
  const std::string better = full == keys.end() ? "" : std::to_string(full - keys.begin());
  const char* effect = "This is an index into the port's table of partitions. It is empty, so NCCL cannot connect.";
  return no_because(say("{} names no partition of {}", setting.text(), nic.name),
                    disabling_setting(setting, effect, better));
}

}  // namespace

std::optional<GdrUse> nccl_port_fault(const NcclSettings& settings, const Nic& nic, const Port& port) {
  const PortChoice choice = nccl_port_choice(settings, nic, port);
  if (empty_gid_entry(port, choice.gid_index)) return empty_gid_chosen(settings, nic, port, choice.gid_index);
  const auto partition = settings.if_nonzero("NCCL_IB_PKEY");
  if (partition && is_empty_partition(port, choice.partition_index))
    return empty_partition_chosen(*partition, nic, port);
  return std::nullopt;
}

std::vector<Finding> nccl_ignored_settings(const Node& node, const NcclSettings& settings) {
  std::vector<Finding> findings = collect(settings.misspelt(), misspelt_nccl_setting);
  append(findings, words_for_numbers(settings));
  const auto level = settings.find("NCCL_NET_GDR_LEVEL");
  if (level && !level->value.empty() && !settings.parse_level(level->value))
    findings.push_back(ignored_nccl_level(settings, *level));
  const auto topology = settings.find("NCCL_TOPO_FILE");
  if (topology && node.settings.nccl_topology.absent() && node.source->shows_a_process)
    findings.push_back(ignored_setting(*topology, "There is no such file, so NCCL goes by sysfs.", ""));
  const auto own_file = node.settings.setting("NCCL_CONF_FILE");
  if (own_file && !own_file->value.empty() && !settings.has(nccl::reads_named_file))
    findings.push_back(
        ignored_setting(*own_file, say("NCCL before {} does not read that file.", nccl::reads_named_file.since), ""));
  if (nccl_range_matches_nothing(settings, node)) {
    const char* why = "No address of any NIC lies in this range, so NCCL stays on GID index 0, which no router passes.";
    findings.push_back(ignored_setting(*settings.find("NCCL_IB_ADDR_RANGE"), why, ""));
  }
  return findings;
}

}  // namespace gdr::checks
