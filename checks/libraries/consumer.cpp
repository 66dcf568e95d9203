#include "checks/libraries/consumer.hpp"
#include "gdr/base/phrases.hpp"
#include "gdr/base/quoting.hpp"
#include "gdr/model/gpu_traits.hpp"

#include <set>

namespace gdr {
namespace {

Judgement judge_state(const RouteState& state, Route route) {
  const char* name = route == Route::dmabuf ? "dma-buf" : "peer memory";
  if (state.open()) return {UsesGdr::yes, say("by {}", name)};
  if (state.closed()) return {UsesGdr::no, say("it picks {}, which fails", name), state.causes};
  return {UsesGdr::unknown, say("the state of {} was not seen", name)};
}

std::optional<bool> detects_peer_memory(const Node& node, const RouteRules& rules) {
  std::optional<bool> detected = false;
  for (const auto& [path, exists] : node.stack.peer_markers) {
    if (!has(rules.peer_markers, path)) continue;
    if (exists.is(true)) return true;
    if (!exists.known()) detected.reset();
  }
  return detected;
}

}  // namespace

std::optional<Setting> from_environment(const Node& node, const std::string& name) {
  const auto value = node.settings.variable(name);
  return value ? std::optional(Setting{.name = name, .value = *value}) : std::nullopt;
}

Finding setting_finding(Code code, const Setting& setting, const std::string& effect, const std::string& replacement) {
  Strings steps;
  if (setting.file.empty()) {
    steps = {"# Change it where the job sets it. In this shell:",
             replacement.empty() ? "unset " + shell_word(setting.name)
                                 : say("export {}={}", upper(setting.name), shell_word(replacement))};
  } else {
    const std::string file =
        setting.file.starts_with("~/") ? "~/" + shell_word(setting.file.substr(2)) : shell_word(setting.file);
    const std::string name = upper(setting.name);
    const std::string edit = replacement.empty()
                                 ? say("/{}\\b/Id", name)
                                 : say("/{0}\\b/Ic{0}={1}", name, replace_all(replacement, "\\", "\\\\"));
    steps = {say("{}sed -i {} {}", setting.node_wide ? "sudo " : "", shell_word(edit), file)};
  }
  const std::string place = setting.file.empty() ? "the environment" : setting.file;
  return {.code = code,
          .status = Status::warn,
          .scope = setting.node_wide ? Scope::node : Scope::process,
          .subjects = {setting.name},
          .message = say("{}={} in {}: {}", setting.name, trim(setting.value), place, effect),
          .evidence = {{place, setting.line.empty() ? setting.text() : setting.line}},
          .fix = {steps}};
}

Judgement turned_off(Consumer& consumer, const Setting& setting, const std::string& effect) {
  consumer.findings.push_back(setting_finding(Code::env_disables_gdr, setting, effect));
  return {UsesGdr::no, say("{}={}", setting.name, trim(setting.value)), {Code::env_disables_gdr}};
}

Judgement judge_routes(const Facts& facts, const PairState& pair, const RouteRules& rules, Consumer& consumer) {
  const RouteState &dmabuf = pair.routes[Route::dmabuf], &peermem = pair.routes[Route::peermem];
  const bool may_use_dmabuf = rules.knows_dmabuf && !rules.dmabuf_off;
  if (may_use_dmabuf && (dmabuf.open() || dmabuf.broke)) return judge_state(dmabuf, Route::dmabuf);
  if (pair.dead()) return {UsesGdr::no, "no route to GPU memory", (dmabuf.is_alternative ? peermem : dmabuf).causes};
  const auto detected = detects_peer_memory(facts.node, rules);
  if (detected == true && (peermem.open() || peermem.broke)) return judge_state(peermem, Route::peermem);
  if ((may_use_dmabuf && !dmabuf.closed()) || !(peermem.closed() || detected == false)) {
    return {UsesGdr::unknown, "the routes were not all seen"};
  }
  if (rules.dmabuf_off && dmabuf.open())
    return turned_off(consumer, *rules.dmabuf_off, "this turns off dma-buf, and it finds no peer memory.");
  if (peermem.closed())
    return {UsesGdr::no, "this version has no dma-buf, and there is no peer memory", peermem.causes};
  if (!peermem.open()) return {UsesGdr::unknown, "the routes were not all seen"};
  return {UsesGdr::no, "it does not detect peer memory, the only route", {Code::nccl_misses_peermem}};
}

Judgement combine(const std::vector<Judgement>& parts, std::string_view noun) {
  const auto count = [&](UsesGdr value) {
    return static_cast<std::size_t>(std::ranges::count(parts, value, &Judgement::uses_gdr));
  };
  const auto first = [&](UsesGdr value) { return *std::ranges::find(parts, value, &Judgement::uses_gdr); };
  if (parts.empty()) return {UsesGdr::unknown, say("no {} could be judged", noun)};
  if (count(parts[0].uses_gdr) == parts.size() && parts[0].uses_gdr == UsesGdr::yes) return parts[0];
  const std::size_t off = count(UsesGdr::no), half = count(UsesGdr::partly);
  if (off + half == 0) return first(UsesGdr::unknown);
  Judgement result = first(off > 0 ? UsesGdr::no : UsesGdr::partly);
  for (const Judgement& part : parts) {
    for (const Code cause : part.causes) add_once(result.causes, cause);
  }
  if (off > 0 && off < parts.size()) {
    result.uses_gdr = UsesGdr::partly;
    result.reason = say("not on {} of {}: {}", off, counted(parts.size(), noun), result.reason);
  }
  return result;
}

void conclude(Consumer& consumer, const Judgement& judgement) {
  consumer.uses_gdr = judgement.uses_gdr;
  consumer.reason = judgement.reason;
  consumer.causes = judgement.causes;
}

void judge_gpus(const Facts& facts, Consumer& consumer, const JudgeGpu& judge) {
  const std::set<const Nic*> usable(facts.plan.usable.begin(), facts.plan.usable.end());
  std::vector<Judgement> parts;
  for (const Gpu* gpu : facts.plan.gpus) {
    std::vector<const PairState*> pairs;
    for (const PairState& pair : facts.pairs_of(*gpu)) {
      if (usable.contains(pair.nic)) pairs.push_back(&pair);
    }
    const auto fault = cuda_fault(facts, *gpu);
    if (fault && fault != Code::gpu_busy && fault != Code::not_observed) {
      parts.push_back({UsesGdr::no, say("CUDA cannot use the GPU ({})", name_of(*fault)), {*fault}});
    } else if (pairs.empty() || !bound_to_nvidia(facts.node, *gpu)) {
      parts.push_back({UsesGdr::unknown, "no GPU and NIC were seen to be usable"});
    } else {
      parts.push_back(judge(*gpu, pairs));
    }
  }
  conclude(consumer, combine(parts, "GPU"));
}

}  // namespace gdr
