// Will UCX use GPUDirect RDMA? NIXL, and so vLLM, SGLang and Dynamo, usually run on it.
#include "base/quoting.hpp"
#include "checks/libraries/route_choice.hpp"
#include "checks/libraries/setting_findings.hpp"
#include "checks/libraries/ucx/run.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

// UCX_TLS and UCX_MODULES are "all", a list, or a list behind ^ to leave out.
bool list_admits(const std::optional<Setting>& list, const Strings& aliases) {
  if (!list || list->value == "all") return true;
  const bool excludes = list->value.starts_with('^');
  const Strings listed = split(list->value.substr(excludes ? 1 : 0), ",");
  const auto is_named = [&](const std::string& alias) { return has(listed, alias) || has(listed, "\\" + alias); };
  return std::ranges::any_of(aliases, is_named) != excludes;
}

// Each of UCX's transports for this NIC, by all of its names. RC and DC set their connections up over UD. With
// `with_helpers`, UD answers to their names too.
std::vector<Strings> rdma_transports(const Nic& nic, bool with_helpers) {
  Strings ud_verbs{"ud_verbs", "ud_v", "ud", "ib"};
  Strings ud_mlx5{"ud_mlx5", "ud_x", "ud", "ib"};
  if (with_helpers) {
    append(ud_verbs, {"rc_v", "rc"});
    append(ud_mlx5, {"rc_x", "rc", "dc_x", "dc"});
  }
  if (nic.family == NicFamily::efa) return {{"srd", "ib"}, ud_verbs};
  std::vector<Strings> transports{{"rc_verbs", "rc_v", "rc", "ib"}, ud_verbs};
  if (nic.family == NicFamily::mlx5)
    append(transports, {{"rc_mlx5", "rc_x", "rc", "ib"}, {"dc_mlx5", "dc_x", "dc", "ib"}, ud_mlx5});
  return transports;
}

GdrUse lacks_module(const Facts& facts, std::string_view what, std::string_view package) {
  const std::string file = *facts.node.library(ucx::soname);
  return no_because(
      say("the copy on the library path has no {} module", what),
      {.code = Code::job_without_gdr,
       .scope = Scope::process,
       .subjects = {"ucx"},
       .message = say("This UCX has no {} module, so it cannot move GPU memory by RDMA.", what),
       .evidence = {{ucx::soname, file}},
       .fix = {.steps =
                   {say("# Install that module (in RPM packages, {}), or use a UCX that was built with CUDA and verbs.",
                        package),
                    "# If jobs load another copy, name it with --ucx-library. This shows how a copy was built:",
                    held_back("ucx_info -v")}},
       .headline = say("UCX has no {} module", what)});
}

class UcxRules {
 public:
  UcxRules(const Facts& facts, const LibraryVersion& version)
      : facts_(facts), version_(version), settings_(facts.node, version), settled_(by_build_and_switches()) {}

  // One for each GPU of the plan.
  std::vector<GdrUse> predictions() const {
    if (settled_) return std::vector(facts_.plan.gpus.size(), *settled_);
    return judge_gpus(facts_, [&](const PairStates& usable) { return judge_nics(usable); });
  }
  GdrUse judge() const { return settled_.value_or(combine(predictions(), "GPU")); }

 private:
  std::optional<Setting> find(ucx::Variable wanted) const { return settings_.find(wanted); }

  bool means_no(const std::string& value) const {
    return is_one_of(lower(value), {"n", "no", "0"}) || (value == "off" && version_.has(ucx::knows_on_and_off));
  }

  bool is_valid_switch(const std::string& value) const {
    return means_no(value) || is_one_of(lower(value), {"y", "yes", "1", "try", "maybe"}) ||
           (value == "on" && version_.has(ucx::knows_on_and_off));
  }

  std::optional<Setting> dmabuf_switch() const {
    return version_.has(ucx::has_dmabuf_switch) ? find("UCX_CUDA_COPY_DMABUF") : std::nullopt;
  }

  std::optional<GdrUse> by_build_and_switches() const {
    if (ucx::lacks_module(facts_.node, "cuda")) return lacks_module(facts_, "CUDA", "ucx-cuda");
    if (ucx::lacks_module(facts_.node, "ib")) return lacks_module(facts_, "verbs", "ucx-ib");
    const auto modules = find("UCX_MODULES");
    if (!list_admits(modules, {"cuda"}) || !list_admits(modules, {"ib"}))
      return turned_off(*modules, "UCX needs its modules cuda and ib, and this leaves one out.", "all");
    const auto gdr_switch = find("UCX_IB_GPU_DIRECT_RDMA");
    for (const auto& setting : {gdr_switch, dmabuf_switch()}) {
      if (setting && !is_valid_switch(setting->value))
        return turned_off(*setting, "UCX knows only yes, no and try, and refuses this value.", "try");
    }
    if (gdr_switch && means_no(gdr_switch->value))
      return turned_off(*gdr_switch, "UCX uses neither route, and copies through host memory.", "try");
    const auto transports = find("UCX_TLS");
    if (list_admits(transports, {"cuda", "cuda_copy"})) return std::nullopt;
    return turned_off(*transports, "Without cuda_copy, UCX does not recognise GPU memory.", "all");
  }

  RouteRules route_rules() const {
    RouteRules rules{.knows_dmabuf = version_.has(ucx::has_dmabuf),
                     .fallback = version_.has(ucx::needs_export) ? Fallback::never : Fallback::after_failed_export,
                     .peer_markers = {marker::nv_mem}};
    if (version_.has(ucx::detects_nvidia_peermem))
      append(rules.peer_markers, {marker::nvidia_peermem, marker::nv_peer_mem});
    if (version_.has(ucx::detects_efa_peermem)) rules.peer_markers.push_back(marker::efa_nv_peermem);
    if (const auto setting = dmabuf_switch(); setting && means_no(setting->value))
      rules.dmabuf_off = turned_off(*setting, "This turns off dma-buf, and UCX finds no peer memory.", "try");
    return rules;
  }

  GdrUse judge_nics(const PairStates& usable) const {
    const auto devices = find("UCX_NET_DEVICES");
    const PairStates listed =
        filter(usable, [&](const PairState* pair) { return settings_.port_of(*pair->nic).has_value(); });
    if (listed.empty()) {
      return turned_off(*devices, "This names no usable RDMA port. UCX wants exact names, such as mlx5_0:1.",
                        rail_ports(facts_));
    }
    const auto transports = find("UCX_TLS");
    const bool excludes_helpers = transports && transports->value.starts_with('^') && !version_.has(ucx::keeps_helpers);
    const PairStates reachable = filter(listed, [&](const PairState* pair) {
      return std::ranges::any_of(rdma_transports(*pair->nic, excludes_helpers),
                                 [&](const Strings& aliases) { return list_admits(transports, aliases); });
    });
    if (reachable.empty()) return turned_off(*transports, "This leaves UCX no RDMA transport.", "all");
    return judge_reachable(reachable);
  }

  // It drops a port whose address is empty, and goes on with the others.
  GdrUse judge_reachable(const PairStates& reachable) const {
    const RouteRules rules = route_rules();
    return judge_pairs(best_pairs(reachable), [&](const PairState& pair) -> GdrUse {
      if (auto fault = empty_gid_named(find("UCX_IB_GID_INDEX"), *pair.nic, "UCX")) return *fault;
      GdrUse use = judge_route_choice(facts_, pair, rules);
      if (use.uses_gdr != UsesGdr::yes || pair.distance != Distance::sys) return use;
      return {UsesGdr::unknown,
              say("{} is on another CPU, where it may choose to copy; --prove ucx tells", pair.nic->name)};
    });
  }

  const Facts& facts_;
  LibraryVersion version_;
  ucx::Settings settings_;
  std::optional<GdrUse> settled_;  // what holds for every GPU
};

std::string ucx_version(const Facts& facts) { return facts.trials.libraries.find(ucx::version_step).value_or(""); }

// One that is not installed is taken to be current. A passive run does not load one that is, and so lacks its version.
GdrUse judge_ucx(const Facts& facts) {
  const LibraryVersion version(ucx_version(facts));
  GdrUse use = UcxRules(facts, version).judge();
  if (version.known() || !facts.node.library(ucx::soname).known()) return use;
  const LibraryVersion before_new_device_names(ucx::detects_efa_peermem.since);
  if (UcxRules(facts, before_new_device_names).judge().uses_gdr == use.uses_gdr) return use;
  return {UsesGdr::unknown, say("UCX_NET_DEVICES has a form that UCX knows only from {}, and its version was not read",
                                ucx::knows_short_names.since)};
}

// The reason, if the copy that jobs use is missing or did not load.
std::optional<std::string> why_ucx_is_in_doubt(const Facts& facts) {
  const std::string named = facts.policy.file_of("ucx");
  if (!named.empty() && facts.node.library(ucx::soname).absent()) return say("there is no file {}", named);
  if (auto trouble = why_library_did_not_load(facts, ucx::soname, "ucp_get_version")) return trouble;
  if (!named.empty() && facts.live() && ucx_version(facts).empty()) return say("{} could not be loaded as UCX", named);
  return std::nullopt;
}

// A distribution's MPI brings a UCX without CUDA onto many hosts. Jobs that use GPUs bring another.
bool is_only_a_dependency(const Facts& facts) {
  const std::string file = facts.node.library(ucx::soname).value_or("");
  const bool of_the_host = (file.starts_with("/usr/lib") || file.starts_with("/lib")) &&
                           !contains(file, "-packages/") && !facts.node.platform.container;
  const bool asked_about = has(facts.policy.required, "ucx") || !facts.policy.file_of("ucx").empty();
  return of_the_host && !asked_about && ucx::lacks_module(facts.node, "cuda");
}

Consumer assess_ucx(const Facts& facts) {
  if (was_to_be_run(facts, "ucx")) {
    const UcxRules rules(facts, LibraryVersion(ucx_version(facts)));
    return measure(facts, "ucx", rules.predictions(), ucx::judge_run);
  }
  Consumer consumer{in_doubt(judge_ucx(facts), why_ucx_is_in_doubt(facts))};
  consumer.wanted = !is_only_a_dependency(facts);
  return consumer;
}

const Check jobs_ucx{
    .id = "jobs.ucx",
    .area = "ucx",
    .title = "UCX will use GDR",
    .needs = {"nic.support"},
    .codes = with_common_codes({}),
    .run = [](const Facts& facts, CheckResult& out) { report_consumer(facts, "ucx", out); },
};

}  // namespace

extern const Library ucx_library{
    .name = "ucx",
    .title = "UCX",
    .soname = ucx::soname,
    .wheel_folder = "libucx/lib",
    .bundled_as = "nixl*.libs/libucp-*.so*",
    .has_file_option = true,
    .variables = ucx::variables,
    .settings_files = ucx::settings_files,
    .read = ucx::read_modules,
    .public_names = "ucx.conf hpcx libucx",
    .changes = ucx::changes,
    .version = ucx_version,
    .checks = {&jobs_ucx, &ucx::run_check},
    .assess = assess_ucx,
    .lists_nic = [](const Node& node, const Nic& nic) { return node.settings.lists("UCX_NET_DEVICES", nic.name); },
    .shared_variables = "UCX_TLS",
    .keep_to_rails = [](const Facts& facts) { return "export UCX_NET_DEVICES=" + shell_word(rail_ports(facts)); },
    .far_nics_list = "UCX_NET_DEVICES",
    .log_rules = ucx::log_rules,
    .topics = "ucx nixl vllm sglang dynamo",
    .topic_codes = {Code::job_without_gdr, Code::env_disables_gdr, Code::peermem_not_loaded,
                    Code::memory_not_rdma_capable, Code::front_end_nic},
    .hides_version = [](const Node& node) { return node.library(ucx::soname).known(); },
    .ask_version = [](Channel& channel, const Node& node) { ucx::ask_version(channel, node); },
    .proof = {.run = ucx::run_transfer},
};

}  // namespace gdr::checks
