// Will NCCL use GPUDirect RDMA?
#include "checks/libraries/nccl/settings.hpp"
#include "gdr/model/gpu_traits.hpp"
#include "gdr/model/library_names.hpp"

namespace gdr {
namespace {

using Pairs = std::vector<const PairState*>;

class NcclJudge {
 public:
  explicit NcclJudge(const Facts& facts) : facts_(facts), settings_(facts) {
    rules_ = {settings_.find_switch("NCCL_DMABUF_ENABLE", true), settings_.at_least({2, 13}), {marker::nv_mem}};
    if (settings_.at_least({2, 22})) rules_.peer_markers.push_back(marker::nv_mem_nc);
    if (settings_.at_least({2, 23})) rules_.peer_markers.push_back(marker::nvidia_peermem);
  }

  Consumer run() {
    consumer_.findings = settings_.ignored();
    if (const auto settled = by_settings_alone()) {
      conclude(consumer_, *settled);
      return consumer_;
    }
    judge_gpus(facts_, consumer_, [&](const Gpu& gpu, const Pairs& pairs) { return judge(gpu, pairs); });
    if (has(consumer_.causes, Code::nccl_misses_peermem)) consumer_.findings.push_back(misses_peermem());
    if (const auto setting = settings_.find_switch("NCCL_NET_GDR_READ", true)) {
      Judgement half = turned_off(consumer_, *setting, "NCCL sends from host memory, and uses GDR only to receive.");
      half.uses_gdr = UsesGdr::partly;
      if (consumer_.uses_gdr == UsesGdr::yes) conclude(consumer_, half);
    }
    if (!facts_.node.settings.nccl_files_complete && consumer_.uses_gdr == UsesGdr::yes) {
      conclude(consumer_, {UsesGdr::unknown, "an nccl.conf could not be read"});
    }
    return consumer_;
  }

 private:
  bool on_efa() const {
    return std::ranges::any_of(facts_.plan.usable, [](const Nic* nic) { return nic->family == NicFamily::efa; });
  }

  std::optional<Judgement> by_settings_alone() {
    if (const auto level = settings_.level(); level && *level < PathClass::pix) {
      return turned_off(consumer_, *settings_.find("NCCL_NET_GDR_LEVEL"),
                        "no NIC is that near, so NCCL never uses GDR.");
    }
    const auto net = settings_.find("NCCL_NET");
    const std::string transport = net ? lower(trim(net->value)) : "";
    if (transport == "socket") return turned_off(consumer_, *net, "NCCL sends over TCP sockets.");
    if (on_efa()) {
      const auto off = libfabric_gpu_off(facts_);
      return off ? std::optional(Judgement{UsesGdr::no, off->text(), {Code::env_disables_gdr}}) : std::nullopt;
    }
    if (!is_one_of(transport, {"", "ib"}))
      return Judgement{UsesGdr::unknown, say("{} picks a plugin with rules of its own", net->text())};
    if (const auto off = settings_.find_switch("NCCL_IB_DISABLE", false)) {
      return turned_off(consumer_, *off, "NCCL leaves the RDMA NICs alone, and sends over TCP sockets.");
    }
    return std::nullopt;
  }

  PathClass default_level() const {
    const bool c2c = settings_.at_least({2, 27})
                         ? !settings_.find_switch("NCCL_NET_GDR_C2C", true)
                         : settings_.at_least({2, 26}) && settings_.find_switch("NCCL_NET_GDR_C2C", false);
    return c2c ? PathClass::p2c : PathClass::pxb;
  }

  Judgement judge_efa(const PairState& pair) {
    const RouteState &dmabuf = pair.routes[Route::dmabuf], &peermem = pair.routes[Route::peermem];
    if (pair.dead()) return judge_routes(facts_, pair, rules_, consumer_);
    const auto off = rules_.dmabuf_off ? rules_.dmabuf_off : libfabric_dmabuf_off(facts_.node);
    if (off && dmabuf.open() && peermem.closed())
      return turned_off(consumer_, *off, "this turns off dma-buf, the only route.");
    return {UsesGdr::unknown, "on EFA the job's aws-ofi-nccl plugin decides; nothing here stands in its way"};
  }

  Judgement too_far(PathClass reached, PathClass unfiltered, PathClass level) {
    const std::string gap = say("its nearest NIC is {}, beyond level {}", name_of(reached), name_of(level));
    if (unfiltered <= level)
      return turned_off(consumer_, *settings_.find("NCCL_IB_HCA"),
                        "this leaves a GPU only NICs that are too far for GDR.");
    if (settings_.level() && reached <= default_level())
      return turned_off(consumer_, *settings_.find("NCCL_NET_GDR_LEVEL"),
                        say("NCCL uses no GDR for a GPU when {}.", gap));
    if (reached == PathClass::p2c) {
      const auto off = settings_.find_switch("NCCL_NET_GDR_C2C", true);
      if (off) return turned_off(consumer_, *off, "NCCL uses no GDR across the CPU-GPU link.");
      return {UsesGdr::no, "GDR across the CPU-GPU link needs NCCL 2.27 or later"};
    }
    if (!topology_hidden(facts_.node)) return {UsesGdr::no, gap, {Code::topology_far}};
    return {UsesGdr::no,
            facts_.node.settings.nccl_topology.known() ? gap : gap + ", without a topology file",
            {Code::topology_hidden}};
  }

  Judgement judge(const Gpu& gpu, const Pairs& usable) {
    const Node& node = facts_.node;
    if (on_efa()) return judge_efa(*nearest_by(usable, [](const PairState* pair) { return pair->distance; })[0]);
    const Pairs admitted = filter(usable, [&](const PairState* pair) { return settings_.admits(*pair->nic); });
    if (admitted.empty())
      return turned_off(consumer_, *settings_.find("NCCL_IB_HCA"),
                        "this matches no usable NIC, so NCCL sends over TCP sockets.");

    const auto path_class = [&](const PairState* pair) { return nccl_path_class(node, gpu, *pair->nic); };
    const Pairs nearest = nearest_by(admitted, path_class);
    // What was proven or disproven on this GPU speaks for the NICs that tie.
    const Pairs tried = filter(nearest, [](const PairState* pair) { return pair->selected; });
    Judgement result =
        combine(collect(tried.empty() ? nearest : tried,
                        [&](const PairState* pair) { return judge_routes(facts_, *pair, rules_, consumer_); }),
                "NIC");
    if (result.uses_gdr == UsesGdr::no) return result;

    const auto& file = node.settings.nccl_topology;
    const bool file_unseen =
        !file.known() && (!file.absent() || (node.mode == Mode::sysroot && settings_.find("NCCL_TOPO_FILE")));
    if (file_unseen) return {UsesGdr::unknown, say("the topology file {} could not be read", file.source())};
    if (!nearest[0]->distance) return {UsesGdr::unknown, "the NIC's place on the bus is unknown"};
    const PathClass reached = path_class(nearest[0]), level = settings_.level().value_or(default_level());
    if (reached > level) return too_far(reached, std::ranges::min(collect(usable, path_class)), level);
    if (result.uses_gdr != UsesGdr::yes) return result;
    if (predates_ampere(node, gpu) && facts_.plan.gpus.size() > 1 && !contains(gpu.name, "SXM") &&
        !settings_.find_switch("NCCL_NET_GDR_READ", false)) {
      return {UsesGdr::partly, "before Ampere it sends from GPU memory only with NVLink or NCCL_NET_GDR_READ=1"};
    }
    result.reason += say(", path {} within level {}", name_of(reached), name_of(level));
    return result;
  }

  Finding misses_peermem() const {
    const std::string version = facts_.nccl_version();
    const Answer& library = facts_.node.library(soname::nccl);
    Finding finding{.code = Code::nccl_misses_peermem,
                    .status = Status::warn,
                    .scope = settings_.at_least({2, 23}) ? Scope::node : Scope::process,
                    .subjects = {"nccl"},
                    .message = say("Peer memory is the only route, and NCCL {} will not detect it: the file that it "
                                   "looks for does not exist on this RDMA stack.",
                                   version.empty() ? "(current)" : version),
                    .evidence = {{marker::nv_mem, "absent"}}};
    if (library.known()) finding.evidence.push_back({*library, "NCCL " + version});
    return finding;
  }

  const Facts& facts_;
  NcclSettings settings_;
  RouteRules rules_;
  Consumer consumer_;
};

}  // namespace

Consumer assess_nccl(const Facts& facts) { return NcclJudge(facts).run(); }

}  // namespace gdr
