#include "base/numbers.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "checks/host/partial_sight.hpp"
#include "gdr/reader.hpp"

namespace gdr {
namespace {

constexpr std::array replaced_by_ofed{"ib_core", "ib_uverbs", "mlx5_core", "mlx5_ib"};
constexpr std::array other_modules{"nvidia",  "nvidia_uvm", "nvidia_peermem", "nv_peer_mem", "efa_nv_peermem",
                                   "gdrdrv",  "mlx_compat", "mlx4_ib",        "efa",         "hfi1",
                                   "bnxt_re", "irdma"};
// The next boot needs these. Only nvidia_peermem's file is opened, to see whether it was built to load.
constexpr std::array needed_at_boot{"nvidia", "ib_uverbs", "mlx5_ib", "efa", "bnxt_re", "irdma"};

std::optional<Strings> parse_loaded(const std::string& text) {
  Strings names;
  for (const std::string& line : split(text, "\r\n")) {
    const Strings columns = words(line);
    if (columns.size() < 5 || !parse_integer(columns[1])) return std::nullopt;
    names.push_back(columns[0]);
  }
  return names;
}

Module read_module(const Reader& reader, const Node& node, const std::string& name, const Observed<Strings>& loaded,
                   const Observed<Strings>& in_sysfs) {
  const std::string folder = "/sys/module/" + name;
  const bool listed = loaded.known() && has(*loaded, name);
  const bool has_folder = in_sysfs.known() && has(*in_sysfs, name);
  const auto has_entries = [](const Observed<Strings>& names) { return names.known() && !names->empty(); };
  Module module;
  if (has_entries(loaded) || has_entries(in_sysfs)) {
    module.running = {listed || has_folder,
                      loaded.known() && (listed || !has_folder) ? loaded.source() : in_sysfs.source()};
  }
  const bool may_be_unlisted = !has_folder && in_sysfs.known() && has(*in_sysfs, and_maybe_more);
  if (may_be_unlisted && !reader.resolve(folder).absent()) module.running = {};
  if (has_folder) {
    module.built_in = !listed && reader.text(folder + "/initstate").absent();
    module.version = reader.text(folder + "/version").value_or("");
    module.srcversion = reader.text(folder + "/srcversion").value_or("");
    module.taint = reader.text(folder + "/taint");
  }
  if (!node.platform.kernel.empty())
    module.file = reader.record<ModuleFile>(Kind::module, node.platform.kernel + " " + name);
  return module;
}

// A built-in module without parameters is in neither list of modules, so only its devices show it.
void infer_running(Module& module, const std::string& source) {
  if (module.loaded()) return;
  module.built_in = module.unloaded();
  module.running = {true, source};
}

void infer_from_devices(Node& node) {
  std::vector<NicFamily> families;  // of the RDMA devices that were seen
  for (const Nic& nic : node.nics) {
    if (!is_unnamed(nic)) families.push_back(nic.family);
  }
  const auto bound = [&](const Gpu& gpu) { return bound_to_nvidia(node, gpu); };
  const std::string& nics = node.nics_listed.source();
  if (node.driver.flavour.known() || std::ranges::any_of(node.gpus, bound)) {
    infer_running(node.modules["nvidia"], "/proc/driver/nvidia");
  }
  if (!families.empty()) infer_running(node.modules["ib_core"], nics);
  if (has(families, NicFamily::mlx5)) infer_running(node.modules["mlx5_ib"], nics);
  if (has(families, NicFamily::efa)) infer_running(node.modules["efa"], nics);
  if (node.stack.verbs_running.known()) infer_running(node.modules["ib_uverbs"], node.stack.verbs_running.source());
  // The class folder would show a built-in one; where that cannot be read, its absence is unknown.
  if (node.stack.verbs_running.absent() || node.module("ib_uverbs").loaded())
    node.stack.verbs_running = node.module("ib_uverbs").running;
}

void complete_driver(Node& node) {
  const Module& nvidia = node.module("nvidia");
  if (node.driver.version.empty()) node.driver.version = nvidia.version;
  if (!node.driver.flavour.known()) {
    node.driver.flavour = nvidia.taint.then([](const std::string& taint) -> std::optional<Flavour> {
      if (taint.find_first_not_of("PFOECKXTN") != taint.npos) return std::nullopt;
      return contains(taint, "P") ? Flavour::proprietary : Flavour::open;
    });
  }
  const std::string license = nvidia.file.value_or({}).license;
  if (!license.empty()) node.driver.flavour_on_disk = contains(license, "GPL") ? Flavour::open : Flavour::proprietary;
}

void read_origin(const Reader& reader, Node& node) {
  RdmaStack& stack = node.stack;
  stack.ofed = node.module("mlx_compat").running.optional();
  if (stack.ofed == true) stack.ofed_version = node.module("mlx5_core").version;
  const Strings holders = stack.ofed == true ? reader.list("/sys/module/mlx_compat/holders").value_or({}) : Strings{};
  for (const char* name : replaced_by_ofed) {
    const Module& module = node.module(name);
    if (!module.loaded() || !module.taint.known()) continue;
    const bool out_of_tree = has(holders, name) || contains(*module.taint, "O");
    Strings& origin = out_of_tree ? stack.out_of_tree : stack.in_tree;
    origin.emplace_back(name);
  }
}

void read_symbols(const Reader& reader, Node& node) {
  if (node.nics.empty()) return;
  const Answer symbols = reader.ask(Kind::symbols, "/proc/kallsyms");
  // Either of ib_core and ib_uverbs may own a symbol, so its absence counts only while both run.
  const bool stack_runs = node.stack.verbs_running.is(true);
  const auto look_for = [&](const char* name) -> Observed<bool> {
    const bool found = Fields(symbols.value_or("")).find(name).has_value();
    if (found || (symbols.known() && stack_runs)) return {found, symbols.source()};
    return {Gap::not_captured, symbols.source()};
  };
  node.stack.peer_api = look_for(peer_api_symbol);
  node.stack.dmabuf_import = look_for(dmabuf_symbol);
}

void read_peer_markers(const Reader& reader, Node& node) {
  for (const std::string path :
       {marker::nv_mem, marker::nv_mem_nc, marker::nvidia_peermem, marker::nv_peer_mem, marker::efa_nv_peermem}) {
    const Answer file = reader.resolve(path);
    const bool listable = reader.exists(path.starts_with("/sys/module") ? "/sys/module" : "/sys/kernel");
    const bool seen = file.known() || (file.absent() && listable);
    node.stack.peer_markers[path] = seen ? Observed(file.known(), path) : Observed<bool>(Gap::not_captured, path);
  }
}

void read_next_kernel_modules(const Reader& reader, Node& node) {
  const std::string& kernel = node.platform.next_kernel;
  if (kernel.empty()) return;
  for (const char* name : needed_at_boot) {
    node.modules[name].next_file =
        reader.record<ModuleFile>(Kind::module, say("{} {} {}", kernel, name, module_path_only));
  }
  node.modules["nvidia_peermem"].next_file = reader.record<ModuleFile>(Kind::module, kernel + " nvidia_peermem");
}

}  // namespace

std::string_view Module::state() const {
  if (!running.known()) return "unknown";
  if (*running) return built_in ? "built-in" : "loaded";
  return file.known() ? "installed" : file.absent() ? "absent" : "not-loaded";
}

void read_modules(const Reader& reader, Node& node) {
  const auto loaded = reader.text("/proc/modules").then(parse_loaded);
  const auto in_sysfs = reader.list("/sys/module");
  for (const char* name : replaced_by_ofed) node.modules[name] = read_module(reader, node, name, loaded, in_sysfs);
  for (const char* name : other_modules) node.modules[name] = read_module(reader, node, name, loaded, in_sysfs);
  infer_from_devices(node);
  complete_driver(node);
  read_origin(reader, node);
  read_symbols(reader, node);
  read_peer_markers(reader, node);
  read_next_kernel_modules(reader, node);
}

}  // namespace gdr
