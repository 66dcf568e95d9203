#include "checks/proof/trial_key.hpp"

#include "base/algorithms.hpp"

namespace gdr {
namespace {

struct Spelling {
  Step step;
  std::string_view pattern;
};

// These are part of the capture format. A placeholder ends its word, and {name} takes the rest of the key.
constexpr auto spellings = std::to_array<Spelling>({
    {Step::verbs_listing, "verbs"},
    {Step::mig_parent, "mig {name}"},
    {Step::interruption, "interruption {name}"},
    {Step::failed_call, "failed {name}"},
    {Step::gpu_state, "gpu {gpu} state"},
    {Step::cuda, "gpu {gpu} cuda"},
    {Step::fatal_error, "gpu {gpu} fatal-error"},
    {Step::dmabuf_export, "gpu {gpu} export"},
    {Step::vmm_allocation, "gpu {gpu} vmm"},
    {Step::vmm_export, "gpu {gpu} vmm-export"},
    {Step::default_nics, "gpu {gpu} default-nics"},
    {Step::library, "library {gpu} {name}"},
    {Step::import_probe, "pair {gpu} {nic} import-probe"},
    {Step::side_device, "pair {gpu} {nic} side-device"},
    {Step::no_transport, "pair {gpu} {nic} no-transport"},
    {Step::host, "pair {gpu} {nic} host"},
    {Step::route, "pair {gpu} {nic} {route}"},
    {Step::vmm_route, "pair {gpu} {nic} vmm-{route}"},
    {Step::bandwidth, "pair {gpu} {nic} bandwidth"},
});

constexpr std::string_view without_gpu = "-";

// Returns false where the value cannot stand for that placeholder.
bool fill_member(TrialKey& key, std::string_view placeholder, std::string_view value) {
  if (placeholder == "gpu" && value != without_gpu) key.gpu = value;
  if (placeholder == "nic") key.nic = value;
  if (placeholder == "name") key.name = value;
  if (placeholder != "route") return !value.empty();
  const auto route = from_name<Route>(value);
  if (route) key.route = *route;
  return route.has_value();
}

std::optional<TrialKey> match_spelling(const Spelling& spelling, std::string_view text) {
  TrialKey key{.step = spelling.step};
  std::string_view pattern = spelling.pattern;
  while (contains(pattern, "{")) {
    const auto [literal, after_brace] = cut(pattern, '{');
    const auto [placeholder, rest] = cut(after_brace, '}');
    if (!text.starts_with(literal)) return std::nullopt;
    text.remove_prefix(literal.size());
    const std::string_view value = placeholder == "name" ? text : cut(text, ' ').first;
    if (!fill_member(key, placeholder, value)) return std::nullopt;
    text.remove_prefix(value.size());
    pattern = rest;
  }
  return text == pattern ? std::optional(key) : std::nullopt;
}

}  // namespace

std::string TrialKey::text() const {
  const std::string_view pattern = std::ranges::find(spellings, step, &Spelling::step)->pattern;
  const std::string_view gpu_word = gpu.empty() ? without_gpu : gpu;
  const std::string_view route_word = name_of(route);
  const auto gpu_argument = fmt::arg("gpu", gpu_word);
  const auto nic_argument = fmt::arg("nic", nic);
  const auto route_argument = fmt::arg("route", route_word);
  const auto name_argument = fmt::arg("name", name);
  return vsay(pattern, fmt::make_format_args(gpu_argument, nic_argument, route_argument, name_argument));
}

std::optional<TrialKey> TrialKey::parse(std::string_view text) {
  for (const Spelling& spelling : spellings) {
    if (auto key = match_spelling(spelling, text)) return key;
  }
  return std::nullopt;
}

}  // namespace gdr
