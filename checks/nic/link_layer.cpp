// A card that is set to Ethernet among InfiniBand rails of its own model, or the other way round.
#include <set>

#include "base/quoting.hpp"
#include "checks/libraries/setting_findings.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

bool is_beside_any(const Node& node, const Nic& nic, const Gpus& gpus) {
  return std::ranges::any_of(
      gpus, [&](const Gpu* gpu) { return shares_switch(distance(node.function(gpu->pci), node.function(nic.pci))); });
}

// A storage card can be of the rails' model too. So the odd cards count only if they are few, and are just what the
// rails lack to make the same number for every GPU.
Nics odd_cards(const Facts& facts, const Nics& twins) {
  const Node& node = facts.node;
  std::set<std::string_view> cards;
  for (const Nic* rail : twins) cards.insert(rail->card);
  const auto all_gpus = collect(node.gpus, [](const Gpu& gpu) { return &gpu; });
  const Nics odd = filter(facts.plan.candidates, [&](const Nic* nic) {
    return !nic->is_virtual() && !cards.contains(nic->card) && is_rail_on_other_link_layer(node, *nic, *twins[0]) &&
           is_beside_any(node, *nic, all_gpus);
  });
  const std::size_t rail_cards = cards.size();
  for (const Nic* nic : odd) cards.insert(nic->card);
  const bool few = 4 * (cards.size() - rail_cards) <= cards.size();
  return few && rail_cards < node.gpus.size() && node.gpus.size() % cards.size() == 0 ? odd : Nics{};
}

Finding wrong_link_layer(const Facts& facts, const Nic& nic, const Port& usual) {
  Finding finding{
      .code = Code::link_layer_mismatch,
      .status = Status::warn,
      .confidence = Confidence::suspected,
      .subjects = {nic.name},
      .message =
          say("The NIC is set to {}, and the other NICs of its model beside the GPUs to {}. Jobs cannot use both.",
              nic.port().link_layer, usual.link_layer),
      .evidence = {{"link layer of " + nic.name, nic.port().link_layer}},
      .fix = {.steps = {"# Keep jobs off that NIC:", "export NCCL_IB_HCA=" + shell_word("=" + rail_ports(facts)),
                        "# Or change the card and reboot, but only if the port is cabled to the same network as the "
                        "others, as this cuts it off from any other:"}}};
  finding.fix.steps.push_back(
      held_back(say("sudo mlxconfig -d {} set LINK_TYPE_P1={}", nic.pci, usual.ethernet() ? "ETH" : "IB")));
  return finding;
}

void check_nic_link_layer(const Facts& facts, CheckResult& out) {
  const Plan& plan = facts.plan;
  out.skipped = "no NIC has another of its kind to compare with";
  if (!facts.policy.nics.empty()) out.skipped = "--nic says which NICs jobs use";
  for (const Nics& twins : plan.twin_sets) {
    if (twins.size() < 2 || !facts.policy.nics.empty()) continue;
    out.skipped.clear();
    for (const Nic* nic : odd_cards(facts, twins)) {
      const bool in_scope = !plan.is_withheld(*nic) && is_beside_any(facts.node, *nic, plan.gpus);
      if (in_scope) out.add(wrong_link_layer(facts, *nic, twins[0]->port()));
    }
  }
}

}  // namespace

extern const Check nic_link_layer{
    .id = "nic.link-layer",
    .area = "nics",
    .title = "NICs of one model are all InfiniBand or all Ethernet",
    .needs = {"nic.access"},
    .codes = {Code::link_layer_mismatch},
    .run = check_nic_link_layer,
};

}  // namespace gdr::checks
