// What is asked of all libraries at once.
#include "gdr/library.hpp"

#include "gdr/reader.hpp"

namespace gdr {
namespace {

// These are of the process, and of no library that jobs bring. The last two are what container runtimes leave.
constexpr std::string_view process_variables = "CUDA_VISIBLE_DEVICES";
constexpr std::string_view private_process_variables = "LD_LIBRARY_PATH container KUBERNETES_SERVICE_HOST";

bool any_library_lists(std::string_view name, std::string_view Library::* list) {
  return std::ranges::any_of(libraries(), [&](const Library* library) { return is_listed(name, library->*list); });
}

std::optional<Strings> settings_lines(const std::string& text) { return split(text, "\n"); }

}  // namespace

const Library* find_library(std::string_view name) {
  const auto found = std::ranges::find(libraries(), name, &Library::name);
  return name.empty() || found == libraries().end() ? nullptr : *found;
}

PortChoice jobs_port_choice(const Node& node, const Nic& nic, const Port& port) {
  for (const Library* library : libraries()) {
    if (library->choose_port) return library->choose_port(node, nic, port);
  }
  return {};
}

bool is_recorded_variable(std::string_view name) {
  return is_listed(name, process_variables) || any_library_lists(name, &Library::variables);
}

bool is_private_variable(std::string_view name) {
  return is_listed(name, private_process_variables) || any_library_lists(name, &Library::private_variables);
}

std::string library_version(const Observed<std::string>& file) {
  const std::string name(base_name(file.value_or("")));
  const auto at = name.find(".so.");
  const std::string suffix = at == name.npos ? "" : name.substr(at + 4);
  return contains(suffix, ".") ? suffix : "";
}

std::string wheel_version(const Observed<std::string>& folder) {
  const std::string name(base_name(folder.value_or("")));
  return replace_all(std::string(cut(name, '-').second), ".dist-info", "");
}

void read_libraries(const Reader& reader, Node& node) {
  for (const char* name : {soname::verbs, soname::cuda}) node.libraries[name] = reader.ask(Kind::library, name);
  for (const Library* library : libraries()) {
    if (library->soname) node.libraries[library->soname] = reader.ask(Kind::library, library->soname);
    for (const std::string& path : library->settings_files ? library->settings_files(node) : Strings{})
      node.settings.files[path] = reader.ask(Kind::settings, path).then(settings_lines);
    if (library->read) library->read(reader, node);
  }
}

}  // namespace gdr
