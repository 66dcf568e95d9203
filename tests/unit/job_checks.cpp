#include "four_rails.hpp"

namespace gdr {

TEST_CASE_METHOD(Healthy, "NCCL's levels") {
  const std::map<std::string, std::string> answers{{"LOC", "ready +env-disables-gdr"},
                                                   {"0", "ready +env-disables-gdr"},
                                                   {"NVL", "ready +env-disables-gdr"},
                                                   {"PIX", "ready"},
                                                   {"1", "ready"},
                                                   {"9", "ready"},
                                                   {"NODE", "ready +env-value-ignored"},
                                                   {"sys", "ready +env-value-ignored"},
                                                   {"\"LOC\"", "ready +env-value-ignored"}};
  for (const auto& [level, expected] : answers) {
    set("NCCL_NET_GDR_LEVEL", level);
    CAPTURE(level);
    CHECK(answer() == expected);
  }
}

TEST_CASE_METHOD(Healthy, "NCCL_IB_HCA") {
  const std::map<std::string, bool> admits{{"mlx5", true},      {"=mlx5", false},   {"=mlx5_0:1", true},
                                           {"mlx5_0:2", false}, {"^mlx5_0", false}, {"^=mlx5,mlx4", true},
                                           {"", true}};
  for (const auto& [list, admitted] : admits) {
    set("NCCL_IB_HCA", list);
    CAPTURE(list);
    CHECK((report().facts->consumer("nccl").uses_gdr == UsesGdr::yes) == admitted);
  }
}

TEST_CASE_METHOD(Healthy, "NCCL reads a word as 0") {
  set("NCCL_IB_DISABLE", "true");
  CHECK(answer() == "ready +env-value-ignored");
  CHECK(report().facts->consumer("nccl").uses_gdr == UsesGdr::yes);
}

TEST_CASE_METHOD(Healthy, "the environment wins over nccl.conf") {
  node.settings.files["/etc/nccl.conf"] = Strings{"NCCL_IB_DISABLE=1"};
  CHECK(finding(Code::env_disables_gdr).scope == Scope::node);
  set("NCCL_IB_DISABLE", "0");
  CHECK(answer() == "ready");
}

TEST_CASE_METHOD(Healthy, "lines of nccl.conf that NCCL passes over") {
  for (const char* line :
       {"export NCCL_IB_DISABLE=1", "NCCL_IB_DISABLE = 1", "nccl_ib_disable=1", "\xEF\xBB\xBFNCCL_IB_DISABLE=1"}) {
    node.settings.files["/etc/nccl.conf"] = Strings{line};
    CHECK(answer() == "ready +env-value-ignored");
  }
}

TEST_CASE_METHOD(Healthy, "NCCL drops a carriage return only from 2.30 on") {
  node.settings.files["/etc/nccl.conf"] = Strings{"NCCL_NET_GDR_LEVEL=LOC\r"};
  CHECK(contains(finding(Code::env_value_ignored).message, "CRLF"));
  trials.libraries.answers[{"nccl-version", ""}] = "2.30.3";
  CHECK(answer() == "ready +env-disables-gdr");
}

TEST_CASE_METHOD(Healthy, "GDR for receives alone is partly, which a requirement does not accept") {
  set("NCCL_NET_GDR_READ", "0");
  CHECK(report().facts->consumer("nccl").uses_gdr == UsesGdr::partly);
  policy.required = {"nccl"};
  CHECK(answer() == "not-ready env-disables-gdr");
}

TEST_CASE_METHOD(Healthy, "one library's requirement leaves another's warning alone") {
  set("NCCL_NET", "Socket");
  set("UCX_IB_GPU_DIRECT_RDMA", "n");
  policy.required = {"ucx"};
  CHECK(report().root_cause()->check == "jobs.ucx");
}

TEST_CASE_METHOD(Healthy, "a requirement that no finding explains has its own code") {
  set("NVSHMEM_IB_ENABLE_IBGDA", "0");
  policy.required = {"ibgda"};
  CHECK(answer() == "not-ready job-without-gdr");
}

TEST_CASE_METHOD(Healthy, "NCCL needs memory from cuMemCreate on the route that it picks") {
  const auto nccl = [&] { return report().facts->consumer("nccl").uses_gdr; };
  const Attempt refused{.outcome = Outcome::fails, .result = {"ibv_reg_mr", EFAULT, "", Domain::system}};
  policy.required = {"nccl"};
  pair_trial().vmm[Route::peermem] = refused;
  CHECK(answer() == "ready +vmm-registration-failed");
  pair_trial().vmm[Route::dmabuf] = refused;
  CHECK(nccl() == UsesGdr::no);
  CHECK(answer() == "not-ready vmm-registration-failed");

  SECTION("unless it is told to do without") { set("NCCL_CUMEM_ENABLE", "0"); }
  SECTION("unless it is older than 2.19") { trials.libraries.answers[{"nccl-version", ""}] = "2.18.5"; }
  SECTION("unless CUDA is older than 12") { gpu_trial().cuda.version = 11080; }
  CHECK(nccl() == UsesGdr::yes);
}

TEST_CASE_METHOD(Healthy, "NCCL is unknown where memory from cuMemCreate was not seen to move") {
  pair_trial().vmm = {};
  SECTION("the allocation failed") { gpu_trial().vmm_allocation = CallResult{"cuMemCreate", 1, "", Domain::cuda}; }
  SECTION("it hung") { trials.interruptions.push_back({.gpu = gpu().pci, .call = "cuMemCreate"}); }
  CHECK(report().facts->consumer("nccl").uses_gdr == UsesGdr::unknown);
}

TEST_CASE_METHOD(Healthy, "ignored wrong bytes are not outweighed by right ones") {
  pair_trial().vmm[Route::dmabuf] = {.outcome = Outcome::fails, .registered = true, .wrong_bytes = 1};
  policy.ignored = {Code::data_corrupt};
  CHECK(answer() == "unknown data-corrupt");
  CHECK(report().facts->consumer("nccl").uses_gdr == UsesGdr::no);
}

TEST_CASE_METHOD(Healthy, "an old NCCL excuses a broken dma-buf only where the site names it") {
  refuse(Route::dmabuf, EIO);
  node.libraries["libnccl.so.2"] = std::string("/opt/nccl/libnccl.so.2.12.12");
  trials.libraries.answers[{"nccl-version", ""}] = "2.12.12";
  CHECK(answer() == "not-ready registration-failed");
  policy.library_files["nccl"] = "/opt/nccl/libnccl.so.2";
  CHECK(answer() == "ready +registration-failed");
}

TEST_CASE_METHOD(Healthy, "on EFA only the plugin's own variable excuses a broken dma-buf") {
  nic().family = NicFamily::efa;
  refuse(Route::dmabuf, EIO);
  node.libraries["libnccl.so.2"] = Gap::absent;
  set("FI_HMEM_CUDA_USE_DMABUF", "0");
  CHECK(report().verdict == Verdict::not_ready);
  CHECK(report().facts->consumer("nccl").uses_gdr == UsesGdr::no);
  for (const char* value : {"1", "2", "TRUE"}) {
    set("OFI_NCCL_DISABLE_DMABUF", value);
    CHECK(answer() == "ready +registration-failed");
  }
}

TEST_CASE_METHOD(Healthy, "a required UCX that crashed when it was loaded is unknown") {
  node.libraries["libucp.so.0"] = std::string("/usr/lib64/libucp.so.0");
  trials.interruptions.push_back(
      {.reason = Interruption::Reason::crash, .call = "dlopen /usr/lib64/libucp.so.0", .decides_verdict = false});
  CHECK(answer() == "ready");
  policy.required = {"ucx"};
  CHECK(answer() == "unknown probe-crashed");
}

TEST_CASE_METHOD(Healthy, "UCX_TLS") {
  const std::map<std::string, bool> allows{{"all", true},          {"rc,cuda", true},   {"dc_x,cuda_copy,sm", true},
                                           {"rc,sm", false},       {"tcp,cuda", false}, {"^ib", false},
                                           {"^ud,gdr_copy", true}, {"^cuda", false}};
  for (const auto& [list, allowed] : allows) {
    set("UCX_TLS", list);
    CAPTURE(list);
    CHECK((report().facts->consumer("ucx").uses_gdr == UsesGdr::yes) == allowed);
  }
}

TEST_CASE_METHOD(Healthy, "a bare NIC name is judged by UCX's version, and is unknown without it") {
  node.libraries["libucp.so.0"] = std::string("/usr/lib64/libucp.so.0.0.0");
  set("UCX_NET_DEVICES", "mlx5_0");
  const std::map<std::string, UsesGdr> answers{
      {"1.18.1", UsesGdr::no}, {"1.22.0", UsesGdr::yes}, {"", UsesGdr::unknown}};
  for (const auto& [version, expected] : answers) {
    trials.libraries.answers[{"ucx-version", ""}] = version;
    CHECK(report().facts->consumer("ucx").uses_gdr == expected);
  }
}

TEST_CASE_METHOD(Healthy, "a UCX under its own prefix does not read the node's ucx.conf") {
  node.settings.files["/etc/ucx/ucx.conf"] = Strings{"UCX_TLS=tcp"};
  node.libraries["libucp.so.0"] = std::string("/usr/lib64/libucp.so.0.0.0");
  CHECK(answer() == "ready +env-disables-gdr");
  node.libraries["libucp.so.0"] = std::string("/opt/ucx/lib/libucp.so.0.0.0");
  CHECK(answer() == "ready");
}

TEST_CASE_METHOD(Healthy, "a section of ucx.conf for another CPU does not count") {
  node.settings.files["/etc/ucx/ucx.conf"] = Strings{"[section]", "CPU vendor=Fujitsu ARM", "UCX_TLS=tcp"};
  CHECK(answer() == "ready");
  node.settings.files["/etc/ucx/ucx.conf"] =
      Strings{"[section]", "CPU vendor=Fujitsu ARM", "UCX_TLS=tcp", "[section]", "UCX_NET_DEVICES=eth0"};
  CHECK(answer() == "ready +env-disables-gdr");
}

TEST_CASE_METHOD(FourRails, "a required NCCL adds nothing to the finding of a lost rail") {
  policy.required = {"nccl"};
  SECTION("a dead rail") {
    take_down("mlx5_2");
    CHECK(answer() == "not-ready port-down");
  }
  SECTION("a missing rail") {
    unplug("mlx5_2");
    CHECK(answer() == "not-ready device-count-low");
  }
  SECTION("a dead rail, where NCCL_IB_HCA names only the others") {
    take_down("mlx5_2");
    set("NCCL_IB_HCA", "^mlx5_2");
    CHECK(answer() == "not-ready port-down");
  }
  CHECK(report().facts->consumer("nccl").uses_gdr == UsesGdr::partly);
}

TEST_CASE("a capture with the earlier key for NCCL's version still gives that version") {
  const Report report = diagnose(kept_recording("ready/real-h100-staged-nic-nccl.json"), {});
  CHECK(report.facts->consumer("nccl").version == "2.28.9");
}

TEST_CASE("the manual has every row of each library's table of versions") {
  const std::string manual = read_test_file(GDR_TESTS_DIR "/../docs/libraries.md");
  for (const Library* library : libraries()) {
    for (const Change& change : library->changes) {
      const std::string row = say("| {} | {} |", change.since, change.what);
      CAPTURE(row);
      CHECK(contains(manual, row));
    }
    for (const Defect& defect : library->defects) {
      CHECK(contains(manual, say("| {} | {} |", defect.since, defect.mended_in)));
      CHECK(contains(manual, defect.source));
    }
  }
}

}  // namespace gdr
