// NCCL's rules: which network it takes, which NIC, and whether that one is near enough and has a route.
#include "checks/gpu/gpu_traits.hpp"
#include "checks/libraries/efa/libfabric.hpp"
#include "checks/libraries/nccl/nccl.hpp"
#include "checks/libraries/setting_findings.hpp"
#include "checks/path/suspicions.hpp"

namespace gdr::checks {
namespace {

std::string distance_in_words(PathClass distance) {
  if (distance == PathClass::sys) return "on another CPU";
  return distance <= PathClass::pxb ? "behind another switch" : "reached only through the CPU";
}

// The fault that keeps jobs from a NIC, and how to say it.
std::pair<Code, const char*> why_unusable(const Nic& nic) {
  if (nic.down()) return {Code::port_down, "is down"};
  if (nic.node.status.absent()) return {Code::uverbs_node_missing, "has no device node"};
  if (nic.node.closed()) return {Code::uverbs_node_denied, "is closed to this user"};
  if (!nic.link_usable()) return {Code::roce_gid_missing, "has no address"};
  return {Code::verbs_provider_missing, "is unknown to libibverbs"};
}

Finding nccl_misses_peer_memory(const Facts& facts, const NcclSettings& settings) {
  const Answer& library = facts.node.library(soname::nccl);
  Finding finding{.code = Code::nccl_misses_peermem,
                  .status = Status::warn,
                  .scope = settings.has(nccl::detects_nvidia_peermem) ? Scope::node : Scope::process,
                  .subjects = {"nccl"},
                  .message =
                      "Peer memory is the only route, and this NCCL will not detect it: the file that it looks "
                      "for does not exist on this RDMA stack.",
                  .evidence = {{marker::nv_mem, "absent"}}};
  if (library.known()) finding.evidence.push_back({soname::nccl, *library});
  return finding;
}

bool nccl_uses_vmm(const Facts& facts, const NcclSettings& settings) {
  constexpr int first_cuda = 12000;
  const auto wish = settings.number("NCCL_CUMEM_ENABLE");
  if (wish >= 0) return wish > 0 && settings.has(nccl::knows_vmm);
  const auto is_too_old = [&](const auto& gpu) { return gpu.second.cuda.version.value_or(first_cuda) < first_cuda; };
  return settings.has(nccl::prefers_vmm) && std::ranges::none_of(facts.trials.gpus, is_too_old);
}

bool is_built_without_dmabuf(const Facts& facts) {
  const Version first_cuda{11, 7};
  const auto cuda = facts.trials.libraries.find(nccl::cuda_step);
  return cuda && numbers_in(*cuda) < first_cuda;
}

RouteRules nccl_route_rules(const Facts& facts, const NcclSettings& settings) {
  RouteRules rules{.knows_dmabuf = settings.has(nccl::has_dmabuf) && !is_built_without_dmabuf(facts),
                   .uses_vmm = nccl_uses_vmm(facts, settings),
                   .peer_markers = {marker::nv_mem},
                   .misses_peer_memory = nccl_misses_peer_memory(facts, settings)};
  if (settings.has(nccl::detects_nv_mem_nc)) rules.peer_markers.push_back(marker::nv_mem_nc);
  if (settings.has(nccl::detects_nvidia_peermem)) rules.peer_markers.push_back(marker::nvidia_peermem);
  if (const auto off = settings.if_zero("NCCL_DMABUF_ENABLE"))
    rules.dmabuf_off = turned_off(*off, "This turns off dma-buf, and NCCL finds no peer memory.", "1");
  return rules;
}

// NCCL_NET must name a network exactly, or NCCL does not start.
std::optional<GdrUse> judge_named_network(const Facts& facts, const Setting& network) {
  const std::string name = lower(network.value);
  const bool efa = uses_efa(facts);
  if (name == "socket") return turned_off(network, "NCCL sends over TCP sockets.", efa ? "" : "IB");
  if (name == "ib" && efa) return turned_off(network, "NCCL's own RDMA code cannot use EFA.", "");
  if (name == "ib" || efa) return std::nullopt;
  const bool has_no_plugin = facts.node.library(soname::nccl).known() && nccl_plugin(facts.node).absent();
  if (has_no_plugin || name.empty())
    return turned_off(network, "NCCL has no network of that name and finds no plugin, so it will not start.", "IB");
  return GdrUse{UsesGdr::unknown, say("{} picks a plugin with rules of its own", network.text())};
}

class GpuPrediction {
 public:
  GpuPrediction(const Facts& facts, const NcclSettings& settings, const Gpu& gpu, const PairStates& usable)
      : facts_(facts),
        node_(facts.node),
        settings_(settings),
        gpu_(gpu),
        rules_(nccl_route_rules(facts, settings)),
        paths_(nccl_paths(node_, settings, gpu, collect(usable, [](const PairState* pair) { return pair->nic; }))),
        nearest_(nearest_paths(paths_)) {
    for (const PairState* pair : usable) pairs_[pair->nic] = pair;
  }

  GdrUse judge() const {
    if (nearest_.empty()) return no_nic_left();
    GdrUse use = judge_route_and_distance();
    use.nics = collect(fastest_paths(nearest_), [](const NcclPath& path) { return path.nic->name; });
    return use;
  }

  // A prediction that a run on `used` has disproved there is left out for the other NICs too.
  std::vector<GdrUse> judge_nics_besides(const std::string& used) const {
    const auto is_used = [&](const NcclPath& path) { return path.port && path.nic->name == used; };
    const auto run = std::ranges::find_if(paths_, is_used);
    const std::string disproved = run == paths_.end() ? "" : judge_nic(*run).reason;
    std::vector<GdrUse> others;
    for (const NcclPath& path : likely_paths()) {
      GdrUse use = judge_nic(path);
      if (!is_used(path) && use.reason != disproved) others.push_back(std::move(use));
    }
    return others;
  }

 private:
  GdrUse judge_route_and_distance() const {
    GdrUse routes = combine(collect(likely_paths(), [&](const NcclPath& path) { return judge_nic(path); }), "NIC");
    if (routes.uses_gdr == UsesGdr::no) return routes;
    if (const auto unseen = distance_unseen()) return *unseen;
    if (nearest_[0].distance > settings_.level()) return too_far();
    return routes.uses_gdr == UsesGdr::yes ? reservation().value_or(routes) : routes;
  }

  GdrUse judge_nic(const NcclPath& path) const {
    if (const auto fault = nccl_port_fault(settings_, *path.nic, *path.port)) return *fault;
    const PairState& pair = *pairs_.at(path.nic);
    return takes_side_device(path, pair) ? judge_side_device(pair) : judge_route_choice(facts_, pair, rules_);
  }

  // Where a NIC was tried and libmlx5 did not offer its side device, NCCL will not find it either.
  bool takes_side_device(const NcclPath& path, const PairState& pair) const {
    if (pair.routes[Route::data_direct].offered()) return settings_.uses_data_direct();
    return path.data_direct && !pair.works() && !pair.dead();
  }

  GdrUse judge_side_device(const PairState& pair) const {
    if (rules_.dmabuf_off)
      return {UsesGdr::unknown, "it picks Data Direct, which needs dma-buf, and NCCL_DMABUF_ENABLE turns that off"};
    if (pair.routes[Route::data_direct].offered()) return judge_chosen_route(facts_, pair, rules_, Route::data_direct);
    if (data_direct_refused(node_, gpu_))
      return {UsesGdr::no, "it picks Data Direct, which the GPU driver will refuse", {Code::data_direct_blocked}};
    GdrUse result = judge_chosen_route(facts_, pair, rules_, Route::dmabuf);
    if (result.uses_gdr == UsesGdr::yes) result.reason = "by Data Direct";
    return result;
  }

  // Of the NICs that tie, NCCL takes those whose side device serves this GPU. Else only those that were tried count.
  std::vector<NcclPath> likely_paths() const {
    const auto was_tried = [&](const NcclPath& path) { return pairs_.at(path.nic)->selected; };
    const auto has_side_device = [&](const NcclPath& path) {
      return path.data_direct && pairs_.at(path.nic)->routes[Route::data_direct].offered();
    };
    std::vector<NcclPath> paths = filter(nearest_, has_side_device);
    if (paths.empty()) paths = filter(nearest_, was_tried);
    return paths.empty() ? nearest_ : paths;
  }

  std::optional<GdrUse> distance_unseen() const {
    const auto& file = node_.settings.nccl_topology;
    const bool may_be_elsewhere = !node_.source->shows_a_process && settings_.find("NCCL_TOPO_FILE");
    if (!file.known() && file.gap() == Gap::not_captured)
      return GdrUse{UsesGdr::unknown, "the files do not show NCCL's settings"};
    if (!file.known() && (!file.absent() || may_be_elsewhere))
      return GdrUse{UsesGdr::unknown, say("the topology file {} could not be read", file.source())};
    if (!pairs_.at(nearest_[0].nic)->distance) return GdrUse{UsesGdr::unknown, "the NIC's place on the bus is unknown"};
    return std::nullopt;
  }

  // A NIC that is too far for GDR, and that NCCL may still rate as faster than the nearest.
  const Nic* tempting_far_nic() const {
    const auto is_too_far = [&](const NcclPath& path) { return path.port && path.distance > settings_.level(); };
    const NcclPath fastest = fastest_paths(paths_)[0];
    if (nearest_[0].gigabits > 0 && is_too_far(fastest)) return fastest.nic;
    // Its search for rings takes a sixth off the bandwidth of GDR through an Intel CPU.
    if (!node_.platform.intel || nearest_[0].distance != PathClass::phb) return nullptr;
    const auto far = std::ranges::find_if(paths_, [&](const NcclPath& path) {
      return is_too_far(path) && path.gigabits >= nearest_[0].gigabits * 5 / 6;
    });
    return far == paths_.end() ? nullptr : far->nic;
  }

  // The answer in place of `yes`, if a near NIC with an open route is not enough.
  std::optional<GdrUse> reservation() const {
    if (const Nic* far = tempting_far_nic()) {
      return GdrUse{UsesGdr::unknown, say("it may rate {}, which is too far for GDR, as faster than {}", far->name,
                                          nearest_[0].nic->name)};
    }
    if (const auto off = settings_.if_zero("NCCL_NET_GDR_READ")) {
      GdrUse half = turned_off(*off, "NCCL sends from host memory, and uses GDR only to receive.", "1");
      half.uses_gdr = UsesGdr::partly;
      half.reason = say("{} turns it off for sending", off->text());
      return half;
    }
    if (!settings_.complete()) return GdrUse{UsesGdr::unknown, "an nccl.conf could not be read"};
    return nccl_sends_need_nvlink(facts_, settings_, gpu_);
  }

  // A rail that NCCL would have used with GDR, had it been usable.
  std::optional<GdrUse> lost_rail() const {
    const Nics unusable = filter(facts_.plan.rails, [&](const Nic* nic) {
      const Port* port = nic->best_port();
      const bool listed = port && nccl_port_choice(settings_, *nic, *port).used;
      return listed && !facts_.plan.is_usable(*nic) && !facts_.plan.is_withheld(*nic);
    });
    for (const NcclPath& path : nccl_paths(node_, settings_, gpu_, unusable)) {
      if (path.distance > settings_.level()) continue;
      const auto [code, state] = why_unusable(*path.nic);
      return GdrUse{UsesGdr::no, say("{} {}, and no other NIC is near enough", path.nic->name, state), {code}};
    }
    return std::nullopt;
  }

  GdrUse no_nic_left() const {
    return lost_rail().value_or(turned_off(*settings_.find("NCCL_IB_HCA"),
                                           "This matches no usable NIC, so NCCL does not use RDMA.", listed_rails()));
  }

  GdrUse too_far() const {
    if (const auto lost = lost_rail()) return *lost;
    if (const auto setting = too_far_by_setting()) return *setting;
    const PathClass reached = nearest_[0].distance;
    if (is_coherent(node_, gpu_) && reached != PathClass::sys && !settings_.has(nccl::prefers_c2c))
      return {.uses_gdr = UsesGdr::no,
              .reason = say("GDR across the link between CPU and GPU needs NCCL {} or later", nccl::prefers_c2c.since),
              .way_round = {say("# Use NCCL {} or later. Or try a wider limit:", nccl::prefers_c2c.since),
                            held_back("export NCCL_NET_GDR_LEVEL=PHB")}};
    if (topology_hidden(node_) && !node_.settings.nccl_topology.known())
      return {
          UsesGdr::no, "without a topology file it takes every NIC of this VM to be too far", {Code::topology_hidden}};
    return {UsesGdr::no,
            say("the nearest NIC is {} ({}), which is too far for NCCL", distance_in_words(reached), name_of(reached)),
            {cause_of_distance()}};
  }

  // A GPU whose own rail is unusable or missing is not reported as far, so that rail's fault is the cause.
  Code cause_of_distance() const {
    if (topology_hidden(node_)) return Code::topology_hidden;
    const Plan& plan = facts_.plan;
    const Nics lost = plan.lost_rails(gpu_);
    if (!lost.empty() && !plan.is_withheld(*lost[0])) return why_unusable(*lost[0]).first;
    for (const MissingRail& gap : plan.missing_rails) {
      if (has(gap.gpus, &gpu_)) return gap.undriven.empty() ? Code::device_count_low : Code::nic_driver_not_loaded;
    }
    return Code::topology_far;
  }

  std::optional<GdrUse> too_far_by_setting() const {
    const PathClass reached = nearest_[0].distance;
    const auto near_enough = [&](const NcclPath& path) { return path.distance <= settings_.level(); };
    const auto list = settings_.find("NCCL_IB_HCA");
    if (list && std::ranges::any_of(paths_, near_enough))
      return turned_off(*list, "This leaves a GPU only NICs that are too far for GDR.", listed_rails());
    const auto level = settings_.find("NCCL_NET_GDR_LEVEL");
    if (level && reached <= settings_.default_level()) {
      const std::string effect = say("A GPU's nearest NIC is at {}, so NCCL uses no GDR there.", name_of(reached));
      return turned_off(*level, effect, std::string(name_of(settings_.default_level())));
    }
    const auto c2c_off = settings_.if_zero("NCCL_NET_GDR_C2C");
    if (!c2c_off || reached != PathClass::p2c) return std::nullopt;
    return turned_off(*c2c_off, "NCCL uses no GDR across the link between CPU and GPU.", "1");
  }

  std::string listed_rails() const {
    const std::string ports = rail_ports(facts_);
    return ports.empty() ? "" : "=" + ports;
  }

  const Facts& facts_;
  const Node& node_;
  const NcclSettings& settings_;
  const Gpu& gpu_;
  RouteRules rules_;
  std::vector<NcclPath> paths_;  // to every usable NIC
  std::vector<NcclPath> nearest_;
  std::map<const Nic*, const PairState*> pairs_;
};

}  // namespace

std::optional<GdrUse> nccl_by_settings_alone(const Facts& facts, const NcclSettings& settings) {
  const auto coherent = [&](const Gpu* gpu) { return is_coherent(facts.node, *gpu); };
  const PathClass nearest_possible = std::ranges::any_of(facts.plan.gpus, coherent) ? PathClass::c2c : PathClass::pix;
  if (settings.level() < nearest_possible) {
    return turned_off(*settings.find("NCCL_NET_GDR_LEVEL"), "No NIC is that near, so NCCL never uses GDR.",
                      std::string(name_of(settings.default_level())));
  }
  const auto network = settings.find("NCCL_NET");
  if (auto by_network = network ? judge_named_network(facts, *network) : std::nullopt) return by_network;
  if (uses_efa(facts)) {
    const auto off = libfabric_gpu_off(facts);
    if (!off) return std::nullopt;
    return GdrUse{UsesGdr::no, say("{} turns it off", off->text()), {Code::env_disables_gdr}};
  }
  const auto off = settings.if_nonzero("NCCL_IB_DISABLE");
  if (!off) return std::nullopt;
  return turned_off(*off, "NCCL leaves the RDMA NICs alone.", "0");
}

std::optional<GdrUse> nccl_sends_need_nvlink(const Facts& facts, const NcclSettings& settings, const Gpu& gpu) {
  const bool alone_or_linked = facts.plan.gpus.size() == 1 || contains(gpu.name, "SXM");
  if (!predates_ampere(facts.node, gpu) || alone_or_linked || settings.number("NCCL_NET_GDR_READ") > 0)
    return std::nullopt;
  return GdrUse{.uses_gdr = UsesGdr::partly,
                .reason = "before Ampere it sends from GPU memory only with NVLink or NCCL_NET_GDR_READ=1",
                .way_round = {"export NCCL_NET_GDR_READ=1"}};
}

GdrUse with_other_nccl_nics(const Facts& facts, const NcclSettings& settings, const Gpu& gpu, const std::string& device,
                            const GdrUse& measured) {
  if (device.empty() || uses_efa(facts)) return measured;
  // NCCL adds "_dma" to the name of a NIC that it reaches by Data Direct.
  const std::string used = device.substr(0, device.find("_dma"));
  std::vector<GdrUse> parts{measured};
  const PairStates usable = usable_pairs(facts, gpu);
  append(parts, GpuPrediction(facts, settings, gpu, usable).judge_nics_besides(used));
  return combine(parts, "NIC");
}

std::vector<GdrUse> predict_nccl(const Facts& facts, const NcclSettings& settings) {
  return judge_gpus(facts, [&](const PairStates& usable) {
    if (!uses_efa(facts)) return GpuPrediction(facts, settings, *usable[0]->gpu, usable).judge();
    const PairStates nearest = nearest_pairs(usable);
    GdrUse use = predict_nccl_on_efa(facts, settings, *nearest[0], nccl_route_rules(facts, settings));
    use.nics = collect(nearest, [](const PairState* pair) { return pair->nic->name; });
    return use;
  });
}

}  // namespace gdr::checks
