#pragma once

#include <memory>

#include "sources/files/shown.hpp"

// The parsers of what stock commands print. Each knows its lines by their content.
namespace gdr::files {

// How much of a command's output a text holds, as far as a prompt or a heading tells.
enum class Extent { unknown, whole, part };

// Reads one run of one command.
class OutputParser {
 public:
  explicit OutputParser(Shown& shown) : shown_(shown) {}
  OutputParser(const OutputParser&) = delete;
  OutputParser& operator=(const OutputParser&) = delete;
  virtual ~OutputParser() = default;

  // Returns whether the line was of use. The first is one that `opens` the output.
  virtual bool take(const Line& line) = 0;
  virtual void finish(Extent /*extent*/) {}

 protected:
  Shown& shown() const { return shown_; }

 private:
  Shown& shown_;
};

struct OutputKind {
  bool (*opens)(std::string_view text);
  std::unique_ptr<OutputParser> (*start)(Shown& shown);
};

template <class Parser>
constexpr OutputKind output_kind() {
  return {Parser::opens, [](Shown& shown) -> std::unique_ptr<OutputParser> { return std::make_unique<Parser>(shown); }};
}

extern const OutputKind lspci_listing;
extern const OutputKind lspci_tree;
extern const OutputKind rdma_devices;  // ibstat and ibv_devinfo
extern const OutputKind module_list;   // lsmod and /proc/modules
extern const OutputKind gpu_matrix;    // nvidia-smi topo -m
extern const OutputKind kernel_messages;
extern const OutputKind firmware_tables;  // dmidecode

// Takes a line that stands by itself: the driver's version, uname, or the sysfs path of an RDMA device.
bool take_lone_line(Shown& shown, const Line& line);
// Whether the checks read this file of a node, and so a copy of it is of use.
bool is_wanted_copy(std::string_view path);
void take_copy(Shown& shown, const std::string& path, const Stated& text, const Line& first_line);

// What follows the first `label` in the text, up to one of the `ends`; empty without the label.
std::string_view value_after(std::string_view text, std::string_view label, std::string_view ends = ", \t");
bool consists_of(std::string_view text, std::string_view characters);
constexpr std::string_view digits = "0123456789";
constexpr std::string_view hex_digits = "0123456789abcdefABCDEF";
// Of a module or an RDMA device. It may become a part of a path or of a command.
bool is_plain_name(std::string_view text);

// What lspci's listing and its tree have in common.

// Takes a function's name and ids as lspci words them, with or without -n and -nn:
// "NVIDIA Corporation GH100 [H100 SXM5 80GB] [10de:2330] (rev a1)".
void take_description(Shown& shown, const std::string& address, std::string_view text, const Line& line);
// The ids in such a text, as "vvvv:dddd"; or empty.
std::string_view ids_in(std::string_view text);
// Takes "3D controller", "3D controller [0302]" or "0302".
void take_class(Shown& shown, const std::string& address, std::string_view text, const Line& line);

// The vendor that such a name starts with, or 0 for one that plays no part in a verdict.
int vendor_named(std::string_view name);

// Notes that a listing with these addresses is the whole bus, if it is.
void weigh_listing(Shown& shown, const std::set<std::string>& addresses, bool known_to_be_whole, const Stated& start);

}  // namespace gdr::files
