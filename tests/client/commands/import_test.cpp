#include "client/commands/import/import.h"

#include <map>

#include <gmock/gmock.h>

#include "common/site/site.h"
#include "common/text/lists.h"

namespace allot::importing {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using Files = std::map<std::string, std::string>;

Result<Imported> import_files(const Files& files, bool with_hardware = false) {
  const auto read = [&](const std::string& path) -> Result<std::string> {
    if (!files.contains(path)) {
      return fail({.cause = "no " + path, .fault = Fault::not_found});
    }
    return files.at(path);
  };
  return import_slurm({.path = "slurm.conf", .working_directory = "/etc/slurm", .with_hardware = with_hardware}, read);
}

Site site_from(const Files& files, bool with_hardware = false) {
  const Result<Imported> imported = import_files(files, with_hardware);
  EXPECT_TRUE(imported) << imported.error().line();
  return parse_site(imported.value().site).value();
}

Site site_of(const std::string& conf) { return site_from({{"slurm.conf", conf}}); }
std::vector<std::string> report_of(const std::string& conf) {
  return import_files({{"slurm.conf", conf}}).value().report;
}

std::string refusal_of(const Files& files) {
  const Result<Imported> imported = import_files(files);
  return imported ? "accepted" : imported.error().line();
}

std::string members_of(const Site& site, std::string_view queue) {
  std::vector<std::string> names;
  for (const SiteNode& node : site.nodes) {
    if (site.queue(queue)->nodes.matches({.features = node.features})) {
      names.push_back(node.name);
    }
  }
  return join(names, ",");
}

TEST(Import, CarriesOverTheSettingsOfTheCluster) {
  const Site site = site_of(
      "ClusterName=Lab\nKillWait=45\nSlurmdTimeout=120\nDefMemPerCPU=2048\nTmpFS=/local\n"
      "Licenses=matlab:4,ansys@db\nPriorityDecayHalfLife=14-0\n");
  EXPECT_EQ(site.name, "lab");
  EXPECT_EQ(site.kill_grace, 45s);
  EXPECT_EQ(site.node_timeout, 2min);
  EXPECT_EQ(site.default_memory_per_cpu, Megabytes{2048});
  EXPECT_EQ(site.scratch_directory, "/local");
  EXPECT_EQ(site.resources, (Counts{{"ansys@db", 1}, {"matlab", 4}}));
  EXPECT_EQ(site.fairshare.half_life, 14 * 24h);
}

TEST(Import, KeepsWhatSlurmMeansByZeroAndBySilence) {
  const Site site = site_of("PriorityDecayHalfLife=0 DefMemPerCPU=0 HealthCheckProgram=/bin/nhc");
  EXPECT_EQ(site.fairshare.half_life, 0s);
  EXPECT_FALSE(site.default_memory_per_cpu);
  EXPECT_EQ(site.hooks.health, "");
  EXPECT_EQ(site.kill_grace, 30s);
}

TEST(Import, PowerSavingIsCarriedOverUnlessItIsOffOrHasExceptions) {
  const std::string programs = "SuspendProgram=/opt/off ResumeProgram=/opt/on ResumeTimeout=600 ";
  const SitePower power = site_of(programs + "SuspendTime=900").power.value_or(SitePower{});
  EXPECT_EQ(
      power,
      (SitePower{
          .idle = 15min, .sleep = "/opt/off \"$ALLOT_NODE\"", .wake = "/opt/on \"$ALLOT_NODE\"", .timeout = 10min}));
  for (const char* rest : {"", "SuspendTime=-1", "SuspendTime=INFINITE", "SuspendTime=900 SuspendExcNodes=nfs",
                           "SuspendTime=900\nNodeName=a\nPartitionName=p Nodes=a SuspendTime=INFINITE"}) {
    EXPECT_FALSE(site_of(programs + rest).power) << rest;
  }
}

TEST(Import, DefaultLinesAddUpAndHoldForLaterLines) {
  const Site site = site_of(
      "NodeName=a\nNodeName=DEFAULT Feature=ib\nNodeName=default MemSpecLimit=1024\n"
      "NodeName=b Gres=fpga:2,bandwidth:1K\nNodeName=c Features=x,y\n");
  EXPECT_THAT(site.node("a")->features, ElementsAre());
  EXPECT_THAT(site.node("b")->features, ElementsAre("ib"));
  EXPECT_EQ(site.node("b")->resources, (Counts{{"bandwidth", 1024}, {"fpga", 2}}));
  EXPECT_THAT(site.node("c")->features, ElementsAre("x", "y"));
  EXPECT_EQ(site.node("c")->reserved_memory, Megabytes{1024});
}

TEST(Import, NodesGetHardwareOnlyWhenAsked) {
  const Files files{{"slurm.conf",
                     "NodeName=g Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=64000 Gres=gpu:2,mps:200\n"
                     "NodeName=cores CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2\n"},
                    {"gres.conf", "NodeName=g Name=gpu Type=a100 File=/dev/nvidia[0-1]\n"}};
  EXPECT_FALSE(site_from(files).node("g")->hardware);
  const Site site = site_from(files, true);
  const Hardware hardware = site.node("g")->hardware.value_or(Hardware{});
  EXPECT_EQ(hardware.cpus, Cpus{16});
  EXPECT_EQ(hardware.threads_per_core, 2U);
  EXPECT_EQ(hardware.memory, Megabytes{64000});
  EXPECT_THAT(transformed(hardware.gpus, &GpuCard::model), ElementsAre("a100", "a100"));
  EXPECT_EQ(site.node("cores")->hardware.value_or(Hardware{}).threads_per_core, 1U);
}

TEST(Import, WholeCoresBecomeAChunk) {
  EXPECT_EQ(site_of("SelectTypeParameters=CR_Core_Memory\nNodeName=n ThreadsPerCore=2").node("n")->chunk.cpus, Cpus{2});
  EXPECT_EQ(site_of("SelectTypeParameters=CR_CPU_Memory\nNodeName=n ThreadsPerCore=2").node("n")->chunk.cpus, Cpus{1});
}

TEST(Import, ThePartitionsGiveTheDefaultMemoryOnlyIfTheyAgree) {
  const std::string conf = "DefMemPerCPU=100\nPartitionName=a Default=YES DefMemPerCPU=500\n";
  EXPECT_EQ(site_of(conf).default_memory_per_cpu, Megabytes{500});
  EXPECT_THAT(report_of(conf), ElementsAre());
  EXPECT_EQ(site_of(conf + "PartitionName=b").default_memory_per_cpu, Megabytes{100});
  EXPECT_THAT(report_of(conf + "PartitionName=b"), ElementsAre(StartsWith("slurm.conf:2: DefMemPerCPU=500")));
}

TEST(Import, QueuesHaveTheNodesOfTheirPartitions) {
  const Site site = site_of(
      "NodeName=n[1-3]\nNodeName=g1 Feature=fast\nNodeSet=quick Feature=fast Nodes=n3\n"
      "PartitionName=every Nodes=ALL\nPartitionName=some Nodes=n[1,2]\nPartitionName=set Nodes=quick,n1\n"
      "PartitionName=empty Nodes=\"\"\n");
  EXPECT_EQ(members_of(site, "every"), "g1,n1,n2,n3");
  EXPECT_EQ(members_of(site, "some"), "n1,n2");
  EXPECT_EQ(members_of(site, "set"), "g1,n1,n3");
  EXPECT_EQ(members_of(site, "empty"), "");
}

TEST(Import, QueuesHaveTheLimitsOfTheirPartitions) {
  const Site site = site_of(
      "PartitionName=DEFAULT MaxTime=60 DefaultTime=2:00:00\nPartitionName=a Default=YES AllowGroups=x,y\n"
      "PartitionName=b Default=YES MaxTime=INFINITE RootOnly=YES\n");
  EXPECT_EQ(site.queue("a")->max_time, 1h);
  EXPECT_EQ(site.queue("a")->default_time, 1h);
  EXPECT_EQ(site.queue("a")->users, (People{{"@x", "@y"}}));
  EXPECT_TRUE(site.queue("b")->is_default);
  EXPECT_FALSE(site.queue("b")->max_time);
  EXPECT_EQ(site.queue("b")->users, People{{"root"}});
}

TEST(Import, AFileMeansTheSameHoweverItWasSaved) {
  EXPECT_EQ(site_of("\xEF\xBB\xBF# caf\xE9\r\n\r\n clustername = \"lab\"\tKILLWAIT=9 # why\r\n"
                    "nodename=n[1-2] \\ # more\r\n  FEATURE=a,\\\r\nb"),
            site_of("ClusterName=lab\nKillWait=9\nNodeName=n[1-2] Features=a,b\n"));
  EXPECT_EQ(site_of("# old\rKillWait=9\xC2\xA0TmpFS=/t\r"), site_of("KillWait=9 TmpFS=/t"));
}

TEST(Import, IncludesAreReadInPlace) {
  const Site site = site_from({{"slurm.conf", "ClusterName=lab\nNodeName=DEFAULT Feature=ib\nINCLUDE d/%c.conf\n"},
                               {"d/lab.conf", "include \"d/nodes.conf\" # the nodes\n"},
                               {"d/nodes.conf", "NodeName=n1\n"}});
  EXPECT_THAT(site.node("n1")->features, ElementsAre("ib"));
}

TEST(Import, ReportsEachLossWithItsLineAndSumsUpThePlumbing) {
  EXPECT_THAT(report_of("SlurmdPort=6818\nSlurmdPidFile=/p\nSwitchType=switch/none\nPreemptMode=REQUEUE\nNovel=1\n"
                        "NodeName=n CPUs=4 State=UNKNOWN\nPartitionName=p Default=YES State=UP \\\n AllowAccounts=a\n"),
              ElementsAre("slurm.conf:4: PreemptMode=REQUEUE: no job is preempted", "slurm.conf:5: Novel=1",
                          StartsWith("slurm.conf:8: AllowAccounts=a: this keeps nobody out"),
                          "Left to the nodes, which find their own hardware: CPUs",
                          "Needed only by Slurm's own daemons: SlurmdPidFile, SlurmdPort"));
}

TEST(Import, LeavesOutAndReportsNamesThatTheSiteFileCannotHold) {
  const std::string conf =
      "Licenses=fpga\nNodeName=n Features=ok,a=b Gres=fpga:1\nPartitionName=p Default=YES\nPartitionName=P\n";
  EXPECT_THAT(site_of(conf).node("n")->features, ElementsAre("ok"));
  EXPECT_THAT(report_of(conf), ElementsAre(StartsWith("slurm.conf:1: Licenses"), HasSubstr("'a=b' cannot name"),
                                           StartsWith("slurm.conf:4: PartitionName=P: left out")));
}

TEST(Import, TextStaysText) {
  EXPECT_EQ(site_of("TmpFS=/a\"b\\c\\#d").scratch_directory, "/a\"b\\c#d");
  EXPECT_THAT(site_of("Epilog=\"end $(id)\"").hooks.epilog, HasSubstr("'/etc/slurm/end $(id)'"));
  EXPECT_THAT(report_of("Novel=\x1b[2J JobCompPass=secret"),
              ElementsAre("slurm.conf:1: Novel=\\x1b[2J", Not(HasSubstr("secret"))));
}

TEST(Import, RefusesAMistakeWithItsLine) {
  for (const char* line : {"oops", "TmpFS=\"/a", "KillWait=soon", "NodeName=n[1-", "NodeName=a,a", "Include absent",
                           "Include %c.conf", "PartitionName=p MaxTime=long"}) {
    EXPECT_THAT(refusal_of({{"slurm.conf", std::string{"\n"} + line}}), StartsWith("slurm.conf:2: ")) << line;
  }
  EXPECT_THAT(refusal_of({{"slurm.conf", "# nothing\n"}}), HasSubstr("has no settings"));
  EXPECT_THAT(refusal_of({{"slurm.conf", "A=1"}, {"gres.conf", "Include absent"}}), StartsWith("gres.conf:1: "));
}

TEST(Import, RefusesWhatWouldNeverEnd) {
  EXPECT_EQ(refusal_of({{"slurm.conf", "Include a"}, {"a", "\nInclude slurm.conf"}}),
            "a:2: 'slurm.conf' includes itself");
  EXPECT_THAT(refusal_of({{"slurm.conf", "Include a\nInclude a"}, {"a", std::string(3U << 20U, '#')}}),
              HasSubstr("at most 4 MB"));
}

}  // namespace
}  // namespace allot::importing
