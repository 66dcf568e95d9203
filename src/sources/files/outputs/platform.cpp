// Copies of the node's own files, dmidecode, and lines that say something by themselves.
#include "base/algorithms.hpp"
#include "checks/host/excerpts.hpp"
#include "checks/path/pci.hpp"
#include "sources/files/outputs/output.hpp"

namespace gdr::files {
namespace {

const std::string driver_banner_path = "/proc/driver/nvidia/version";

class FirmwareParser final : public OutputParser {
 public:
  using OutputParser::OutputParser;

  static bool opens(std::string_view text) { return text == "System Information"; }

  // The tables that follow have the same labels, so the first of each counts.
  bool take(const Line& line) override {
    const auto [label, value] = cut(line.text, ':');
    if (label == "Manufacturer") fill(shown().copies["/sys/class/dmi/id/sys_vendor"], {trim(value), line});
    if (label == "Product Name") fill(shown().copies["/sys/class/dmi/id/product_name"], {trim(value), line});
    return opens(line.text);
  }
};

// "Linux gpu001 6.8.0-45-generic #45-Ubuntu SMP ... x86_64 GNU/Linux"
bool take_uname(Shown& shown, std::string_view text, const Line& line) {
  const Strings parts = words(text);
  if (parts.size() < 5 || !parts[3].starts_with('#') || parts[1] == "version") return false;
  take_copy(shown, "/proc/sys/kernel/hostname", {parts[1], line}, line);
  take_copy(shown, "/proc/sys/kernel/osrelease", {parts[2], line}, line);
  for (const char* architecture : {"x86_64", "aarch64", "ppc64le"}) {
    if (has(parts, architecture)) take_copy(shown, "/proc/sys/kernel/arch", {architecture, line}, line);
  }
  return true;
}

bool take_device_address(Shown& shown, std::string_view name, std::string_view address, const Line& line) {
  const auto pci = parse_pci_address(address);
  if (!pci || !is_plain_name(name)) return false;
  ShownDevice& device = entry_in(shown.devices, std::string(name), line);
  fill(device.listed, {name, line});
  shown.update(device.pci, {*pci, line}, "the address of", name);
  return true;
}

// As ls -l and udevadm print it: ".../devices/pci0000:15/0000:15:01.0/0000:1a:00.0/infiniband/mlx5_0".
bool take_device_path(Shown& shown, const Line& line) {
  constexpr std::string_view folder = "/infiniband/";
  const std::size_t at = line.text.rfind(folder);
  if (at == line.text.npos) return false;
  return take_device_address(shown, line.text.substr(at + folder.size()), base_name(line.text.substr(0, at)), line);
}

}  // namespace

constexpr OutputKind firmware_tables = output_kind<FirmwareParser>();

bool take_lone_line(Shown& shown, const Line& line) {
  const std::string_view text = line.text;
  if (text.starts_with("NVRM version: ")) {
    take_copy(shown, driver_banner_path, {text, line}, line);
    return true;
  }
  if (text.starts_with("Linux ")) return take_uname(shown, text, line);
  if (text.starts_with("uname: Linux ")) return take_uname(shown, trim(cut(text, ':').second), line);
  // ibdev2netdev -v: "0000:1a:00.0 mlx5_0 (MT4129 - MCX75310AAS) ..."
  if (starts_in_shape(text, "xxxx:xx:xx.x ") && contains(text, " (MT"))
    return take_device_address(shown, cut(cut(text, ' ').second, ' ').first, cut(text, ' ').first, line);
  return take_device_path(shown, line);
}

bool is_wanted_copy(std::string_view path) {
  const auto is_in = [&](std::string_view folder, std::string_view file) {
    return path.starts_with(folder) && path.ends_with(file) && path.size() > folder.size() + file.size() &&
           !contains(path.substr(folder.size(), path.size() - folder.size() - file.size()), "/");
  };
  return is_one_of(path,
                   {"/proc/cmdline", "/proc/cpuinfo", "/proc/version", "/proc/sys/kernel/hostname",
                    "/proc/sys/kernel/osrelease", "/proc/sys/kernel/arch", "/etc/os-release", "/usr/lib/os-release",
                    driver_banner_path, "/proc/driver/nvidia/params", "/sys/class/dmi/id/sys_vendor",
                    "/sys/class/dmi/id/product_name", "/sys/devices/soc0/soc_id"}) ||
         is_in("/proc/driver/nvidia/gpus/", "/information") || is_in("/sys/module/", "/version") ||
         is_in("/sys/bus/pci/devices/", "/numa_node");
}

void take_copy(Shown& shown, const std::string& path, const Stated& text, const Line& first_line) {
  if (trim(text.value).empty()) return;
  const Stated copy = derived(text, excerpt_file(path, trim(text.value)));
  entry_in(shown.copies, path, first_line) = copy;
  const Strings parts = words(copy.value);
  if (parts.empty()) return;
  if (path == "/proc/sys/kernel/hostname")
    shown.identify(shown.host, derived(copy, cut(parts[0], '.').first), "the host's name");
  if (path == "/proc/sys/kernel/osrelease") shown.identify(shown.kernel, derived(copy, parts[0]), "the kernel");
  if (path == "/proc/version" && parts.size() > 2) shown.identify(shown.kernel, derived(copy, parts[2]), "the kernel");
  if (path != driver_banner_path) return;
  const auto version = std::ranges::find_if(
      parts, [](const std::string& word) { return contains(word, ".") && consists_of(word, "0123456789."); });
  const std::string driver =
      say("{} {}", version == parts.end() ? "" : *version, has(parts, "Open") ? "open" : "proprietary");
  shown.update(shown.driver_version, derived(copy, driver), "the GPU driver");
}

}  // namespace gdr::files
