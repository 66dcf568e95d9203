// Holds the prediction to what the real NCCL decided. tests/gpu/nccl-decisions writes the table.
#include "checks/libraries/nccl/view.hpp"
#include "checks/libraries/setting_excerpts.hpp"
#include "healthy.hpp"

namespace gdr {
namespace {

// A row of the table, in which "-" stands for nothing.
struct NcclDecision {
  std::string version;
  std::string cpu;
  std::string combination;
  std::string network;
  Strings nics;
  std::string collectives;
  std::string send_receive;
  std::string error;
  std::string gid;

  std::string uses_gdr() const {
    if (error != "-") return "no";
    return collectives == send_receive ? collectives : "partly";
  }
};

std::vector<NcclDecision> nccl_decisions() {
  Strings lines = split(read_test_file(GDR_TESTS_DIR "/libraries/nccl-decisions.tsv"), "\n");
  lines.erase(lines.begin());
  return collect(lines, [](const std::string& line) {
    const Strings cells = split(line, "\t");
    return NcclDecision{cells.at(0), cells.at(1), cells.at(2), cells.at(3), split(cells.at(4), " +"),
                        cells.at(5), cells.at(6), cells.at(7), cells.at(8)};
  });
}

// The node that a combination names: "MACHINE GPUn WORD... [FILE:'TEXT']".
class NcclScene {
 public:
  explicit NcclScene(const NcclDecision& decision) : decision_(decision) {
    const auto [before_text, text] = cut(decision.combination, '\'');
    const Strings parts = words(before_text);
    layout_ = parts.at(0);
    gpu_ = parts.at(1).substr(3);
    for (const std::string& word : std::span(parts).subspan(2)) {
      if (word.ends_with(".conf:")) {
        conf_path_ = "/etc/" + word.substr(0, word.size() - 1);
        conf_ = replace_all(replace_all(std::string(cut(text, '\'').first), "\\n", "\n"), "\\r", "\r");
      } else if (upper(word).starts_with("NCCL_")) {
        environment_.push_back(word);
      } else if (word.starts_with("ports.")) {
        dead_ports_.emplace_back(cut(cut(word, '.').second, '=').first);
      } else if (!word.ends_with(".xml")) {
        layout_ += "+" + word;
      }
    }
  }

  Report report() const {
    const Recording& recording = recording_of(layout_);
    Node node = read_node(live_node, [&](Kind kind, const std::string& key) { return answer(recording, kind, key); });
    node.platform.intel = decision_.cpu == "Intel";
    Trials trials = read_trials(recording);
    const auto [version, cuda] = cut(decision_.version, '+');
    trials.libraries.answers[{"nccl-version", ""}] = version;
    if (!cuda.empty()) trials.libraries.answers[{"nccl-cuda", ""}] = cuda;
    // The proof chose its pairs while every port was up.
    for (auto& [pci, gpu] : trials.gpus) gpu.default_nics.reset();
    return diagnose(node, trials, {.gpus = {gpu_}});
  }

 private:
  static const Recording& recording_of(const std::string& layout) {
    static std::map<std::string, Recording> loaded;
    const std::string path = say("{}/libraries/layouts/{}.json", GDR_TESTS_DIR, layout);
    if (!loaded.contains(layout)) loaded[layout] = load_capture(read_test_file(path)).recording;
    return loaded.at(layout);
  }

  bool is_of_dead_port(const std::string& path) const {
    const auto names_it = [&](const std::string& nic) { return nic == "all" || contains(path, "/" + nic + "/"); };
    return contains(path, "/ports/") && std::ranges::any_of(dead_ports_, names_it);
  }

  Answer answer(const Recording& recording, Kind kind, const std::string& key) const {
    if (kind == Kind::process && key == "environment") return excerpt_environment(environment_);
    if (kind == Kind::settings) return key == conf_path_ ? Answer(excerpt_settings(conf_)) : Gap::absent;
    if (kind == Kind::file && key.ends_with("/state") && is_of_dead_port(key)) return std::string("1: DOWN");
    const Answer recorded = recording.ask(kind, key);
    const bool is_named_by_job = kind == Kind::topology_file || kind == Kind::library;
    return is_named_by_job && !recorded.known() ? Gap::absent : recorded;
  }

  const NcclDecision& decision_;
  std::string layout_;
  std::string gpu_;
  Strings environment_;
  Strings dead_ports_;
  std::string conf_path_;
  std::string conf_;
};

// The phrases of which the reason must have one, given what NCCL was seen to do.
Strings reasons_that_fit(const NcclDecision& decision) {
  if (contains(decision.error, "state RESET")) return {"names no partition"};
  if (contains(decision.error, "Call to ibv_")) return {"takes GID index"};
  if (decision.network != "IB") return {"NCCL_NET=", "NCCL_IB_DISABLE=", "NCCL_IB_HCA=", "port-down"};
  if (decision.uses_gdr() == "yes") return {"by dma-buf", "by peer memory"};
  if (decision.uses_gdr() == "partly") return {"turns it off for sending"};
  return {"too far",  "NCCL_NET_GDR_LEVEL=", "NCCL_IB_HCA=",          "NCCL_DMABUF_ENABLE=",
          "no route", "no dma-buf",          "not detect peer memory"};
}

// Here NCCL weighs a near NIC against a far one that it rates as faster, in a search that the prediction does not copy.
bool is_left_open(const NcclDecision& decision) {
  return is_one_of(decision.combination,
                   {"asus-esc8000a GPU0 NCCL_NET_GDR_LEVEL=PHB", "asus-esc8000a GPU3 NCCL_NET_GDR_LEVEL=PHB",
                    "asus-onboard-nic GPU0 NCCL_NET_GDR_LEVEL=PHB", "azure-ndv5 GPU0 NCCL_NET_GDR_LEVEL=PHB",
                    "xe9680-h100 GPU0 ports.mlx5_0=down", "xe9680-h100 GPU0 NCCL_IB_HCA=mlx5_1",
                    "xe9680-h100 GPU0 NCCL_IB_HCA=^mlx5_0"});
}

}  // namespace

TEST_CASE("the prediction is what the real NCCL did") {
  const std::vector<NcclDecision> decisions = nccl_decisions();
  REQUIRE(decisions.size() >= 165);
  for (const NcclDecision& decision : decisions) {
    const Report report = NcclScene(decision).report();
    const Consumer& predicted = report.facts->consumer("nccl");
    CAPTURE(decision.version, decision.combination, decision.nics, predicted.reason, predicted.nics);
    CHECK(decision.error != "no result");
    CHECK(name_of(predicted.uses_gdr) == (is_left_open(decision) ? "unknown" : decision.uses_gdr()));
    if (is_left_open(decision)) continue;
    const auto fits = [&](const std::string& phrase) { return contains(predicted.reason, phrase); };
    CHECK(std::ranges::any_of(reasons_that_fit(decision), fits));

    // It adds farther NICs to the predicted ones only where that costs it no GDR. The old one adds slower ones too.
    const auto was_predicted = [&](const std::string& nic) { return has(predicted.nics, nic); };
    const bool stays_near = decision.uses_gdr() == "yes" && !contains(decision.combination, "LEVEL=SYS") &&
                            !decision.version.starts_with("2.14");
    if (stays_near) CHECK(std::ranges::all_of(decision.nics, was_predicted));
    if (decision.network == "IB" && !predicted.nics.empty()) CHECK(std::ranges::any_of(decision.nics, was_predicted));
    if (decision.network != "IB") CHECK(predicted.nics.empty());

    const Nic& nic = report.facts->node.nics.at(0);
    const NcclSettings settings(report.facts->node, predicted.version);
    if (decision.gid != "-")
      CHECK(std::to_string(nccl_port_choice(settings, nic, nic.ports.at(0)).gid_index) == decision.gid);
  }
}

}  // namespace gdr
