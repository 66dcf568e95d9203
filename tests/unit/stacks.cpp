// Mooncake, UCX's build and run, NVSHMEM's choice of NICs, and NCCL's network.
#include "commands/explain/explain.hpp"
#include "four_rails.hpp"

namespace gdr {
namespace {

struct Stacks : Healthy {
  Consumer library(std::string_view name) const { return report().facts->consumer(name); }
  std::string use(std::string_view name) const { return std::string(name_of(library(name).uses_gdr)); }

  void install_mooncake(const std::string& name_and_version) {
    node.libraries["mooncake_transfer_engine*.dist-info"] =
        say("/p/mooncake_transfer_engine{}.dist-info", name_and_version);
  }
  void install_ucx(const Strings& modules) {
    node.libraries["libucp.so.0"] = std::string("/p/nixl.libs/libucp-1a2b.so.0.0.0");
    for (const std::string module : {"", "cuda", "ib"}) {
      const bool exists = module.empty() ? !modules.empty() : has(modules, module);
      node.libraries[say("/p/nixl.libs/ucx/libuct_{}*.so*", module)] =
          exists ? Answer(std::string("file")) : Gap::absent;
    }
  }
  void install_nvshmem(const std::string& version) {
    node.libraries["libnvshmem_host.so.3"] = "/usr/lib/libnvshmem_host.so." + version;
    node.driver.parameters = std::map<std::string, std::string>{{"RegistryDwords", "PeerMappingOverride=1;"}};
  }
  void unload_peer_memory() {
    node.modules["nvidia_peermem"].running = false;
    for (auto& [path, exists] : node.stack.peer_markers) exists = false;
    refuse(Route::peermem, EFAULT);
  }
  void rename_nic(const std::string& name) {
    be_passive();
    nic().name = name;
  }
  void run_ucx(const std::string& attempt, const std::string& log) {
    policy.proved = {"ucx"};
    install_ucx({"cuda", "ib"});
    trials.libraries.answers[{"ucx-attempt", gpu().pci}] = attempt;
    trials.libraries.answers[{"ucx-log", gpu().pci}] = log;
  }
};

Explanation explained_log(std::string_view log) {
  LogScanner scanner;
  scanner.feed(log);
  return scanner.finish();
}

}  // namespace

TEST_CASE_METHOD(Stacks, "Mooncake raises no alarm where nothing shows that it is used") {
  unload_peer_memory();
  CHECK(use("mooncake") == "no");
  CHECK(answer() == "ready");
  CHECK(!contains(report().summary, "Mooncake"));
  install_mooncake("-0.3.12");
  CHECK(contains(report().summary, "Mooncake will not use GDR"));
  CHECK(!contains(check("peermem.route").summary, "not needed"));
}

TEST_CASE_METHOD(Stacks, "a required Mooncake fails for the route that it lacks, and is offered the other") {
  unload_peer_memory();
  policy.required = {"mooncake"};
  CHECK(answer() == "not-ready peermem-not-loaded");
  CHECK(contains(join(finding(Code::peermem_not_loaded).fix.alternative, "\n"), "export WITH_NVIDIA_PEERMEM=0"));
  CHECK(parse_policy({{"require", "mooncake"}}).all_pairs);
}

TEST_CASE_METHOD(Stacks, "Mooncake's route follows its version and its variable") {
  unload_peer_memory();
  const std::vector<std::tuple<std::string, std::string, std::string>> rows{
      {"0.3.10", "0", "no"},      {"0.3.11", "", "yes"},    {"0.3.11", "ON", "no"},
      {"0.3.11.post1", "", "no"}, {"0.3.12", "off", "yes"}, {"0.3.12", "2", "yes"}};
  for (const auto& [version, value, expected] : rows) {
    install_mooncake("_cuda13-" + version);
    node.settings.environment.erase("WITH_NVIDIA_PEERMEM");
    if (!value.empty()) set("WITH_NVIDIA_PEERMEM", value);
    CAPTURE(version, value);
    CHECK(use("mooncake") == expected);
  }
}

TEST_CASE_METHOD(Stacks, "what turns Mooncake off") {
  install_mooncake("-0.3.12");
  REQUIRE(use("mooncake") == "yes");
  SECTION("any value of MC_FORCE_TCP") { set("MC_FORCE_TCP", "0"); }
  SECTION("a list without the NIC") { set("MC_TE_FILTERS", "mlx5"); }
  SECTION("NCCL's index of an empty address") { set("NCCL_IB_GID_INDEX", "7"); }
  SECTION("a wheel without CUDA") { install_mooncake("_non_cuda-0.3.12"); }
  CHECK(use("mooncake") == "no");
}

TEST_CASE_METHOD(Stacks, "UCX needs both of its modules, where any is seen") {
  const std::map<Strings, std::string> answers{{{"cuda", "ib"}, "yes"}, {{"ib"}, "no"}, {{"cuda"}, "no"}, {{}, "yes"}};
  for (const auto& [modules, expected] : answers) {
    install_ucx(modules);
    CAPTURE(modules);
    CHECK(use("ucx") == expected);
    CHECK(answer() == "ready");
  }
  install_ucx({"ib"});
  policy.required = {"ucx"};
  CHECK(answer() == "not-ready job-without-gdr");
  CHECK(contains(fix(Code::job_without_gdr), "--ucx-library"));
}

TEST_CASE_METHOD(Stacks, "a host's own UCX without CUDA stays out of the last line, unless it is asked about") {
  install_ucx({"ib"});
  CHECK(contains(report().summary, "UCX will not use GDR"));
  node.libraries["libucp.so.0"] = std::string("/usr/lib/libucp.so.0.0.0");
  node.libraries["/usr/lib/ucx/libuct_*.so*"] = std::string("file");
  node.libraries["/usr/lib/ucx/libuct_cuda*.so*"] = Gap::absent;
  CHECK(use("ucx") == "no");
  CHECK(report().summary == "ready: bytes compared on 1 GPU");
  policy.required = {"ucx"};
  CHECK(answer() == "not-ready job-without-gdr");
}

TEST_CASE("UCX's recorded runs give what it was seen to do") {
  const std::map<std::string, std::string> reasons{
      {"real-h100-tcp", "UCX chose TCP (software emulation on tcp/lo)"},
      {"real-h100-without-cuda", "UCX took GPU memory for host memory; UCX_MODULES=^cuda turns it off"},
      {"soft-roce", "UCX moved GPU memory with GDR (zero-copy on rc_verbs/mlx5_0:1)"}};
  for (const auto& [name, reason] : reasons) {
    const auto capture = load_capture(read_test_file(say("{}/libraries/ucx-runs/{}.json", GDR_TESTS_DIR, name)));
    CHECK(diagnose(capture.recording, {.proved = {"ucx"}}).facts->consumer("ucx").reason == reason);
  }
}

TEST_CASE_METHOD(Stacks, "a run of UCX that goes wrong") {
  const std::string zero_copy =
      "protocol=zero-copy\nlanes=50% on rc_mlx5/mlx5_0:1/path0 and 50% on rc_mlx5/mlx5_0:1/path1\n";
  policy.required = {"ucx"};
  SECTION("wrong bytes fail the node") {
    run_ucx("compared=1\nwrong-bytes=1\n", zero_copy);
    CHECK(answer() == "not-ready data-corrupt");
  }
  SECTION("a transfer that does not end is held against nothing") {
    run_ucx("has-context=1\n", zero_copy);
    CHECK(use("ucx") == "unknown");
    CHECK(library("ucx").runs.at(0).nic == "mlx5_0");
    CHECK(library("ucx").runs.at(0).network == "rc_mlx5");
  }
  SECTION("a copy names the variable to try") {
    run_ucx("compared=1\n", "protocol=software emulation\nlanes=rc_mlx5/mlx5_0:1\n");
    CHECK(answer() == "not-ready job-without-gdr");
    CHECK(contains(fix(Code::job_without_gdr), "UCX_IB_GPU_DIRECT_RDMA"));
  }
  SECTION("a version without tables is unknown") {
    run_ucx("compared=1\n", "");
    CHECK(use("ucx") == "unknown");
  }
}

TEST_CASE_METHOD(Stacks, "NVSHMEM takes a NIC by its name, according to its version") {
  rename_nic("ibp25s0");
  const std::vector<std::tuple<std::string, std::string, std::string>> rows{{"3.3.9", "ibp", "no"},
                                                                            {"3.4.5", "", "no"},
                                                                            {"3.4.5", "ibp", "yes"},
                                                                            {"3.5.19", "", "yes"},
                                                                            {"3.5.19", "^ibp", "no"}};
  for (const auto& [version, prefix, expected] : rows) {
    install_nvshmem(version);
    node.settings.environment.erase("NVSHMEM_HCA_PREFIX");
    if (!prefix.empty()) set("NVSHMEM_HCA_PREFIX", prefix);
    CAPTURE(version, prefix);
    CHECK(use("ibgda") == expected);
  }
}

TEST_CASE_METHOD(Stacks, "IBGDA's queues need a route of their own") {
  install_nvshmem("3.5.19");
  unload_peer_memory();
  CHECK(use("ibgda") == "unknown");
  SECTION("a later kernel") { node.platform.kernel = "6.8.0"; }
  SECTION("queues in host memory") { set("NVSHMEM_IBGDA_FORCE_NIC_BUF_MEMTYPE", "hostmem"); }
  CHECK(use("ibgda") == "yes");
}

TEST_CASE_METHOD(Stacks, "a known defect is reported only for its versions, where it can strike") {
  set("NVSHMEM_IB_ENABLE_IBGDA", "1");
  install_nvshmem("3.4.5");
  CHECK(answer() == "ready +library-defect");
  CHECK(contains(fix(Code::library_defect), "3.5.19"));
  SECTION("the version that fixes it") { install_nvshmem("3.5.19"); }
  SECTION("InfiniBand") { nic().ports.at(0) = {.state = std::string("ACTIVE"), .link_layer = "InfiniBand"}; }
  CHECK(answer() == "ready");
}

TEST_CASE_METHOD(Stacks, "NCCL's search stops at a gap in the GID table until 2.26") {
  nic().ports.at(0).gids = filter(*nic().ports.at(0).gids, [](const Gid& gid) { return gid.index > 1; });
  trials.libraries.answers[{"nccl-version", ""}] = "2.25.1";
  CHECK(answer() == "ready +library-defect");
  trials.libraries.answers[{"nccl-version", ""}] = "2.26.2";
  CHECK(answer() == "ready");
}

TEST_CASE_METHOD(Stacks, "an address that crosses no router is a note, unless NCCL is required") {
  trials.libraries.answers[{"nccl-version", ""}] = "2.20.5";
  CHECK(answer() == "ready");
  CHECK(contains(fix(Code::roce_gid_missing), "NCCL_IB_GID_INDEX=3"));
  policy.required = {"nccl"};
  CHECK(answer() == "ready +roce-gid-missing");
}

TEST_CASE_METHOD(Stacks, "NCCL_SOCKET_IFNAME must match an interface") {
  node.libraries["/sys/class/net/*"] = node.libraries["/sys/class/net/eth*"] = std::string("/sys/class/net/eth0");
  for (const char* absent : {"bond*", "eth", "x*"}) node.libraries[say("/sys/class/net/{}", absent)] = Gap::absent;
  const std::map<std::string, std::string> answers{{"eth", "yes"}, {"bond,eth", "yes"}, {"bond", "no"},
                                                   {"=eth", "no"}, {"^bond", "yes"},    {"x", "yes"}};
  for (const auto& [list, expected] : answers) {
    set("NCCL_SOCKET_IFNAME", list);
    CAPTURE(list);
    CHECK(use("nccl") == expected);
  }
}

TEST_CASE_METHOD(FourRails, "a library that is kept off a rail and on a front-end NIC is warned of") {
  add_front_end("mlx5_3", "mlx5_10");
  CHECK(report().facts->consumer("nccl").nics == Strings{"mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"});
  CHECK(answer() == "likely-ready");
  set("NCCL_IB_HCA", "=mlx5_0,mlx5_1,mlx5_2,mlx5_10");
  CHECK(answer() == "likely-ready +front-end-nic");
  CHECK(commands(Code::front_end_nic) == "export NCCL_IB_HCA==mlx5_0:1,mlx5_1:1,mlx5_2:1,mlx5_3:1");
}

TEST_CASE_METHOD(FourRails, "NCCL_IB_HCA takes mlx5_1 for mlx5_10 too") {
  add_front_end("mlx5_3", "mlx5_10");
  set("NCCL_IB_HCA", "mlx5_0,mlx5_1,mlx5_2,mlx5_3");
  CHECK(contains(finding(Code::env_value_ignored).message, "mlx5_1 also stands for mlx5_10"));
  set("NCCL_IB_HCA", "=mlx5_0,mlx5_1,mlx5_2,mlx5_3");
  CHECK(answer() == "likely-ready");
}

TEST_CASE_METHOD(FourRails, "for two link layers NCCL_IB_HCA is offered, and no card is changed") {
  add_front_end("mlx5_3", "mlx5_storage");
  const Port ethernet = port("mlx5_storage");
  use_infiniband();
  port("mlx5_storage") = ethernet;
  CHECK(answer() == "likely-ready");
  CHECK(commands(Code::link_layer_mismatch).starts_with("export NCCL_IB_HCA="));
  set("NCCL_IB_HCA", "^mlx5_storage");
  CHECK(std::ranges::count(report().findings, Code::link_layer_mismatch, &Finding::code) == 0);
}

TEST_CASE("the advised command asks what the log's library needs, or about the NIC that it names") {
  const std::map<std::string, std::string> options{
      {"E rdma_context.cpp:1] Failed to register memory 0x7f00: Bad address [14]", " --require mooncake"},
      {"ib_md.c:282  UCX  ERROR ibv_reg_mr(address=0xa0, length=2, access=0xf) failed: Bad address", " --require ucx"},
      {"UCX CUDA support was not found", " --prove ucx --require ucx"},
      {"ibgda.cpp:2234: NULL value Unable to create ah.", " --require ibgda"},
      {"n:1:2 [0] NCCL WARN Bootstrap : no socket interface found", " --require nccl"},
      {"UCX  WARN  network device 'mlx5_9:1' is not available, please use one or more of: 'mlx5_0:1'(ib)",
       " --nic mlx5_9"},
      {"UCX  WARN  network device 'mlx5_$x9' is not available, please use one or more of: 'a'(ib)",
       " --prove ucx --require ucx"}};
  for (const auto& [line, expected] : options) CHECK(next_step(explained_log(line)).command == "gdr-doctor" + expected);
}

TEST_CASE("a plugin counts only where another host finds none") {
  const std::string loads = "n1:1:2 [0] NCCL INFO NET/Plugin: Loaded net plugin IBext (v10)\n";
  const std::string lacks = ":1:2 [0] NCCL INFO NET/Plugin: Could not find: libnccl-net.so.\n";
  CHECK(explained_log(loads + "n2" + lacks).matches.at(0).candidates == std::vector{Code::job_settings_differ});
  CHECK(explained_log("n1" + lacks + loads).matches.empty());
}

TEST_CASE("a refused connection is put down to two link layers only where the log lists both") {
  const auto likeliest = [](const char* layer) {
    const std::string nics =
        say("n1:1:2 [0] NCCL INFO NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/{} ; OOB eth0:192.0.2.1<0>\n", layer);
    return explained_log(nics + "n1:1:2 [0] NCCL WARN Call to ibv_modify_qp failed with error Invalid argument")
        .matches.at(0)
        .candidates[0];
  };
  CHECK(likeliest("RoCE") == Code::link_layer_mismatch);
  CHECK(likeliest("IB") == Code::roce_gid_missing);
}

TEST_CASE("a page has three guesses at most, and no paragraph twice") {
  const std::string page = explanation_text(explained_log("NCCL WARN Call to ibv_reg_mr failed with error Bad address\n"
                                                          "Failed to register memory 0x7f00: Bad address [14]\n"),
                                            {});
  CHECK(contains(page, "  3. "));
  CHECK(!contains(page, "  4. "));
  CHECK(page.find("The kernel could not use") == page.rfind("The kernel could not use"));
}

TEST_CASE("the names of the inference stacks are topics that name a command") {
  for (const std::string word : {"nixl", "mooncake", "vllm", "sglang"})
    CHECK(contains(explain_words({word}).matches.at(0).hint, "gdr-doctor --require "));
}

}  // namespace gdr
