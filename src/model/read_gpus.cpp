#include "gdr/base/numbers.hpp"
#include "model/pci_config.hpp"
#include "model/reader.hpp"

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
  int seen = 0;
  for (const std::string& line : split(resource, "\n")) {
    const auto row = collect(words(line), [](const std::string& word) { return parse_integer(word, 16).value_or(-1); });
    if (row.size() != 3 || row[0] < 0 || row[1] < row[0] || row[1] >> 62 != 0) return std::nullopt;
    if (row[2] & memory_flag && ++seen == 2) return row[1] - row[0] + 1;
  }
  return std::nullopt;
}

std::optional<Flavour> flavour_in_banner(const std::string& banner) {
  if (!contains(banner, "Kernel Module")) return std::nullopt;
  return contains(banner, "Open Kernel Module") ? Flavour::open : Flavour::proprietary;
}

void read_driver(const Reader& reader, Node& node) {
  const Answer banner = reader.text("/proc/driver/nvidia/version");
  node.driver.flavour = banner.then(flavour_in_banner);
  // The two flavours put the version in different columns.
  for (const std::string& word : words(cut(banner.value_or(""), '\n').first)) {
    if (contains(word, ".") && word.find_first_not_of("0123456789.") == word.npos) node.driver.version = word;
  }
  node.driver.parameters = reader.text("/proc/driver/nvidia/params").then(parse_colon_table);
  node.driver.control = read_device_node(reader, node, "/dev/nvidiactl");
}

}  // namespace

void read_gpus(const Reader& reader, Node& node) {
  read_driver(reader, node);
  for (Gpu& gpu : node.gpus) {
    const PciFunction& function = read_function(reader, node, gpu.pci);
    Table information =
        reader.text("/proc/driver/nvidia/gpus/" + gpu.pci + "/information").then(parse_colon_table).value_or({});
    // Until the driver has started the GPU, it prints question marks and "Unknown".
    if (!contains(information["GPU UUID"], "?")) gpu.uuid = information["GPU UUID"];
    gpu.name = is_one_of(information["Model"], {"", "Unknown"}) ? read_product(reader, function) : information["Model"];
    if (const auto minor = parse_integer(information["Device Minor"])) {
      gpu.node = read_device_node(reader, node, say("/dev/nvidia{}", *minor));
    }
    gpu.bar1_bytes = reader.text(pci_folder(gpu.pci) + "/resource").then(bar1_size).optional();
    gpu.off_the_bus =
        decode_excerpt(reader.ask(Kind::pci_config, pci_folder(gpu.pci) + "/config").value_or("")).all_ones;
  }
}

}  // namespace gdr
