#include <cstdlib>
#include <cstring>

#include "gdr/base/algorithms.hpp"
#include "system/files/lookups.hpp"

namespace gdr {
namespace {

// The 64-bit libraries of that name in ld.so.cache, in the loader's order.
Strings cached_paths(std::string_view cache, std::string_view soname) {
  constexpr std::size_t count_at = 20, header_size = 48, entry_size = 24;
  constexpr std::uint32_t architecture_bits = 0xff00;
  cache.remove_prefix(std::min(cache.find("glibc-ld.so.cache1.1"), cache.size()));
  const auto number = [&](std::size_t at) {
    std::uint32_t value = 0;
    if (at + sizeof value <= cache.size()) std::memcpy(&value, cache.data() + at, sizeof value);
    return value;
  };
  const auto text = [&](std::size_t at) {
    return cut(cache.substr(std::min<std::size_t>(number(at), cache.size())), '\0').first;
  };
  Strings paths;
  for (std::size_t i = 0, at = header_size; i < number(count_at) && at < cache.size(); ++i, at += entry_size) {
    if (number(at) & architecture_bits && text(at + 4) == soname) paths.emplace_back(text(at + 8));
  }
  return paths;
}

}  // namespace

Answer look_up_library(FileTree& tree, const std::string& soname) {
  const auto in = [&](const Strings& folders) {
    return collect(folders, [&](const std::string& folder) { return folder + "/" + soname; });
  };
  const char* search_path = std::getenv("LD_LIBRARY_PATH");
  static const Answer cache = tree.read("/etc/ld.so.cache");
  Strings candidates = in(split(search_path ? search_path : "", ":;"));
  append(candidates, cached_paths(cache.value_or(""), soname));
  append(candidates,
         in({"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/lib64", "/usr/lib64", "/lib", "/usr/lib"}));
  for (const std::string& candidate : candidates) {
    if (Answer file = tree.resolve(candidate); file.known()) return file;
  }
  return cache.known() || cache.absent() ? Gap::absent : cache.gap();
}

}  // namespace gdr
