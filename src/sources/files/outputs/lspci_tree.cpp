// lspci -t, with or without -v and -nn. Old bug reports show the bridges in no other way.
#include "checks/path/pci.hpp"
#include "sources/files/outputs/output.hpp"

namespace gdr::files {
namespace {

class TreeParser final : public OutputParser {
 public:
  using OutputParser::OutputParser;

  static bool opens(std::string_view text) {
    return starts_in_shape(text, "-[xxxx:xx]-") || starts_in_shape(text, "-+-[xxxx:xx]-");
  }

  // " |           +-01.1-[41]--+-00.0  NVIDIA Corporation AD102GL"
  bool take(const Line& line) override {
    const bool is_branch = line.text.find_first_of("|+\\") == 0;
    if (!is_branch && !opens(line.text)) return false;
    fill(start_, {"", line});
    is_closed_ = line.text.starts_with('\\') || (is_closed_ && !line.text.starts_with('|'));
    shows_nvidia_ = shows_nvidia_ || contains(line.text, "NVIDIA");
    std::string address;  // of the function that the line named last
    for (std::size_t at = line.raw.find_first_not_of(" \t|+\\-"); at < line.raw.size();) {
      const std::string_view rest = line.raw.substr(at);
      if (rest.starts_with('[')) {
        const std::string_view buses = cut(rest.substr(1), ']').first;
        take_buses(address, buses, at, line);
        at += buses.size() + 2;
      } else if (starts_in_shape(rest, "xx.x")) {
        address = take_function(rest.substr(0, 4), at, line);
        at += 4;
      } else if (rest.starts_with(' ') && !address.empty()) {
        take_description(shown(), address, trim(rest), line);
        break;
      } else {
        ++at;
      }
    }
    return true;
  }

  // A tree has no classes, so only NVIDIA's GPUs are known in it. Without one it cannot show that there is no GPU.
  void finish(Extent extent) override {
    const bool is_whole = extent == Extent::whole || (extent == Extent::unknown && is_closed_);
    if (is_whole && shows_nvidia_ && !addresses_.empty()) weigh_listing(shown(), addresses_, true, start_);
  }

 private:
  // The functions that are drawn to the right of its column are on this bus.
  struct Bus {
    std::size_t column = 0;
    std::string name;  // "0000:41"
    bool is_root = false;
  };

  void leave_buses_from(std::size_t column) {
    while (!buses_.empty() && buses_.back().column >= column) buses_.pop_back();
  }

  std::string take_function(std::string_view slot, std::size_t column, const Line& line) {
    leave_buses_from(column);
    const auto address = buses_.empty() ? std::nullopt : parse_pci_address(say("{}:{}", buses_.back().name, slot));
    if (!address) return "";
    ShownFunction& function = entry_in(shown().functions, *address, line);
    fill(function.listed, {*address, line});
    if (buses_.back().is_root) fill(function.on_root_bus, {"", line});
    addresses_.insert(*address);
    return *address;
  }

  // "0000:40" is a bus by itself; "41" and "41-44" are those behind a bridge.
  void take_buses(const std::string& bridge, std::string_view text, std::size_t column, const Line& line) {
    leave_buses_from(column);
    if (buses_.size() > limits::pci_depth) return;
    if (contains(text, ":")) {
      buses_.push_back({.column = column, .name = std::string(text.substr(0, 16)), .is_root = buses_.empty()});
      return;
    }
    const auto [first, last] = cut(text, '-');
    if (bridge.empty() || first.size() != 2 || last.size() > 2) return;
    fill(shown().functions.at(bridge).buses, {lower(say("{}-{}", first, last.empty() ? first : last)), line});
    buses_.push_back({.column = column, .name = say("{}:{}", cut(bridge, ':').first, first)});
  }

  Stated start_;
  bool is_closed_ = false;  // its last branch has come
  bool shows_nvidia_ = false;
  std::vector<Bus> buses_;
  std::set<std::string> addresses_;
};

}  // namespace

constexpr OutputKind lspci_tree = output_kind<TreeParser>();

}  // namespace gdr::files
