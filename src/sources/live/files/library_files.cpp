// Finds a library's file as the loader would, without loading it.
#include <fnmatch.h>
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

// The existing paths that fit the pattern, in which * stands for any part of one name.
Strings matching_paths(FileTree& tree, const std::string& pattern) {
  const std::size_t star = pattern.find('*');
  if (star == pattern.npos) return tree.resolve(pattern).known() ? Strings{pattern} : Strings{};
  const std::string folder = pattern.substr(0, pattern.rfind('/', star) + 1);
  const std::size_t end = std::min(pattern.find('/', star), pattern.size());
  const std::string wanted = pattern.substr(folder.size(), end - folder.size());
  Strings paths;
  for (const std::string& name : split(tree.list(folder).value_or(""), "\n")) {
    if (contains(name, "*") || fnmatch(wanted.c_str(), name.c_str(), 0) != 0) continue;
    append(paths, matching_paths(tree, folder + name + pattern.substr(end)));
  }
  return paths;
}

// The Python that a job would start.
struct Python {
  Strings package_folders;  // in its order
  Strings library_folders;  // of its environment, if it has one of its own
};

// Activating an environment sets one of two variables. An image often just puts its bin folder on the PATH, or has its
// packages under /usr/local.
Python find_python(FileTree& tree, const Environment& variables) {
  std::string prefix = variables.value("VIRTUAL_ENV");
  if (prefix.empty()) prefix = variables.value("CONDA_PREFIX");
  for (const std::string& folder : split(variables.value("PATH"), ":")) {
    if (prefix.empty() && tree.resolve(folder + "/python3").known()) prefix = tree.resolve(folder + "/..").value_or("");
  }
  Python python{.package_folders = split(variables.value("PYTHONPATH"), ":")};
  if (prefix.empty()) return python;
  const bool is_the_systems = is_one_of(prefix, {"/", "/usr", "/usr/local"});
  if (!is_the_systems) python.library_folders = {prefix + "/lib"};
  const std::string top = is_the_systems ? "/usr/local" : prefix;
  append(python.package_folders, matching_paths(tree, top + "/lib*/python3*/*-packages"));
  return python;
}

Answer first_match(FileTree& tree, const Strings& patterns) {
  for (const std::string& pattern : patterns) {
    const Strings paths = matching_paths(tree, pattern);
    if (!paths.empty()) return tree.resolve(paths.front());
  }
  return Gap::absent;
}

Strings under(const Strings& folders, std::string_view name) {
  return collect(folders, [&](const std::string& folder) { return say("{}/{}", folder, name); });
}

// A Python program loads the copy from a wheel, which is not on the library path.
Strings around_library_path(const Python& python, const Library& library, const Strings& on_path) {
  Strings candidates;
  if (!library.bundled_as.empty()) candidates = under(python.package_folders, library.bundled_as);
  append(candidates, on_path);
  append(candidates, under(under(python.package_folders, library.wheel_folder), library.soname));
  append(candidates, under(python.library_folders, library.soname));
  return candidates;
}

}  // namespace

Answer look_up_library(FileTree& tree, const Environment& variables, const std::string& soname) {
  if (contains(soname, "/")) return contains(soname, "*") ? first_match(tree, {soname}) : tree.resolve(soname);
  static const Python python = find_python(tree, variables);
  if (contains(soname, "*")) return first_match(tree, under(python.package_folders, soname));
  static const Answer cache = tree.read("/etc/ld.so.cache");
  Strings candidates = under(split(variables.value("LD_LIBRARY_PATH"), ":;"), soname);
  for (const Library* library : libraries()) {
    if (!library->wheel_folder.empty() && soname == library->soname)
      candidates = around_library_path(python, *library, candidates);
  }
  append(candidates, cached_paths(cache.value_or(""), soname));
  const Strings usual{
      "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/lib64", "/usr/lib64", "/lib", "/usr/lib"};
  append(candidates, under(usual, soname));
  if (Answer file = first_match(tree, candidates); file.known()) return file;
  return cache.known() || cache.absent() ? Gap::absent : cache.gap();
}

}  // namespace gdr
