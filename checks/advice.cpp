#include "checks/advice.hpp"

namespace gdr::checks {
namespace {

Packager packager(const Node& node, Scope scope) {
  return node.platform.container && scope == Scope::node ? Packager::unknown : node.platform.packager;
}

}  // namespace

Strings install(const Node& node, Scope scope, const Packages& packages) {
  const char* sudo = node.platform.container ? "" : "sudo ";
  switch (packager(node, scope)) {
    case Packager::apt: return {say("{}apt-get install {}", sudo, packages.apt)};
    case Packager::dnf: return {say("{}dnf install {}", sudo, packages.dnf)};
    case Packager::zypper: return {say("{}zypper install {}", sudo, packages.zypper)};
    default: break;
  }
  if (std::string_view(packages.apt) == packages.dnf) return {say("# Install the package {}.", packages.apt)};
  return {say("# Install {} (Debian, Ubuntu) or {} (RHEL).", packages.apt, packages.dnf)};
}

Strings rebuild_initramfs(const Node& node) {
  switch (packager(node, Scope::node)) {
    case Packager::apt: return {"sudo update-initramfs -u"};
    case Packager::unknown: return {"# Rebuild the initramfs, with update-initramfs -u or dracut -f."};
    default: return {"sudo dracut -f"};
  }
}

Strings load_module(const Node& node, const std::string& name) {
  Strings steps{"sudo modprobe " + name, say("echo {0} | sudo tee /etc/modules-load.d/{0}.conf", name)};
  const std::string canonical = replace_all(name, "-", "_");
  const auto blacklists = [&](const std::string& argument) {
    const auto [option, modules] = cut(argument, '=');
    return contains(option, "blacklist") && has(split(replace_all(std::string(modules), "-", "_"), ","), canonical);
  };
  if (std::ranges::any_of(node.platform.command_line, blacklists)) {
    steps.push_back(say("# The kernel command line blacklists {}; take that out.", name));
  } else if (node.module(canonical).file.value_or({}).blacklisted) {
    steps.push_back(say("# /etc/modprobe.d blacklists {}; take that out, or it will not load at boot.", name));
  }
  return steps;
}

Strings add_kernel_argument(const Node& node, const std::string& argument) {
  switch (packager(node, Scope::node)) {
    case Packager::apt:
      return {
          say("echo 'GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX {}\"' | sudo tee /etc/default/grub.d/gdr.cfg", argument),
          "sudo update-grub"};
    case Packager::dnf: return {say("sudo grubby --update-kernel=ALL --args={}", argument)};
    default: return {say("# Add {} to the kernel command line.", argument)};
  }
}

Evidence module_evidence(const Node& node, const std::string& name) {
  const Module& module = node.module(name);
  if (!module.running.known()) return {"/proc/modules", "unreadable"};
  const std::string_view state = module.state();
  const char* detail = state == "installed" ? "is installed, not loaded"
                       : state == "absent"  ? "is neither loaded nor installed"
                       : module.loaded()    ? "is loaded"
                                            : "is not loaded";
  return {module.running.source(), say("{} {}", name, detail)};
}

Strings pci_addresses(const std::vector<const Gpu*>& gpus) {
  return collect(gpus, [](const Gpu* gpu) { return gpu->pci; });
}

Strings nic_names(const std::vector<const Nic*>& nics) {
  return collect(nics, [](const Nic* nic) { return nic->name; });
}

bool would_be_nearest(const Facts& facts, const std::string& address) {
  return std::ranges::any_of(facts.plan.gpus, [&](const Gpu* gpu) {
    const auto lost = distance(facts.node.function(gpu->pci), facts.node.function(address));
    const auto pairs = facts.plan.pairs_of(*gpu);
    const auto used = std::ranges::find_if(pairs, &Pair::is_default);
    return lost && used != pairs.end() && lost < used->distance;
  });
}

Status loss_of(const Facts& facts, const Nic& nic, bool none_left) {
  return none_left ? Status::fail : would_be_nearest(facts, nic.pci) ? Status::warn : Status::info;
}

}  // namespace gdr::checks
