// Finds a library's file as the loader would, without loading it.
#include <cstring>

#include "base/algorithms.hpp"
#include "gdr/library.hpp"
#include "sources/live/files/lookups.hpp"

namespace gdr {
namespace {

// The 64-bit libraries of that name in ld.so.cache, in the loader's order.
Strings cached_paths(std::string_view cache, std::string_view soname) {
  constexpr std::size_t count_at = 20;
  constexpr std::size_t header_size = 48;
  constexpr std::size_t entry_size = 24;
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
  const std::size_t end = std::min(header_size + number(count_at) * entry_size, cache.size());
  Strings paths;
  for (std::size_t at = header_size; at < end; at += entry_size) {
    const bool is_64_bit = (number(at) & architecture_bits) != 0;
    if (is_64_bit && text(at + 4) == soname) paths.emplace_back(text(at + 8));
  }
  return paths;
}

// Activating an environment sets one of two variables. An image often just puts its bin folder on the PATH.
std::string active_python_environment(FileTree& tree, const Environment& variables) {
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (!variables.value(name).empty()) return variables.value(name);
  }
  for (const std::string& folder : split(variables.value("PATH"), ":")) {
    if (!tree.resolve(folder + "/python3").known()) continue;
    return tree.resolve(folder + "/../pyvenv.cfg").known() ? folder + "/.." : "";
  }
  return "";
}

// A Python program loads the copy from a wheel, which is not on the library path.
Strings python_folders(FileTree& tree, const Environment& variables, std::string_view wheel_folder) {
  const std::string environment = active_python_environment(tree, variables);
  if (environment.empty()) return {};
  Strings folders;
  for (const std::string& name : split(tree.list(environment + "/lib").value_or(""), "\n")) {
    if (name.starts_with("python3"))
      folders.push_back(say("{}/lib/{}/site-packages/{}", environment, name, wheel_folder));
  }
  folders.push_back(environment + "/lib");
  return folders;
}

}  // namespace

Answer look_up_library(FileTree& tree, const Environment& variables, const std::string& soname) {
  if (contains(soname, "/")) return tree.resolve(soname);
  const auto in = [&](const Strings& folders) {
    return collect(folders, [&](const std::string& folder) { return folder + "/" + soname; });
  };
  static const Answer cache = tree.read("/etc/ld.so.cache");
  Strings candidates = in(split(variables.value("LD_LIBRARY_PATH"), ":;"));
  for (const Library* library : libraries()) {
    if (!library->wheel_folder.empty() && soname == library->soname)
      append(candidates, in(python_folders(tree, variables, library->wheel_folder)));
  }
  append(candidates, cached_paths(cache.value_or(""), soname));
  append(candidates,
         in({"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/lib64", "/usr/lib64", "/lib", "/usr/lib"}));
  for (const std::string& candidate : candidates) {
    if (Answer file = tree.resolve(candidate); file.known()) return file;
  }
  return cache.known() || cache.absent() ? Gap::absent : cache.gap();
}

}  // namespace gdr
