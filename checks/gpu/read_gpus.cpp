#include "base/numbers.hpp"
#include "checks/path/pci_config.hpp"
#include "gdr/reader.hpp"

namespace gdr {
namespace {

using Table = std::map<std::string, std::string>;

std::optional<Table> parse_colon_table(const std::string& text) {
  Table table;
  for (const std::string& line : split(text, "\n")) {
    if (!contains(line, ":")) continue;
    const auto [name, value] = cut(line, ':');
    table.emplace(trim(name), trim(value));
  }
  return table.empty() ? std::nullopt : std::optional(table);
}

// NVIDIA's BAR1 is the second memory BAR in use, whichever slot that is.
std::optional<std::int64_t> bar1_size(const std::string& resource) {
  constexpr std::int64_t memory_flag = 0x200;
  int memory_bars = 0;
  for (const std::string& line : split(resource, "\n")) {
    const auto row = collect(words(line), [](const std::string& word) { return parse_integer(word, 16).value_or(-1); });
    if (row.size() != 3 || row[0] < 0 || row[1] < row[0] || row[1] >> 62 != 0) return std::nullopt;
    if ((row[2] & memory_flag) != 0) ++memory_bars;
    if (memory_bars == 2) return row[1] - row[0] + 1;
  }
  return std::nullopt;
}

std::optional<Flavour> flavour_in_banner(const std::string& banner) {
  if (!contains(banner, "Kernel Module")) return std::nullopt;
  return contains(banner, "Open Kernel Module") ? Flavour::open : Flavour::proprietary;
}

// The source's name differs between packagers: nvidia, nvidia-open, nvidia-srv, nvidia-current.
Strings read_dkms_sources(const Reader& reader) {
  Strings sources;
  for (const std::string& name : reader.list("/var/lib/dkms").value_or({})) {
    if (!name.starts_with("nvidia")) continue;
    for (const std::string& version : reader.list("/var/lib/dkms/" + name).value_or({})) {
      if (version.find_first_not_of("0123456789.") == version.npos) sources.push_back(say("{}/{}", name, version));
    }
  }
  return sources;
}

void read_driver(const Reader& reader, Node& node) {
  const Answer banner = reader.text("/proc/driver/nvidia/version");
  node.driver.flavour = banner.then(flavour_in_banner);
  // The two flavours put the version in different columns.
  for (const std::string& word : words(cut(banner.value_or(""), '\n').first)) {
    if (contains(word, ".") && word.find_first_not_of("0123456789.") == word.npos) node.driver.version = word;
  }
  node.driver.parameters = reader.text("/proc/driver/nvidia/params").then(parse_colon_table);
  node.driver.control = read_device_node(reader, "/dev/nvidiactl");
  node.driver.makes_missing_nodes = reader.exists("/usr/bin/nvidia-modprobe");
  node.driver.dkms_sources = read_dkms_sources(reader);
}

// Until the driver has started the GPU, it prints question marks or "Unknown".
std::string known_value(const Table& information, const std::string& key) {
  const auto found = information.find(key);
  const bool known = found != information.end() && found->second != "Unknown" && !contains(found->second, "?");
  return known ? found->second : "";
}

void read_nvidia_gpu(const Reader& reader, Gpu& gpu) {
  const Table information =
      reader.text("/proc/driver/nvidia/gpus/" + gpu.pci + "/information").then(parse_colon_table).value_or({});
  gpu.name = known_value(information, "Model");
  gpu.uuid = known_value(information, "GPU UUID");
  gpu.vbios = known_value(information, "Video BIOS");
  if (const auto minor = parse_integer(known_value(information, "Device Minor"))) {
    gpu.node = read_device_node(reader, say("/dev/nvidia{}", *minor));
  }
  gpu.bar1_bytes = reader.text(pci_folder(gpu.pci) + "/resource").then(bar1_size).optional();
}

}  // namespace

void read_gpus(const Reader& reader, Node& node) {
  read_driver(reader, node);
  for (Gpu& gpu : node.gpus) {
    const PciFunction& function = read_function(reader, node, gpu.pci);
    if (gpu.vendor == GpuVendor::nvidia) read_nvidia_gpu(reader, gpu);
    if (gpu.vendor == GpuVendor::amd) gpu.vbios = reader.text(pci_folder(gpu.pci) + "/vbios_version").value_or("");
    if (gpu.name.empty()) gpu.name = read_product(reader, function);
    const Answer config = reader.ask(Kind::pci_config, pci_folder(gpu.pci) + "/config");
    gpu.off_the_bus = decode_excerpt(config.value_or("")).all_ones;
  }
}

}  // namespace gdr
