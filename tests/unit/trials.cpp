#include "base/fields.hpp"
#include "base/sizes.hpp"
#include "healthy.hpp"
#include "sources/capture/capture.hpp"

namespace gdr {

TEST_CASE("trial keys: each is spelled as captures have it") {
  const std::vector<std::pair<TrialKey, std::string>> keys{
      {{.step = Step::verbs_listing}, "verbs"},
      {{.step = Step::mig_parent, .name = "MIG-1"}, "mig MIG-1"},
      {{.step = Step::failed_call, .name = "cuInit 3"}, "failed cuInit 3"},
      {{.step = Step::vmm_allocation, .gpu = "0000:18:00.0"}, "gpu 0000:18:00.0 vmm"},
      {{.step = Step::vmm_export, .gpu = "0000:18:00.0"}, "gpu 0000:18:00.0 vmm-export"},
      {{.step = Step::host, .nic = "mlx5_0"}, "pair - mlx5_0 host"},
      {{.step = Step::route, .gpu = "g", .nic = "{gpu}", .route = Route::peermem}, "pair g {gpu} peermem"},
      {{.step = Step::vmm_route, .gpu = "g", .nic = "n", .route = Route::data_direct}, "pair g n vmm-data-direct"},
  };
  for (const auto& [key, text] : keys) {
    CHECK(key.text() == text);
    CHECK(TrialKey::parse(text) == key);
  }
}

TEST_CASE("trial keys: every step can be read back") {
  for (int number = 0; number <= static_cast<int>(Step::bandwidth); ++number) {
    const TrialKey key{.step = static_cast<Step>(number), .gpu = "g", .nic = "n", .name = "x"};
    CHECK(TrialKey::parse(key.text())->step == key.step);
  }
}

TEST_CASE("trial keys: those of a later release are passed over") {
  for (const char* text : {"", "gpu", "gpu g", "gpu g state more", "pair g n warp", "pair g n vmm-", "verbs 2"}) {
    CHECK(!TrialKey::parse(text));
  }
}

TEST_CASE("a result carries its domain, and the migration gives one to those of the first release") {
  const CallResult efa{.call = "efadv_query_device", .code = 95, .domain = Domain::system};
  CHECK(decode<CallResult>(encode(efa)).text() == "errno 95 (EOPNOTSUPP)");
  const auto migrated = [](const char* record) {
    Recording recording;
    recording.answers[{Kind::trial, "gpu g vmm"}] = std::string(record);
    migrate(recording);
    return *read_trials(recording).gpu("g").vmm_allocation;
  };
  CHECK(migrated("call=ibv_reg_mr\ncode=14\n").is_errno());
  CHECK(migrated("call=cuMemAlloc\ncode=2\n").text() == "error 2");
  CHECK(migrated("call=cuInit\ncode=805\n").is_mps_error());
  CHECK(!migrated("call=ibv_reg_mr\ncode=214\n").is_fatal_gpu_error());
}

TEST_CASE("a GID table that an earlier release read only up to a gap counts as read") {
  Recording recording;
  Strings indices;
  for (int index = 0; index < 255; ++index) indices.push_back(std::to_string(index));
  recording.answers[{Kind::list, "/port/gids"}] = join(indices, "\n");
  recording.answers[{Kind::file, "/port/gids/0"}] = std::string("fe80:0000:0000:0000:0200:00ff:fe00:0001\n");
  migrate(recording);
  CHECK(split(*recording.ask(Kind::list, "/port/gids"), "\n").size() == 255);
  // The second is how a redacted capture has it.
  const std::string unused = GENERATE("0000:0000:0000:0000:0000:0000:0000:0000\n", "::");
  for (int index = 1; index <= 8; ++index) recording.answers[{Kind::file, say("/port/gids/{}", index)}] = unused;
  migrate(recording);
  CHECK(split(*recording.ask(Kind::list, "/port/gids"), "\n").size() == 9);
}

TEST_CASE("captures of the first release show a fatal error, and a failed fork, for what they are") {
  Recording recording;
  recording.answers[{Kind::trial, "gpu g vmm"}] = std::string("call=cuMemCreate\ncode=214\n");
  recording.answers[{Kind::trial, "interruption 0001"}] = std::string("call=fork\nessential=0\nreason=crash\n");
  migrate(recording);
  const Trials trials = read_trials(recording);
  CHECK(trials.gpu("g").fatal_error->call == "cuMemCreate");
  CHECK(trials.interruptions.at(0).reason == Interruption::Reason::own_failure);
  CHECK(!trials.interruptions.at(0).decides_verdict);
}

TEST_CASE_METHOD(Healthy, "a GPU is busy by its processes, or by its used memory unless it is coherent") {
  CHECK(!is_busy(node, gpu(), {}));
  CHECK(!is_busy(node, gpu(), {.processes = 0, .memory_used = 528 * MiB}));
  CHECK(is_busy(node, gpu(), {.processes = 1, .memory_used = 0}));
  CHECK(is_busy(node, gpu(), {.processes = 0, .memory_used = 1551 * MiB}));
  node.platform.grace = true;
  gpu().name = "NVIDIA GH200 480GB";
  CHECK(!is_busy(node, gpu(), {.processes = 0, .memory_used = 1551 * MiB}));
}

TEST_CASE_METHOD(Healthy, "our own failure is not reported as a driver's crash") {
  trials.interruptions = {{.reason = Interruption::Reason::own_failure, .call = "fork", .detail = "errno 11 (EAGAIN)"}};
  CHECK(answer() == "unknown not-observed");
  CHECK(contains(finding(Code::not_observed).message, "gdr-doctor itself"));
  CHECK(contains(fix(Code::not_observed), "ulimit"));
}

}  // namespace gdr
