// On EFA, NCCL needs AWS's plugin aws-ofi-nccl, whose version decides whether dma-buf is used.
#include "checks/advice.hpp"
#include "checks/libraries/efa/changes.hpp"
#include "checks/libraries/efa/libfabric.hpp"
#include "checks/libraries/nccl/nccl.hpp"
#include "checks/libraries/setting_findings.hpp"

namespace gdr::checks {
namespace {

GdrUse without_efa_plugin(const Node& node, const NcclSettings& settings, const Answer& plugin) {
  const auto named = settings.find("NCCL_NET_PLUGIN");
  Finding finding{.code = Code::nccl_plugin_missing,
                  .scope = named && !named->node_wide() ? Scope::process : library_scope(node),
                  .subjects = {"nccl"},
                  .message = "NCCL can use EFA only through the plugin aws-ofi-nccl, and does not find it."};
  if (named) finding.evidence.push_back({named->file.empty() ? "the environment" : named->file, named->text()});
  if (plugin.known()) {
    finding.evidence.push_back({*plugin, "another plugin"});
  } else {
    for (const std::string& name : nccl_plugin_names(node))
      finding.evidence.push_back({name, "not on the library path"});
  }
  return no_because("it does not find aws-ofi-nccl, its plugin for EFA", finding);
}

// The first three generations of EFA.
bool is_early_efa(const Node& node, const Nic& nic) {
  const int device = node.function(nic.pci).device;
  return device >= 0xefa0 && device <= 0xefa2;
}

bool plugin_knows_dmabuf(const Node& node, const NcclSettings& settings, const LibraryVersion& version,
                         const Nic& nic) {
  const bool off_by_default =
      version.has(aws_plugin::dmabuf_off_by_default) && !version.has(aws_plugin::dmabuf_on_new_efa);
  const bool refuses_this_efa = version.has(aws_plugin::dmabuf_on_new_efa) &&
                                !version.has(aws_plugin::dmabuf_on_any_efa) && is_early_efa(node, nic);
  const Version first_kernel_with_dmabuf{5, 12};
  const bool old_kernel = !node.platform.kernel.empty() && numbers_in(node.platform.kernel) < first_kernel_with_dmabuf;
  const bool switched_on = settings.if_zero("OFI_NCCL_DISABLE_DMABUF").has_value();
  return version.has(aws_plugin::has_dmabuf) && (!off_by_default || switched_on) && !refuses_this_efa && !old_kernel;
}

// The plugin does not read libfabric's variable, and hands it a dma-buf all the same. So that variable matters only
// without peer memory, where libfabric then finds no way to GPU memory.
std::optional<GdrUse> efa_dmabuf_off(const Node& node, const NcclSettings& settings, const PairState& pair) {
  const char* effect = "This turns off dma-buf, the only route.";
  if (const auto off = efa_plugin_dmabuf_off(settings)) return turned_off(*off, effect, "0");
  const auto off = libfabric_dmabuf_off(node);
  if (off && !pair.routes[Route::peermem].open()) return turned_off(*off, effect, "");
  return std::nullopt;
}

}  // namespace

std::optional<Setting> efa_plugin_dmabuf_off(const NcclSettings& settings) {
  const auto setting = settings.find("OFI_NCCL_DISABLE_DMABUF");
  return setting && lower(setting->value) == "true" ? setting : settings.if_nonzero("OFI_NCCL_DISABLE_DMABUF");
}

GdrUse predict_nccl_on_efa(const Facts& facts, const NcclSettings& settings, const PairState& pair, RouteRules rules) {
  const Node& node = facts.node;
  const Answer plugin = nccl_plugin(node);
  const auto version = facts.trials.libraries.find(nccl::plugin_version_step);
  // A job that brings its own NCCL brings the plugin too.
  const bool lacks_plugin = node.library(soname::nccl).known() && (plugin.absent() || version == "");
  if (lacks_plugin && !pair.dead()) return without_efa_plugin(node, settings, plugin);

  const bool version_known = !version.value_or("").empty();
  if (version_known && !plugin_knows_dmabuf(node, settings, LibraryVersion(*version), *pair.nic))
    rules.knows_dmabuf = false;
  if (!rules.dmabuf_off) rules.dmabuf_off = efa_dmabuf_off(node, settings, pair);
  rules.peer_markers.clear();
  GdrUse result = judge_route_choice(facts, pair, rules);
  if (result.uses_gdr == UsesGdr::no && !rules.knows_dmabuf && version_known && !pair.dead())
    result.reason = say("aws-ofi-nccl {} uses no dma-buf here, and there is no peer memory", *version);
  if (result.uses_gdr != UsesGdr::yes) return result;
  if (!version_known)
    return {UsesGdr::unknown, "the job's aws-ofi-nccl plugin decides; nothing here stands in its way"};
  return {UsesGdr::yes, say("{}, through aws-ofi-nccl {}", result.reason, *version)};
}

}  // namespace gdr::checks
