// lsmod and /proc/modules, whole or through grep.
#include "base/algorithms.hpp"
#include "base/numbers.hpp"
#include "sources/files/outputs/output.hpp"

namespace gdr::files {
namespace {

struct ModuleRow {
  std::string name;
  std::string holders;
  std::optional<std::string> taint;  // only /proc/modules has it
};

// "nvidia 56717312 9 nvidia_uvm,nvidia_peermem", to which /proc/modules adds "Live 0xffffffffc0000000 (POE)".
std::optional<ModuleRow> parse_module_row(std::string_view text) {
  const std::size_t end_of_name = std::min(text.find_first_of(" \t"), text.size());
  if (!consists_of(trim(text.substr(end_of_name)).substr(0, 1), digits)) return std::nullopt;
  const Strings columns = words(text);
  const bool fits =
      columns.size() >= 3 && is_plain_name(columns[0]) && parse_integer(columns[1]) && parse_integer(columns[2]);
  if (!fits) return std::nullopt;
  ModuleRow row{.name = columns[0], .holders = columns.size() > 3 ? columns[3] : ""};
  if (columns.size() <= 4) return row;
  if (!is_one_of(columns[4], {"Live", "Loading", "Unloading"})) return std::nullopt;
  row.taint = value_after(columns.back(), "(", ")+-");
  return row;
}

bool is_module_heading(std::string_view text) {
  return text.starts_with("Module ") && join(words(text), " ") == "Module Size Used by";
}

// A module is among the holders of each that it needs. So the row of the one shows whether the other is loaded.
Strings modules_that_need(const std::string& name) {
  if (name == "nvidia") return {"nvidia_peermem", "nv_peer_mem", "efa_nv_peermem"};
  if (name == "ib_core") return {"ib_uverbs", "mlx5_ib", "mlx4_ib", "efa", "bnxt_re", "irdma"};
  return {};
}

class ModuleParser final : public OutputParser {
 public:
  using OutputParser::OutputParser;

  // Without the heading, three columns could be anything, so the first row must name a module that matters here.
  static bool opens(std::string_view text) {
    if (is_module_heading(text)) return true;
    const auto starts_so = [&](std::string_view start) { return text.starts_with(start); };
    const bool is_telling =
        contains(text, " Live 0x") ||
        std::ranges::any_of(std::array{"nvidia", "nv_peer", "ib_", "mlx", "rdma_", "gdrdrv", "efa"}, starts_so);
    return is_telling && parse_module_row(text);
  }

  bool take(const Line& line) override {
    if (is_module_heading(line.text) && !start_) {
      start_ = {"", line};
      has_heading_ = true;
      return true;
    }
    const auto row = parse_module_row(line.text);
    if (!row) return false;
    fill(start_, {"", line});
    ShownModule& module = note_loaded(row->name, line);
    if (row->taint) module.taint = {*row->taint, line};
    const Strings holders = filter(split(row->holders, ","), is_plain_name);
    module.holders = {join(holders, "\n"), line};
    for (const std::string& holder : holders) note_loaded(holder, line);
    for (const std::string& other : modules_that_need(row->name)) {
      if (!loaded_.contains(other)) state(other, {"not loaded", line});
    }
    return true;
  }

  void finish(Extent extent) override {
    const bool is_whole = extent == Extent::whole || (extent == Extent::unknown && has_heading_);
    if (!is_whole || loaded_.empty()) return;
    fill(shown().whole_module_list, start_);
    for (const char* name : {"nvidia", "nvidia_peermem", "nv_peer_mem", "ib_uverbs", "mlx5_ib", "mlx_compat"}) {
      if (!loaded_.contains(name)) state(name, derived(start_, "not loaded"));
    }
  }

 private:
  void state(const std::string& name, const Stated& stated) {
    shown().update(shown().modules[name].loaded, stated, "the module", name);
  }

  ShownModule& note_loaded(const std::string& name, const Line& line) {
    ShownModule& module = entry_in(shown().modules, name, line);
    state(name, {"loaded", line});
    loaded_.insert(name);
    return module;
  }

  Stated start_;
  bool has_heading_ = false;
  std::set<std::string> loaded_;
};

}  // namespace

constexpr OutputKind module_list = output_kind<ModuleParser>();

}  // namespace gdr::files
