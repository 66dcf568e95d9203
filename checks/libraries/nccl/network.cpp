// NCCL's choices that work on one node, and may fail between nodes.
#include "base/phrases.hpp"
#include "base/quoting.hpp"
#include "checks/advice.hpp"
#include "checks/libraries/nccl/nccl.hpp"
#include "checks/libraries/setting_findings.hpp"

namespace gdr::checks {
namespace {

Nics admitted_nics(const Facts& facts, const NcclSettings& settings) {
  return filter(facts.plan.usable, [&](const Nic* nic) { return nccl_port(settings, *nic) != nullptr; });
}

std::optional<Finding> two_link_layers(const Facts& facts, const NcclSettings& settings) {
  const Nics admitted = admitted_nics(facts, settings);
  const Nics ethernet = filter(admitted, [&](const Nic* nic) { return nccl_port(settings, *nic)->ethernet(); });
  const Nics infiniband = filter(admitted, [&](const Nic* nic) { return nccl_port(settings, *nic)->infiniband(); });
  if (ethernet.empty() || infiniband.empty()) return std::nullopt;
  const bool has_ethernet_rails =
      std::ranges::any_of(ethernet, [&](const Nic* nic) { return facts.plan.is_rail(*nic); });
  return Finding{
      .code = Code::link_layer_mismatch,
      .scope = Scope::process,
      .confidence = Confidence::suspected,
      .subjects = nic_names(has_ethernet_rails ? infiniband : ethernet),
      .message =
          "NCCL takes both InfiniBand and Ethernet ports here, and a job fails if it connects one of "
          "each. NCCL_IB_HCA keeps it to one kind.",
      .evidence = {{"InfiniBand", some_of(nic_names(infiniband))}, {"Ethernet", some_of(nic_names(ethernet))}},
      .fix = {.steps = {keep_nccl_to_rails(facts)}},
      .headline = "NCCL may mix InfiniBand and Ethernet"};
}

std::optional<Finding> unroutable_gid(const Facts& facts, const NcclSettings& settings, const Nic& nic) {
  const Port& port = *nccl_port(settings, nic);
  const std::vector<Gid> gids = port.gids.value_or({});
  const auto chosen = std::ranges::find(gids, nccl_port_choice(settings, nic, port).gid_index, &Gid::index);
  const auto is_routable = [](const Gid& gid) { return gid.version == 2 && gid.kind != Gid::Kind::link_local; };
  if (chosen == gids.end() || is_routable(*chosen) || !is_routable(gids.front())) return std::nullopt;
  const bool is_named = settings.number("NCCL_IB_GID_INDEX") >= 0;
  if (!is_named && settings.has(nccl::searches_gids)) return std::nullopt;
  const std::string who = is_named ? "NCCL_IB_GID_INDEX names" : say("NCCL before {} takes", nccl::searches_gids.since);
  return Finding{.code = Code::roce_gid_missing,
                 .status = note_unless_required(facts, "nccl"),
                 .scope = Scope::process,
                 .confidence = Confidence::suspected,
                 .subjects = {nic.name},
                 .message = say("{} index {} of the GID table, whose address crosses no router. That works only where "
                                "all hosts are on one subnet.",
                                who, chosen->index),
                 .evidence = {{port.gids.source(), say("index {} has a routable address", gids.front().index)}},
                 .fix = {.steps = {"# Where that index is the same on all hosts:",
                                   say("export NCCL_IB_GID_INDEX={}", gids.front().index)}},
                 .headline = "NCCL takes an address that crosses no router"};
}

// The entry mlx5_1 also stands for mlx5_10. That matters if it lets in a front-end NIC, or shuts out a rail.
std::optional<Finding> name_taken_for_prefix(const Facts& facts, const NcclSettings& settings) {
  const auto list = settings.find("NCCL_IB_HCA");
  if (!list || contains(list->value, "=")) return std::nullopt;
  const bool excludes = list->value.starts_with('^');
  const std::string entries = list->value.substr(excludes ? 1 : 0);
  const Strings names =
      collect(split(entries, ","), [](const std::string& entry) { return std::string(cut(entry, ':').first); });
  for (const std::string& name : names) {
    if (std::ranges::count(facts.node.nics, name, &Nic::name) == 0) continue;
    const Nics others = filter(facts.plan.usable,
                               [&](const Nic* nic) { return nic->name.starts_with(name) && !has(names, nic->name); });
    if (others.empty()) continue;
    const std::string effect = say("Without a leading =, {} also stands for {}.", name, some_of(nic_names(others)));
    Finding finding = ignored_setting(*list, effect, say("{}={}", excludes ? "^" : "", entries));
    const auto is_harmed = [&](const Nic* nic) { return facts.plan.is_rail(*nic) == excludes; };
    if (std::ranges::none_of(others, is_harmed)) finding.status = Status::info;
    finding.headline = say("NCCL_IB_HCA takes {} for {} too", name, others[0]->name);
    return finding;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Finding> nccl_network_findings(const Facts& facts, const NcclSettings& settings) {
  std::vector<Finding> findings;
  const auto add = [&](const std::optional<Finding>& finding) {
    if (finding) findings.push_back(*finding);
  };
  add(name_taken_for_prefix(facts, settings));
  add(two_link_layers(facts, settings));
  for (const Nic* nic : admitted_nics(facts, settings)) {
    if (facts.plan.is_rail_in_scope(*nic)) add(unroutable_gid(facts, settings, *nic));
  }
  return findings;
}

bool nccl_meets_gid_gap(const Facts& facts) {
  const NcclSettings settings = nccl_settings(facts);
  const auto has_gap = [&](const Nic* nic) { return empty_gid_entry(*nccl_port(settings, *nic), 0).has_value(); };
  const bool searches = settings.number("NCCL_IB_GID_INDEX").value_or(-1) < 0;
  return searches && std::ranges::any_of(admitted_nics(facts, settings), has_gap);
}

std::string keep_nccl_to_rails(const Facts& facts) {
  return "export NCCL_IB_HCA=" + shell_word("=" + rail_ports(facts));
}

}  // namespace gdr::checks
