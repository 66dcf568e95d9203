#include "checks/libraries/setting_excerpts.hpp"

#include "base/fields.hpp"
#include "base/limits.hpp"
#include "base/numbers.hpp"
#include "checks/path/pci.hpp"
#include "gdr/library.hpp"

namespace gdr {
namespace {

// Its mark stays, since NCCL takes a comment for a part of the value.
std::string without_comment_text(const std::string& line) {
  const std::size_t mark = std::min({line.find('#'), line.find(" ;"), line.find("\t;")});
  if (mark == line.npos) return line;
  return line.substr(0, line.find_first_of("#;", mark) + 1);
}

// A misspelt line is kept too, since the library ignores it and the user should hear of that. Of an unrelated line
// there remains that it exists and whether it is indented: UCX takes an indented line for the rest of the one before.
std::string excerpt_setting(const std::string& line) {
  const std::string_view content = without_bom(line);
  if (trim(content).starts_with('[')) return "[section]";
  Strings name = words(upper(content.substr(0, content.find_first_of("=:"))));
  std::erase_if(name, [](const std::string& word) { return is_one_of(word, {"EXPORT", "SET", "DECLARE", "-X"}); });
  const bool is_section_condition = is_one_of(join(name, " "), {"CPU VENDOR", "CPU MODEL", "PRODUCT NAME"});
  if (is_section_condition || is_recorded_variable(join(name, " "))) return without_comment_text(line);
  if (is_private_variable(cut(line, '=').first)) return say("{}=set", cut(line, '=').first);
  return content.starts_with(' ') || content.starts_with('\t') ? " other=" : "other=";
}

std::string xml_attribute(std::string_view tag, std::string_view name) {
  return std::string(word_after(tag, say("{}=\"", name), "\""));
}

}  // namespace

std::string excerpt_environment(const Strings& entries) {
  Fields fields;
  for (const std::string& entry : entries) {
    const auto [name, value] = cut(entry, '=');
    if (is_recorded_variable(upper(name))) fields.set(std::string(name), value);
    if (is_private_variable(name) && !value.empty()) fields.set(std::string(name), "set");
  }
  return fields.encode();
}

std::string excerpt_settings(std::string_view text) {
  Strings kept;
  for (const std::string& line : split(text, "\n")) {
    const std::string_view content = trim(without_bom(line));
    if (content.empty() || content.starts_with('#') || content.starts_with(';')) continue;
    const std::string excerpt = excerpt_setting(line);
    if (kept.empty() || kept.back() != excerpt) kept.push_back(excerpt);
  }
  return join(kept, "\n");
}

std::optional<std::string> excerpt_topology(std::string_view xml) {
  if (!contains(xml, "<system")) return std::nullopt;
  Fields placements;
  std::string cpu = "-1";
  Strings enclosing;
  while (contains(xml, "<")) {
    xml = cut(xml, '<').second;
    const auto end = xml.find(xml.starts_with("!--") ? "-->" : ">");
    if (end == xml.npos || enclosing.size() > limits::pci_depth) return std::nullopt;
    const std::string_view tag = xml.substr(0, end);
    xml.remove_prefix(end);
    const std::string_view name = tag.substr(0, tag.find_first_of(" \t\r\n"));
    if (name == "cpu") cpu = std::to_string(parse_integer(xml_attribute(tag, "numaid")).value_or(-1));
    if (name == "/pci" && !enclosing.empty()) enclosing.pop_back();
    if (name != "pci") continue;
    const std::string address = parse_pci_address(xml_attribute(tag, "busid")).value_or("?");
    placements.set(address, cpu + " " + join(enclosing, " "));
    if (!tag.ends_with('/')) enclosing.push_back(address);
  }
  return placements.encode();
}

}  // namespace gdr
