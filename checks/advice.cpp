#include "checks/advice.hpp"

#include "base/quoting.hpp"

namespace gdr::checks {
namespace {

bool command_line_blacklists(const Node& node, const std::string& module) {
  return std::ranges::any_of(node.platform.command_line, [&](const std::string& argument) {
    const auto [option, modules] = cut(argument, '=');
    return contains(option, "blacklist") && has(split(replace_all(std::string(modules), "-", "_"), ","), module);
  });
}

std::string_view module_state_in_words(const Module& module) {
  if (module.loaded()) return "is loaded";
  if (module.file.known()) return "is installed, not loaded";
  return module.file.absent() ? "is neither loaded nor installed" : "is not loaded";
}

}  // namespace

Packager host_packager(const Node& node) {
  return node.platform.container ? Packager::unknown : node.platform.packager;
}

// The packager must ask nothing, or it would read the next line of a pasted fix as the answer. None of these may remove
// a package.
Strings install(const Node& node, Scope scope, const Packages& packages) {
  const char* sudo = node.platform.container ? "" : "sudo ";
  switch (scope == Scope::node ? host_packager(node) : node.platform.packager) {
    case Packager::apt: return {say("{}apt-get install {} --yes --no-remove", sudo, packages.apt)};
    case Packager::dnf: return {say("{}dnf install {} -y", sudo, packages.dnf)};
    case Packager::zypper: return {say("{}zypper install -y {}", sudo, packages.zypper)};
    case Packager::unknown: break;
  }
  return {packages.apt == packages.dnf
              ? say("# Install the package {}.", packages.apt)
              : say("# Install {} (Debian, Ubuntu) or {} (RHEL).", packages.apt, packages.dnf)};
}

Strings rebuild_initramfs(const Node& node) {
  switch (host_packager(node)) {
    case Packager::apt: return {"sudo update-initramfs -u -k $(uname -r)"};
    case Packager::unknown: return {"# Rebuild the initramfs, with update-initramfs -u or dracut -f."};
    default: return {"sudo dracut -f"};
  }
}

// The file has a name of our own, since the driver's packages and the site keep lists of theirs in that folder.
Strings load_module(const Node& node, const std::string& name) {
  Strings steps{say("sudo modprobe {0} && echo {0} | sudo tee /etc/modules-load.d/gdr-{0}.conf", name)};
  const std::string module = replace_all(name, "-", "_");
  if (command_line_blacklists(node, module)) {
    steps.push_back(say("# The kernel command line blacklists {}; take that out.", name));
  } else if (node.module(module).file.value_or({}).blacklisted) {
    steps.push_back(say("# /etc/modprobe.d blacklists {}; take that out, or it will not load at boot.", name));
  }
  return steps;
}

// Each argument has a file of its own, so that one fix does not undo another.
Strings add_kernel_argument(const Node& node, const std::string& argument) {
  switch (host_packager(node)) {
    case Packager::apt: {
      const std::string line = say("GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX {}\"", argument);
      const std::string file = say("/etc/default/grub.d/gdr-{}.cfg", cut(argument, '=').first);
      return {"sudo mkdir -p /etc/default/grub.d", say("echo {} | sudo tee {}", shell_word(line), file),
              "sudo update-grub"};
    }
    case Packager::dnf: return {say("sudo grubby --update-kernel=ALL --args={}", shell_word(argument))};
    default: return {say("# Add {} to the kernel command line.", argument)};
  }
}

Strings find_inactive_nic_steps() {
  return {"rdma link", "# For a port that is down, reseat or replace the cable and its transceiver.",
          "# A card that is not listed needs a power cycle; if it stays away, reseat or replace it."};
}

Finding not_seen(const std::string& what, const Evidence& gap) {
  return {.code = Code::not_observed,
          .status = Status::unknown,
          .message = say("{} could not be seen.", what),
          .evidence = {gap},
          .headline = say("{}{} could not be seen", lower(what.substr(0, 1)), what.substr(1))};
}

Evidence module_evidence(const Node& node, const std::string& name) {
  const Module& module = node.module(name);
  if (!module.running.known()) return {"/proc/modules", "unreadable"};
  return {module.running.source(), say("{} {}", name, module_state_in_words(module))};
}

Evidence driver_evidence(const Node& node, const Nic& nic) {
  return {"driver of " + nic.name, node.function(nic.pci).driver.value_or("software, or none")};
}

Strings pci_addresses(const std::vector<const Gpu*>& gpus) {
  return collect(gpus, [](const Gpu* gpu) { return gpu->pci; });
}

Strings nic_names(const std::vector<const Nic*>& nics) {
  return collect(nics, [](const Nic* nic) { return nic->name; });
}

bool serves_only_as_control(const Facts& facts, const Nic& nic) {
  if (!facts.plan.is_rail(nic) || facts.plan.is_rail_in_scope(nic)) return false;
  return std::ranges::none_of(facts.plan.pairs, [&](const Pair& pair) { return pair.selected && pair.nic == &nic; });
}

}  // namespace gdr::checks
