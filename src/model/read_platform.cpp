#include "model/reader.hpp"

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

}  // namespace

void read_platform(const Reader& reader, Node& node) {
  Platform& platform = node.platform;
  const auto first_word = [](const std::string& text) -> std::optional<std::string> {
    return words(text).empty() ? std::nullopt : std::optional(words(text)[0]);
  };
  platform.host = reader.text("/proc/sys/kernel/hostname").then(first_word).value_or("");
  if (platform.host.empty()) platform.host = reader.text("/etc/hostname").then(first_word).value_or("");
  platform.kernel = reader.text("/proc/sys/kernel/osrelease").then(first_word).value_or("");
  if (platform.kernel.empty()) {
    const Strings banner = words(reader.text("/proc/version").value_or(""));
    if (banner.size() > 2) platform.kernel = banner[2];
  }
  platform.command_line = words(reader.text("/proc/cmdline").value_or(""));
  read_distribution(reader, platform);

  const Strings cpu = words(reader.text("/proc/cpuinfo").value_or(""));
  const bool x86 = has(cpu, "flags");
  platform.power9 = std::ranges::any_of(cpu, [](const std::string& word) { return word.starts_with("POWER9"); });
  const char* guessed = x86 ? "x86_64" : has(cpu, "implementer") ? "aarch64" : platform.power9 ? "ppc64le" : "";
  platform.architecture = reader.text("/proc/sys/kernel/arch").value_or(guessed);
  platform.grace = reader.text("/sys/devices/soc0/soc_id").value_or("").starts_with("jep106:036b:0241");

  const std::string vendor = reader.text("/sys/class/dmi/id/sys_vendor").value_or("");
  const std::string product = reader.text("/sys/class/dmi/id/product_name").value_or("");
  platform.product = trim(vendor + " " + product);
  // A hypervisor can hide its CPU flag, and only x86 has one.
  platform.virtual_machine = has(cpu, "hypervisor") || firmware_is_virtual(vendor, product);
  platform.container = in_container(reader, node);
}

}  // namespace gdr
