// Will UCX use GPUDirect RDMA? Distance does not stop it.
#include <fnmatch.h>

#include "checks/libraries/consumer.hpp"

namespace gdr {
namespace {

// The environment wins, then the first file, and in a file the last line. A section with a condition on the CPU or
// the product is for other machines, as far as we can tell.
std::optional<Setting> find_setting(const Node& node, const std::string& name) {
  std::optional<Setting> found = from_environment(node, name);
  for (const SettingsFile& file : node.settings.ucx_files) {
    if (found) break;
    bool conditional = false;
    for (const std::string& line : file.lines) {
      const auto [key, value] = cut(without_bom(line), '=');
      if (!upper(trim(key)).starts_with("UCX_")) conditional = !key.starts_with('[');
      if (trim(key) == name && !conditional)
        found = {name, std::string(trim(value)), file.source, line, file.node_wide};
    }
  }
  return found;
}

bool is_no(const std::string& value) { return is_one_of(lower(value), {"n", "no"}) || is_one_of(value, {"off", "0"}); }
bool is_valid(const std::string& value) {
  return is_no(value) || is_one_of(lower(value), {"y", "yes", "try", "maybe"}) || is_one_of(value, {"on", "1"});
}

// "all", a list, or a list behind ^ to leave out.
template <class Matches>
bool list_admits(const std::optional<Setting>& setting, Matches matches) {
  if (!setting || setting->value == "all") return true;
  const bool excludes = setting->value.starts_with('^');
  return std::ranges::any_of(split(setting->value.substr(excludes ? 1 : 0), ","), matches) != excludes;
}

bool allows_rdma(const std::optional<Setting>& transports) {
  const std::vector<Strings> names{{"rc_verbs", "rc_v", "rc"}, {"rc_mlx5", "rc_x", "rc"}, {"dc_mlx5", "dc_x", "dc"},
                                   {"ud_verbs", "ud_v", "ud"}, {"ud_mlx5", "ud_x", "ud"}, {"srd"}};
  return std::ranges::any_of(names, [&](const Strings& aliases) {
    return list_admits(transports, [&](const std::string& name) { return name == "ib" || has(aliases, name); });
  });
}

std::optional<Judgement> by_settings_alone(const Node& node, Consumer& consumer) {
  for (const char* name : {"UCX_IB_GPU_DIRECT_RDMA", "UCX_CUDA_COPY_DMABUF"}) {
    const auto setting = find_setting(node, name);
    if (setting && !is_valid(setting->value))
      return turned_off(consumer, *setting, "UCX knows only yes, no and try, and refuses this.");
  }
  if (const auto setting = find_setting(node, "UCX_IB_GPU_DIRECT_RDMA"); setting && is_no(setting->value)) {
    return turned_off(consumer, *setting, "UCX uses neither route, and copies through host memory.");
  }
  const auto transports = find_setting(node, "UCX_TLS");
  if (!allows_rdma(transports)) return turned_off(consumer, *transports, "this leaves UCX no RDMA transport.");
  if (!list_admits(transports, [](const std::string& name) { return name == "cuda" || name == "cuda_copy"; })) {
    return turned_off(consumer, *transports, "without cuda_copy, UCX does not recognise GPU memory.");
  }
  return std::nullopt;
}

}  // namespace

Consumer assess_ucx(const Facts& facts) {
  Consumer consumer;
  if (const auto settled = by_settings_alone(facts.node, consumer)) {
    conclude(consumer, *settled);
    return consumer;
  }
  RouteRules rules{find_setting(facts.node, "UCX_CUDA_COPY_DMABUF"),
                   true,
                   {marker::nv_mem, marker::nvidia_peermem, marker::nv_peer_mem, marker::efa_nv_peermem}};
  if (rules.dmabuf_off && !is_no(rules.dmabuf_off->value)) rules.dmabuf_off.reset();
  const auto devices = find_setting(facts.node, "UCX_NET_DEVICES");
  judge_gpus(facts, consumer, [&](const Gpu&, const std::vector<const PairState*>& usable) {
    const auto admitted = filter(usable, [&](const PairState* pair) {
      const Port* port = pair->nic->best_port();
      const std::string device = say("{}:{}", pair->nic->name, port ? port->number : 1);
      return list_admits(devices, [&](const std::string& pattern) {
        return pattern == pair->nic->name || fnmatch(pattern.c_str(), device.c_str(), 0) == 0;
      });
    });
    if (admitted.empty()) return turned_off(consumer, *devices, "this names no usable RDMA port.");
    const auto nearest =
        nearest_by(admitted, [](const PairState* pair) { return std::pair(!pair->is_default, pair->distance); });
    Judgement result = combine(
        collect(nearest, [&](const PairState* pair) { return judge_routes(facts, *pair, rules, consumer); }), "NIC");
    std::erase(result.causes, Code::nccl_misses_peermem);
    return result;
  });
  return consumer;
}

}  // namespace gdr
