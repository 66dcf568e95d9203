#include "checks/host/excerpts.hpp"

#include <arpa/inet.h>

#include "base/algorithms.hpp"

namespace gdr {
namespace {

std::string keep_words(std::string_view text, bool (*wanted)(const std::string& word)) {
  return join(filter(words(text), wanted), " ");
}

std::string without_addresses(const std::string& line) {
  return keep_words(line, [](const std::string& word) { return !word.starts_with("0x"); });
}

// The builder's user and host, in brackets.
std::string without_builder(std::string_view banner) {
  return keep_words(cut(trim(banner), '\n').first, [](const std::string& word) { return !contains(word, "@"); });
}

std::string first_cpu(std::string_view cpuinfo) {
  Strings kept;
  for (const std::string& line : split(cpuinfo, "\n")) {
    const auto [name, value] = cut(line, ':');
    if (trim(name) == "flags") add_once(kept, has(words(value), "hypervisor") ? "flags : hypervisor" : "flags :");
    if (is_one_of(trim(name), {"model name", "CPU implementer", "cpu"})) add_once(kept, line);
  }
  return join(kept, "\n");
}

}  // namespace

std::string excerpt_file(std::string_view path, std::string_view text) {
  if (path == "/proc/modules") return join(collect(split(text, "\n"), without_addresses), "\n");
  if (path == "/proc/cpuinfo") return first_cpu(text);
  if (path == "/proc/version" || path == "/proc/driver/nvidia/version") return without_builder(text);
  if (path.ends_with("/vpd"))
    return std::string(contains(text, nvswitch_management_mark) ? nvswitch_management_mark : "");
  if (path == "/proc/cmdline") {
    return keep_words(text, [](const std::string& word) {
      return contains(word, "iommu") || word.starts_with("pci=") || contains(cut(word, '=').first, "blacklist");
    });
  }
  return std::string(text);
}

bool is_unused_gid(std::string_view text) {
  in6_addr gid{};
  const bool is_address = inet_pton(AF_INET6, std::string(trim(text)).c_str(), &gid) == 1;
  return is_address && gid.s6_addr32[2] == 0 && gid.s6_addr32[3] == 0;
}

}  // namespace gdr
