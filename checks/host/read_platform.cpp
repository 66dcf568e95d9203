#include "base/numbers.hpp"
#include "gdr/reader.hpp"

namespace gdr {
namespace {

void read_distribution(const Reader& reader, Platform& platform) {
  Answer release = reader.text("/etc/os-release");
  if (!release.known()) release = reader.text("/usr/lib/os-release");
  const Fields fields(replace_all(replace_all(release.value_or(""), "\"", ""), "\r", ""));
  platform.distribution = fields.text("PRETTY_NAME");
  for (const std::string& id : split(lower(fields.text("ID") + " " + fields.text("ID_LIKE")), " '")) {
    if (is_one_of(id, {"debian", "ubuntu"})) platform.packager = Packager::apt;
    if (is_one_of(id, {"rhel", "fedora", "centos", "rocky", "almalinux", "ol", "amzn"}))
      platform.packager = Packager::dnf;
    if (contains(id, "suse") || id == "sles") platform.packager = Packager::zypper;
  }
  // RHEL 8 and 9, their rebuilds and Amazon Linux 2023 have them; RHEL 10 and Fedora do not.
  const Version version = numbers_in(fields.text("VERSION_ID"));
  const bool without_streams =
      fields.text("ID") == "fedora" || (!version.empty() && version[0] >= 10 && version[0] < 2023);
  platform.has_module_streams = platform.packager == Packager::dnf && !without_streams;
}

bool firmware_is_virtual(const std::string& vendor, const std::string& product) {
  const std::string names = vendor + " " + product;
  if (contains(product, "metal")) return false;
  return std::ranges::any_of(std::array{"QEMU", "KVM", "VMware", "Virtual Machine", "Amazon EC2", "Google Compute",
                                        "OpenStack", "Xen", "Cloud Hypervisor"},
                             [&](const char* name) { return contains(names, name); });
}

bool in_container(const Reader& reader, const Node& node) {
  const auto exists = [&](const char* path) { return reader.exists(path); };
  return node.settings.variable("container") || node.settings.variable("KUBERNETES_SERVICE_HOST") ||
         std::ranges::any_of(std::array{"/.dockerenv", "/run/.containerenv", "/.singularity.d",
                                        "/run/systemd/container", "/run/secrets/kubernetes.io"},
                             exists);
}

std::optional<std::string> first_word(const std::string& text) {
  const Strings all = words(text);
  return all.empty() ? std::nullopt : std::optional(all[0]);
}

std::optional<double> parse_days_up(const std::string& uptime) {
  constexpr double seconds_a_day = 86'400;
  const auto seconds = parse_integer(cut(uptime, '.').first);
  if (!seconds) return std::nullopt;
  return static_cast<double>(*seconds) / seconds_a_day;
}

std::string read_host_name(const Reader& reader) {
  const Answer running = reader.text("/proc/sys/kernel/hostname").then(first_word);
  return running.known() ? *running : reader.text("/etc/hostname").then(first_word).value_or("");
}

std::string read_kernel_release(const Reader& reader) {
  const Answer release = reader.text("/proc/sys/kernel/osrelease").then(first_word);
  if (release.known()) return *release;
  const Strings banner = words(reader.text("/proc/version").value_or(""));
  return banner.size() > 2 ? banner[2] : "";
}

// The numbers before the first letter: 5.14.0-503.2.1.el9_5 is later than 5.14.0-503.el9.
Version kernel_version(std::string_view release) {
  return numbers_in(release.substr(0, release.find_first_not_of("0123456789.-")));
}

// A folder of modules may be left over from a kernel that was removed, so the kernel's image must be there too.
std::string find_next_kernel(const Reader& reader, const std::string& running) {
  if (running.empty()) return "";
  std::string latest = running;
  for (const std::string& release : reader.list("/lib/modules").value_or({})) {
    if (kernel_version(release) <= kernel_version(latest)) continue;
    if (reader.exists("/boot/vmlinuz-" + release) || reader.exists(say("/lib/modules/{}/vmlinuz", release)))
      latest = release;
  }
  return latest == running ? "" : latest;
}

// For kernels before 6.1, which do not say.
std::string architecture_in(const Strings& cpuinfo, const Platform& platform) {
  if (has(cpuinfo, "flags")) return "x86_64";
  if (has(cpuinfo, "implementer")) return "aarch64";
  return platform.power9 ? "ppc64le" : "";
}

void read_machine(const Reader& reader, Platform& platform) {
  const Strings cpuinfo = words(reader.text("/proc/cpuinfo").value_or(""));
  platform.power9 = std::ranges::any_of(cpuinfo, [](const std::string& word) { return word.starts_with("POWER9"); });
  platform.intel = std::ranges::any_of(cpuinfo, [](const std::string& word) { return lower(word) == "intel(r)"; });
  platform.architecture = reader.text("/proc/sys/kernel/arch").value_or(architecture_in(cpuinfo, platform));
  platform.grace = reader.text("/sys/devices/soc0/soc_id").value_or("").starts_with("jep106:036b:0241");

  const std::string vendor = reader.text("/sys/class/dmi/id/sys_vendor").value_or("");
  const std::string product = reader.text("/sys/class/dmi/id/product_name").value_or("");
  platform.product = trim(vendor + " " + product);
  // A hypervisor can hide its CPU flag, and only x86 has one.
  platform.virtual_machine = has(cpuinfo, "hypervisor") || firmware_is_virtual(vendor, product);
  platform.confidential = platform.virtual_machine &&
                          (reader.exists("/sys/class/misc/sev-guest") || reader.exists("/sys/class/misc/tdx_guest"));
}

}  // namespace

void read_platform(const Reader& reader, Node& node) {
  Platform& platform = node.platform;
  platform.host = read_host_name(reader);
  platform.kernel = read_kernel_release(reader);
  platform.next_kernel = find_next_kernel(reader, platform.kernel);
  const Answer command_line = reader.text("/proc/cmdline");
  platform.command_line = words(command_line.value_or(""));
  platform.command_line_seen = command_line.known();
  platform.days_up = reader.text("/proc/uptime").then(parse_days_up).optional();
  read_distribution(reader, platform);
  read_machine(reader, platform);
  platform.container = in_container(reader, node);
  platform.kubernetes = node.settings.variable("KUBERNETES_SERVICE_HOST").has_value();
  platform.gpu_operator = reader.exists("/run/nvidia/validations");
  platform.driver_container = reader.exists("/run/nvidia/driver/usr/bin/nvidia-smi");
}

}  // namespace gdr
