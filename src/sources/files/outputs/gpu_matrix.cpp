// nvidia-smi topo -m. Old versions name the NICs in the heading, and later ones in a legend.
#include "base/algorithms.hpp"
#include "checks/path/pci.hpp"
#include "sources/files/outputs/output.hpp"

namespace gdr::files {
namespace {

bool is_numbered(std::string_view word, std::string_view stem) {
  return word.starts_with(stem) && consists_of(word.substr(stem.size()), digits);
}

// A paste may keep the rest of the codes that underline the heading.
Strings heading_words(std::string_view text) {
  return words(replace_all(replace_all(std::string(text), "[4m", ""), "[0m", ""));
}

class MatrixParser final : public OutputParser {
 public:
  using OutputParser::OutputParser;

  static bool opens(std::string_view text) {
    if (!contains(text.substr(0, 8), "GPU0")) return false;
    const Strings columns = heading_words(text);
    return columns.size() > 1 && columns[0] == "GPU0" && columns[1] != "X" &&
           (has(columns, "Affinity") || is_numbered(columns[1], "GPU") || is_numbered(columns[1], "NIC"));
  }

  bool take(const Line& line) override {
    if (columns_.empty()) {
      take_heading(line);
      return true;
    }
    const Strings cells = words(line.text);
    if (cells.size() == 2 && cells[0].ends_with(':') && is_plain_name(cells[1])) {
      const std::string column(cut(cells[0], ':').first);
      if (has(columns_, column)) legend_[column] = cells[1];
      return has(columns_, column);
    }
    if (cells.size() <= columns_.size() || !has(columns_, cells[0]) || !has(cells, "X")) return false;
    if (is_numbered(cells[0], "GPU")) rows_[cells[0]] = {line.text, line};
    return true;
  }

  void finish(Extent /*extent*/) override {
    ShownMatrix matrix;
    for (const std::string& column : columns_) {
      Strings& devices = is_numbered(column, "GPU") ? matrix.gpus : matrix.nics;
      add_once(devices, name_of_column(column));
    }
    if (rows_.size() != matrix.gpus.size()) {
      shown().note(start_.place + ": this matrix lacks rows, or its lines were wrapped, so it was left out.");
      return;
    }
    for (const auto& [gpu, row] : rows_) {
      matrix.places[gpu] = row.place;
      const Strings cells = words(row.value);
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        // Before driver 390, SYS was SOC.
        const std::string cell = cells[i + 1] == "SOC" ? "SYS" : cells[i + 1];
        if (!is_numbered(columns_[i], "GPU") && from_name<Distance>(cell))
          matrix.distances[gpu][name_of_column(columns_[i])] = cell;
      }
    }
    keep(std::move(matrix));
  }

 private:
  void take_heading(const Line& line) {
    start_ = {"", line};
    for (const std::string& word : heading_words(line.text)) {
      if (word == "CPU" || !is_plain_name(word)) break;
      if (columns_.size() >= 4 * limits::ticket_gpus) refuse_entries(line);
      columns_.push_back(word);
    }
  }

  std::string name_of_column(const std::string& column) const {
    return legend_.contains(column) && is_numbered(column, "NIC") ? legend_.at(column) : column;
  }

  void keep(ShownMatrix matrix) {
    ShownMatrix& known = shown().matrix;
    start_.value = say("{} x {}", matrix.gpus.size(), matrix.nics.size());
    matrix.start = start_;
    const bool differs = known.gpus != matrix.gpus || known.distances != matrix.distances;
    if (known.start && known.start.origin != start_.origin && differs)
      shown().contradiction(known.start, start_, "the matrix of GPUs and NICs");
    known = std::move(matrix);
  }

  Stated start_;
  Strings columns_;
  std::map<std::string, Stated> rows_;  // by GPU
  std::map<std::string, std::string> legend_;
};

}  // namespace

constexpr OutputKind gpu_matrix = output_kind<MatrixParser>();

}  // namespace gdr::files
