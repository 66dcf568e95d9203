#include <libkmod.h>

#include "base/fields.hpp"
#include "base/limits.hpp"
#include "os/shared_library.hpp"
#include "sources/live/files/lookups.hpp"

#define KMOD(name) library()[GDR_SYMBOL(name)]

namespace gdr {
namespace {

const SharedLibrary& library() {
  static const SharedLibrary kmod("libkmod.so.2");
  return kmod;
}

template <class T, class Result>
std::unique_ptr<T, Result (*)(T*)> own(T* pointer, Result (*release)(T*)) {
  return {pointer, release};
}

// libkmod is handed resolved files only, since it would follow links out of a sysroot.
auto new_context(const Strings& configs) {
  auto paths = collect(configs, [](const std::string& path) { return path.c_str(); });
  paths.push_back(nullptr);
  return own(KMOD(kmod_new)("/nonexistent", paths.data()), KMOD(kmod_unref));
}

Strings modprobe_configs(FileTree& tree) {
  Strings files;
  for (const char* folder : {"/etc/modprobe.d", "/run/modprobe.d", "/usr/lib/modprobe.d", "/lib/modprobe.d"}) {
    for (const std::string& name : split(tree.list(folder).value_or(""), "\n")) {
      const std::string path = say("{}/{}", folder, name);
      if (name.ends_with(".conf") && tree.open_file(path).first) add_once(files, tree.outside(*tree.resolve(path)));
    }
  }
  return files;
}

Strings config_entries(kmod_config_iter* entries, const std::string& module) {
  const auto owner = own(entries, KMOD(kmod_config_iter_free_iter));
  Strings values;
  while (entries && KMOD(kmod_config_iter_next)(entries)) {
    const char* value = KMOD(kmod_config_iter_get_value)(entries);
    if (module == KMOD(kmod_config_iter_get_key)(entries)) values.emplace_back(value ? value : "");
  }
  return values;
}

// libkmod mixes in the running kernel's command line, which a context without files has too.
void read_configuration(FileTree& tree, const std::string& name, ModuleFile& file) {
  static const auto with_files = new_context(modprobe_configs(tree));
  static const auto without = new_context({});
  if (!with_files || !without) return;
  const auto from_files = [&](auto* iterate) {
    Strings values = config_entries(iterate(with_files.get()), name);
    values.resize(values.size() - std::min(values.size(), config_entries(iterate(without.get()), name).size()));
    return values;
  };
  file.blacklisted = !from_files(KMOD(kmod_config_get_blacklists)).empty();
  if (name == "nvidia") file.options = join(from_files(KMOD(kmod_config_get_options)), " ");
}

// Returns false where the file cannot be read or has no such section.
template <class Visit>
bool for_each(kmod_module* module, int (*get)(const kmod_module*, kmod_list**), void (*release)(kmod_list*),
              Visit visit) {
  kmod_list* list = nullptr;
  if (get(module, &list) < 0) return false;
  const auto owner = own(list, release);
  for (kmod_list* item = list; item; item = KMOD(kmod_list_next)(list, item)) visit(item);
  return true;
}

void note_peer_api_checksum(ModuleFile& file, std::uint64_t checksum) {
  if (checksum != 0) file.peer_api_checksum = say("{:08x}", checksum & 0xffffffff);
}

void read_imported_peer_api(kmod_module* module, ModuleFile& file) {
  bool imports = false;
  const auto visit = [&](kmod_list* item) {
    if (std::string_view(KMOD(kmod_module_dependency_symbol_get_symbol)(item)) != peer_api_symbol) return;
    imports = true;
    note_peer_api_checksum(file, KMOD(kmod_module_dependency_symbol_get_crc)(item));
  };
  const bool read =
      for_each(module, KMOD(kmod_module_get_dependency_symbols), KMOD(kmod_module_dependency_symbols_free_list), visit);
  if (read) file.imports_peer_api = imports;
}

void read_exported_peer_api(kmod_module* module, ModuleFile& file) {
  for_each(module, KMOD(kmod_module_get_symbols), KMOD(kmod_module_symbols_free_list), [&](kmod_list* item) {
    if (std::string_view(KMOD(kmod_module_symbol_get_symbol)(item)) != peer_api_symbol) return;
    note_peer_api_checksum(file, KMOD(kmod_module_symbol_get_crc)(item));
  });
}

void read_information(const std::string& path, const std::string& name, ModuleFile& file) {
  const auto context = new_context({});
  kmod_module* module = nullptr;
  if (!context || KMOD(kmod_module_new_from_path)(context.get(), path.c_str(), &module) < 0) return;
  const auto owner = own(module, KMOD(kmod_module_unref));
  for_each(module, KMOD(kmod_module_get_info), KMOD(kmod_module_info_free_list), [&](kmod_list* item) {
    const std::string_view key = KMOD(kmod_module_info_get_key)(item);
    const char* value = KMOD(kmod_module_info_get_value)(item);
    if (key == "version") file.version = value;
    if (key == "license") file.license = value;
    if (key == "srcversion") file.srcversion = value;
  });
  if (name == "nvidia_peermem") read_imported_peer_api(module, file);
  if (name == "ib_core" || name == "ib_uverbs") read_exported_peer_api(module, file);
}

using ModuleIndex = std::map<std::string, std::string>;  // name -> path

// From the index that depmod writes as text. That needs no libkmod.
Observed<ModuleIndex> read_index(FileTree& tree, const std::string& folder) {
  ModuleIndex paths;
  const auto gap = tree.scan(folder + "/modules.dep", limits::tree_file, [&](std::string_view block) {
    for (const std::string& line : split(block, "\n")) {
      const std::string_view path = cut(line, ':').first;
      if (!contains(path, ".ko")) continue;
      paths.emplace(replace_all(std::string(cut(base_name(path), '.').first), "-", "_"),
                    path.starts_with('/') ? path : say("{}/{}", folder, path));
    }
  });
  if (gap == Gap::too_large) return Gap::too_large;
  if (gap || paths.empty()) return Gap::malformed;
  return paths;
}

const Observed<ModuleIndex>& index_of(FileTree& tree, const std::string& release) {
  static std::map<std::string, Observed<ModuleIndex>> indexes;
  if (!indexes.contains(release)) indexes[release] = read_index(tree, "/lib/modules/" + release);
  return indexes[release];
}

// Debian's packages rename NVIDIA's modules, and give modprobe aliases for them.
std::optional<std::string> find_module(const ModuleIndex& index, const std::string& name) {
  constexpr std::string_view nvidia = "nvidia";
  auto found = index.find(name);
  for (const char* variant : {"nvidia_current_open", "nvidia_current", "nvidia_tesla"}) {
    if (found == index.end() && name.starts_with(nvidia)) found = index.find(variant + name.substr(nvidia.size()));
  }
  return found == index.end() ? std::nullopt : std::optional(found->second);
}

// It was removed without a depmod. A copied tree may instead have only the index.
bool was_removed(FileTree& tree, const std::string& path) {
  return tree.resolve(path).absent() && tree.resolve(path.substr(0, path.rfind('/'))).known();
}

// The lists that systemd-modules-load reads.
bool listed_for_boot(FileTree& tree, const std::string& name) {
  Strings lists{"/etc/modules"};
  for (const char* folder :
       {"/etc/modules-load.d", "/usr/local/lib/modules-load.d", "/usr/lib/modules-load.d", "/lib/modules-load.d"}) {
    for (const std::string& file : split(tree.list(folder).value_or(""), "\n")) {
      if (file.ends_with(".conf")) lists.push_back(say("{}/{}", folder, file));
    }
  }
  const auto names_it = [&](const std::string& line) { return replace_all(std::string(trim(line)), "-", "_") == name; };
  return std::ranges::any_of(lists, [&](const std::string& path) {
    return std::ranges::any_of(split(tree.read(path).value_or(""), "\n"), names_it);
  });
}

}  // namespace

Answer look_up_module(FileTree& tree, const std::string& key) {
  const Strings parts = words(key);
  if (parts.size() < 2) return Gap::malformed;
  const std::string& name = parts[1];
  const Observed<ModuleIndex>& index = index_of(tree, parts[0]);
  if (!index.known()) return index.gap();
  const auto path = find_module(*index, name);
  if (!path || was_removed(tree, *path)) return Gap::absent;

  ModuleFile file{.path = *path};
  if (parts.back() != module_path_only && library()) {
    if (tree.open_file(file.path).first) read_information(tree.outside(*tree.resolve(file.path)), name, file);
    read_configuration(tree, name, file);
  }
  if (name == "nvidia_peermem" && tree.resolve("/etc").known()) file.loads_at_boot = listed_for_boot(tree, name);
  return encode(file);
}

}  // namespace gdr
