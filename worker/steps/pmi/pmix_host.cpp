#include "worker/steps/pmi/pmix_host.h"

#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <vector>

#include <pmix.h>
#include <pmix_server.h>

#include "common/model/try.h"
#include "common/steps/ranks.h"
#include "common/system/files.h"
#include "common/system/process.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::pmi {
namespace {

// libpmix's callbacks have no argument for them.
MpiGroup* hosted = nullptr;
std::mutex* hosted_turn = nullptr;

using FromLibrary = std::unique_ptr<void, void (*)(void*)>;

Result<> check_pmix(pmix_status_t status, std::string_view what) {
  if (status != PMIX_SUCCESS && status != PMIX_OPERATION_SUCCEEDED) {
    return fail("libpmix cannot {}: {}", what, PMIx_Error_string(status));
  }
  return {};
}

class Infos {
 public:
  Infos() = default;
  Infos(const Infos&) = delete;
  Infos& operator=(const Infos&) = delete;
  ~Infos() {
    for (pmix_info_t& info : infos_) {
      PMIx_Value_destruct(&info.value);
    }
  }

  void add(const char* key, const void* value, pmix_data_type_t type) {
    PMIx_Info_load(&infos_.emplace_back(), key, value, type);
  }
  void add(const char* key, const std::string& value) { add(key, value.c_str(), PMIX_STRING); }
  void add(const char* key, std::uint32_t value) { add(key, &value, PMIX_UINT32); }

  pmix_info_t* data() { return infos_.data(); }
  [[nodiscard]] std::size_t size() const { return infos_.size(); }

 private:
  std::vector<pmix_info_t> infos_;
};

pmix_status_t on_connected(const pmix_proc_t* process, void* /*object*/, pmix_op_cbfunc_t /*done*/, void* /*data*/) {
  const std::scoped_lock lock{*hosted_turn};
  hosted->join(process->rank);
  return PMIX_OPERATION_SUCCEEDED;
}

pmix_status_t on_finalized(const pmix_proc_t* process, void* /*object*/, pmix_op_cbfunc_t /*done*/, void* /*data*/) {
  const std::scoped_lock lock{*hosted_turn};
  hosted->leave(process->rank);
  return PMIX_OPERATION_SUCCEEDED;
}

pmix_status_t on_abort(const pmix_proc_t* process, void* /*object*/, int code, const char* /*message*/,
                       pmix_proc_t* /*victims*/, std::size_t /*count*/, pmix_op_cbfunc_t done, void* data) {
  {
    const std::scoped_lock lock{*hosted_turn};
    hosted->abort(process->rank, code);
  }
  done(PMIX_SUCCESS, data);
  return PMIX_SUCCESS;
}

pmix_status_t on_fence(const pmix_proc_t* processes, std::size_t count, const pmix_info_t* /*infos*/,
                       std::size_t /*info_count*/, char* bytes, std::size_t size, pmix_modex_cbfunc_t done,
                       void* data) {
  const std::scoped_lock lock{*hosted_turn};
  const bool of_all =
      (count == 1 && processes->rank == PMIX_RANK_WILDCARD) || count == steps::task_count(hosted->world().layout);
  if (!of_all) {
    return PMIX_ERR_NOT_SUPPORTED;
  }
  hosted->fence({bytes, size}, [done, data](std::string all) {
    auto* kept = new std::string{std::move(all)};
    done(
        PMIX_SUCCESS, kept->data(), kept->size(), data, [](void* text) { delete static_cast<std::string*>(text); },
        kept);
  });
  return PMIX_SUCCESS;
}

Result<> start_pmix(const steps::World& world) {
  static pmix_server_module_t callbacks{
      .client_connected = on_connected, .client_finalized = on_finalized, .abort = on_abort, .fence_nb = on_fence};
  ::setenv("PMIX_MCA_gds", "hash", 1);  // the others need files whose names the tasks were not told
  // A package's libpmix cannot know where its plugins have been put.
  if (const std::string plugins = sibling_program("../lib/allot/pmix"); path_exists(plugins)) {
    ::setenv("PMIX_MCA_mca_base_component_path", plugins.c_str(), 1);
  }
  Infos infos;
  constexpr pmix_rank_t rank = 0;
  infos.add(PMIX_SERVER_NSPACE, "allot-pmi");
  infos.add(PMIX_SERVER_RANK, &rank, PMIX_PROC_RANK);
  infos.add(PMIX_HOSTNAME, world.layout.nodes[world.node].node);
  constexpr bool yes = true;
  infos.add(PMIX_HOSTNAME_KEEP_FQDN, &yes, PMIX_BOOL);
  return check_pmix(PMIx_server_init(&callbacks, infos.data(), infos.size()), "start");
}

void describe_rank(Infos& infos, pmix_rank_t rank, std::uint16_t local_rank, std::uint32_t node,
                   const std::string& name) {
  Infos own;
  own.add(PMIX_RANK, &rank, PMIX_PROC_RANK);
  own.add(PMIX_GLOBAL_RANK, &rank, PMIX_PROC_RANK);
  own.add(PMIX_LOCAL_RANK, &local_rank, PMIX_UINT16);
  own.add(PMIX_NODE_RANK, &local_rank, PMIX_UINT16);
  own.add(PMIX_APPNUM, 0U);
  own.add(PMIX_NODEID, node);
  own.add(PMIX_HOSTNAME, name);
  const pmix_data_array_t array{.type = PMIX_INFO, .size = own.size(), .array = own.data()};
  infos.add(PMIX_PROC_DATA, &array, PMIX_DATA_ARRAY);
}

Result<> add_map(Infos& infos, const char* key, const std::string& list,
                 pmix_status_t (*compress)(const char*, char**)) {
  char* map = nullptr;
  TRY(check_pmix(compress(list.c_str(), &map), "map the tasks"));
  const FromLibrary owner{map, std::free};
  infos.add(key, map, PMIX_REGEX);
  return {};
}

Result<> register_world(const steps::World& world) {
  Infos infos;
  std::vector<std::string> names;
  std::vector<std::string> rank_lists;
  for (const StepShare& share : world.layout.nodes) {
    std::vector<std::string> ranks;
    for (const std::uint32_t rank : steps::ranks_on(world.layout, names.size())) {
      describe_rank(infos, rank, static_cast<std::uint16_t>(ranks.size()), static_cast<std::uint32_t>(names.size()),
                    share.node);
      ranks.push_back(std::to_string(rank));
    }
    names.push_back(share.node);
    rank_lists.push_back(join(ranks, ","));
  }
  const std::uint32_t local_size = world.layout.nodes[world.node].tasks;
  for (const char* key : {PMIX_UNIV_SIZE, PMIX_JOB_SIZE, PMIX_MAX_PROCS}) {
    infos.add(key, steps::task_count(world.layout));
  }
  infos.add(PMIX_JOBID, world.name);
  infos.add(PMIX_JOB_NUM_APPS, 1U);
  infos.add(PMIX_LOCAL_SIZE, local_size);
  infos.add(PMIX_LOCAL_PEERS, rank_lists[world.node]);
  TRY(add_map(infos, PMIX_NODE_MAP, join(names, ","), PMIx_generate_regex));
  TRY(add_map(infos, PMIX_PROC_MAP, join(rank_lists, ";"), PMIx_generate_ppn));
  return check_pmix(PMIx_server_register_nspace(world.name.c_str(), static_cast<int>(local_size), infos.data(),
                                                infos.size(), nullptr, nullptr),
                    "register the step");
}

pmix_proc_t process_of(const steps::World& world, std::uint32_t rank) {
  pmix_proc_t process{.rank = rank};
  world.name.copy(process.nspace, PMIX_MAX_NSLEN);
  return process;
}

// libpmix tells it only as part of a task's environment.
Result<std::uint16_t> port_for(const pmix_proc_t& process) {
  char** environment = nullptr;
  TRY(check_pmix(PMIx_server_setup_fork(&process, &environment), "describe its server"));
  const FromLibrary list{static_cast<void*>(environment), std::free};
  std::string uri;
  for (char** entry = environment; *entry != nullptr; ++entry) {
    const FromLibrary owner{*entry, std::free};
    uri = std::string_view{*entry}.starts_with("PMIX_SERVER_URI") ? *entry : uri;
  }
  return static_cast<std::uint16_t>(TRY(parse_count(uri.substr(uri.rfind(':') + 1))));
}

}  // namespace

Result<std::uint16_t> host_pmix(MpiGroup& group, std::mutex& mutex) {
  hosted = &group;
  hosted_turn = &mutex;
  const steps::World& world = group.world();
  TRY(start_pmix(world));
  TRY(register_world(world));
  const std::vector<std::uint32_t> ranks = steps::ranks_on(world.layout, world.node);
  for (const std::uint32_t rank : ranks) {
    const pmix_proc_t process = process_of(world, rank);
    TRY(check_pmix(PMIx_server_register_client(&process, ::getuid(), ::getgid(), nullptr, nullptr, nullptr),
                   "register a task"));
  }
  return port_for(process_of(world, ranks.front()));
}

}  // namespace allot::pmi
