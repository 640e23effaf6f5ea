#include <gmock/gmock.h>

#include "client/dialects/htcondor/description/reader.h"
#include "client/library/context.h"
#include "tests/client/dialects/cases.h"

namespace allot::htcondor {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct CondorSubmit : SubmitTest {
  CondorSubmit() : SubmitTest(**find_dialect("htcondor")) {}

  static std::string file(const std::string& lines) {
    return "executable = /bin/echo\n" + lines + (lower(lines).contains("queue") ? "\n" : "\nqueue\n");
  }
  [[nodiscard]] Translation cluster(const std::string& lines) const { return translation_of("", file(lines)); }
  [[nodiscard]] JobRequest job(const std::string& lines) const { return job_of("", file(lines)); }
  [[nodiscard]] Part part(const std::string& lines) const { return job(lines).demand.parts.front(); }
  [[nodiscard]] std::string refusal(const std::string& lines) const { return refusal_of("", file(lines)); }

  // Of each request, with | between them.
  [[nodiscard]] Words arguments(const std::string& lines) const {
    Words all;
    for (const JobRequest& request : cluster(lines).submission.jobs) {
      all.push_back(join(std::span{request.launch.arguments}.subspan(1), "|"));
    }
    return all;
  }
};

TEST_F(CondorSubmit, EachSampleFileAsksForWhatItMeans) { check_cases(); }

TEST_F(CondorSubmit, BothSyntaxesOfArgumentsAndEnvironment) {
  EXPECT_THAT(arguments(R"(arguments = "a 'b c' ""d"" 'it''s' '' x'y z'")"), ElementsAre(R"(a|b c|"d"|it's||xy z)"));
  EXPECT_THAT(arguments(R"(arguments = a 'b c' \"d\" # e)"), ElementsAre(R"(a|'b|c'|"d"|#|e)"));
  EXPECT_EQ(job("environment = a=1;b=2 3").launch.variables.at("b"), "2 3");
  EXPECT_EQ(job(R"x(environment = "a='{x} $(Cluster)'")x").launch.variables.at("a"), "\\{x\\} {batch}");
  for (const char* text : {R"("a 'b")", R"("a)", R"(")", R"("a" b)"}) {
    EXPECT_THAT(refusal(std::string{"arguments = "} + text), HasSubstr("job.sh:2: arguments")) << text;
  }
}

TEST_F(CondorSubmit, MacroFunctions) {
  const Labels values{
      {"$Fn(f) $Fx(f) $Fnx(f) $Fp(f) $Fd(f)", "c.tar|.gz|c.tar.gz|/a/b/|b/"},
      {"$Fdb(f) $Fxb(f) $Fpb(f) $Fdd(f) $BASENAME(f)", "b|gz|/a/b|a/b/|c.tar.gz"},
      {"$INT(n,%03d) $REAL(n,%.2f) $EVAL(1+2) $INT($(n)*2)", "003|3.00|3|6"},
      {"$CHOICE(1,x,y) $CHOICE(1,l) $SUBSTR(f,1,-3)", "y|b|a/b/c.tar"},
      {"$(DOLLAR)(n) $(none:$(n)) x$(none) $ENV(NO_SUCH:d) $(date +%s) $x", "$(n)|3|x|d|$(date|+%s)|$x"}};
  for (const auto& [text, value] : values) {
    EXPECT_THAT(arguments("f = /a/b/c.tar.gz\nn = 3\nl = a,b,c\narguments = " + text), ElementsAre(value));
  }
  EXPECT_THAT(arguments("a = $(b)\nb = 1\na = $(A)x\nb = 2\narguments = $(a)"), ElementsAre("2x"));
  EXPECT_THAT(arguments("x @=end\na\nb\n@end\narguments = $(x)"), ElementsAre("a|b"));
}

TEST_F(CondorSubmit, EveryFormOfQueue) {
  const std::string shown = "arguments = \"$(a) '$(b)'\"\nqueue ";
  EXPECT_THAT(arguments(shown + "a,b from (\n1 2 3\n4, 5,6\n7\n\n)"), ElementsAre("1|2 3", "4|5,6", "7|", ""));
  EXPECT_THAT(arguments(shown + "a in x, y z"), ElementsAre("x|", "y|", "z|"));
  EXPECT_THAT(arguments(shown + "a from seq 3 4 |"), ElementsAre("3|", "4|"));
  EXPECT_THAT(arguments(shown + "a matching dirs cl*ent CMake*"), ElementsAre("client|"));
  EXPECT_THAT(arguments(shown + "a matching files cl*ent CMakeL*"), ElementsAre("CMakeLists.txt|"));
  EXPECT_THAT(arguments("arguments = $(Item)$(ItemIndex)$(Step)\nQueue 1+1 in [-2:] (x y z)"),
              ElementsAre("y1$(Process)", "z20", "z21"));
  EXPECT_THAT(arguments("queue arguments from (\na $(Process)\nb $(Process)\n)"), ElementsAre("a|0", "b|1"));
}

TEST_F(CondorSubmit, BranchesNest) {
  EXPECT_THAT(arguments("a = 1\nif ! defined a\n if true\n arguments = no\n else\n arguments = no\n endif\n"
                        "elif version >= 8.1\n arguments = $(a)\nelse\n bad line\nendif"),
              ElementsAre("1"));
}

TEST_F(CondorSubmit, ProcsThatDifferOnlyInTheirNumberAreOneArray) {
  const std::vector<JobRequest> jobs =
      cluster("arguments = $(Process)\noutput = o.$(Cluster).$(ProcId)\nqueue 2\nqueue 1000000").submission.jobs;
  ASSERT_EQ(jobs.size(), 2);
  EXPECT_EQ(jobs[1].array->indices.text(), "2-1000001");
  EXPECT_EQ(jobs[1].launch.output, "o.{batch}.{batch_index}");
}

TEST_F(CondorSubmit, ProcsThatComputeWithTheirNumberAreNot) {
  EXPECT_THAT(arguments("n = $(Process) + 1\narguments = $INT(n,%02d)\nqueue 2"), ElementsAre("01", "02"));
  for (const char* line : {"request_memory = 100 * ($(Process) + 1)", "request_memory = 100 * (ProcId + 1)"}) {
    EXPECT_EQ(cluster(line + std::string{"\nqueue 3"}).submission.jobs.back().demand.parts.front().memory,
              Megabytes{300});
  }
  EXPECT_EQ(part("+Host = \"n$(Process)\"\nrequirements = Machine == Host\nqueue 2").selector, "hostname==n0");
  EXPECT_EQ(cluster("arguments = $RANDOM_INTEGER(1,9)\nqueue 3").submission.jobs.size(), 3);
}

TEST_F(CondorSubmit, RequestsMayReferToAttributesFurtherDown) {
  const Part asked = part(
      "RequestMemory = floor(MY.Bytes / 1048576) * RequestCpus\nRequestCpus = MY.Cores\n"
      "request_disk = 2048\nMY.Cores = 2\n+Bytes = 1073741824");
  EXPECT_EQ(asked.cpus_per_task, Cpus{2});
  EXPECT_EQ(asked.memory, Megabytes{2048});
  EXPECT_EQ(asked.scratch, Megabytes{2});
  EXPECT_EQ(part("request_memory = ifThenElse(MemoryUsage =!= undefined, MemoryUsage * 2, 500)").memory,
            Megabytes{500});
  EXPECT_EQ(job("request_matlab = 2\nconcurrency_limits = db:3").demand.counted, (Counts{{"db", 3}, {"matlab", 2}}));
}

TEST_F(CondorSubmit, RequirementsBecomeASelector) {
  const Labels selectors{
      {R"(OpSys == "LINUX" && HasFileTransfer && Arch == "X86_64")", "arch==X86_64"},
      {"a == true && TARGET.b =!= true && (c == false || !d)", "a & !b & (!c | !d)"},
      {"4 * 1024 < Memory && Disk >= 2048 && Cpus >= RequestCpus", "memory>4096 & scratch>=2048K & cpus>=1"},
      {R"(Machine =!= "n1.example.org")", "!(hostname==n1.example.org | hostname==n1)"},
      {R"(regexp("^gpu.*|x$", Machine))", "hostname==gpu** | hostname==*x"},
      {R"(stringListMember(Machine, "a,b"))", "hostname==a | hostname==b"},
      {R"(regexp("old", Machine) != True && (a || b) == true)", "!(hostname==*old*) & (a | b)"},
      {"Machine =!= LastRemoteHost && TARGET.Machine =!= MachineAttrMachine1 && big", "big"},
      {R"(UidDomain == "example.org" && big)", "big"},
      {R"(OpSys == "WINDOWS" || big)", "big"}};
  for (const auto& [requirements, selector] : selectors) {
    EXPECT_EQ(part("requirements = " + requirements).selector, selector);
  }
  EXPECT_THAT(refusal("requirements = Memory / Cpus > 4"), HasSubstr("Memory / Cpus"));
  EXPECT_THAT(refusal("+A = A && A\nrequirements = A"), HasSubstr("refers to itself"));
}

TEST_F(CondorSubmit, APeriodicLimitOnTheRunTimeIsATimeLimit) {
  EXPECT_EQ(job("periodic_remove = (RemoteWallClockTime - CumulativeSuspensionTime) > 60").demand.time_limit, 1min);
  EXPECT_EQ(job("periodic_hold = (JobStatus == 2) && (time() - EnteredCurrentStatus) > (2 * 3600)").demand.time_limit,
            2h);
  EXPECT_EQ(job("+MaxRuntime = 3h\nallowed_job_duration = 20000").demand.time_limit, 3h);
  EXPECT_THAT(cluster("periodic_remove = NumJobStarts > 3").warnings,
              ElementsAre(HasSubstr("job.sh:2: periodic_remove")));
  EXPECT_THAT(cluster("on_exit_remove = true\nperiodic_hold = False").warnings, IsEmpty());
}

TEST_F(CondorSubmit, TheEnvironmentIsEmptyUnlessAskedFor) {
  const auto path_after = [&](const std::string& line) {
    return find_variable(cluster(line).submission.payload.context, "PATH").has_value();
  };
  EXPECT_FALSE(path_after(""));
  EXPECT_TRUE(path_after("getenv = True"));
  EXPECT_TRUE(path_after("getenv = HOME, PA*"));
  EXPECT_FALSE(path_after("getenv = *, !PATH"));
}

TEST_F(CondorSubmit, AnAttributeMayBeANameWithDots) {
  EXPECT_EQ(job("+Team = optics.amy").labels.at("+Team"), "optics.amy");
  EXPECT_THAT(refusal("+Team = optics."), HasSubstr("needs a value"));
}

TEST_F(CondorSubmit, TheJobIsToldWhereItsProxyIs) {
  const Translation shared = cluster("initialdir = /usr\nuse_x509userproxy = true\nx509userproxy = grid/proxy");
  EXPECT_EQ(shared.submission.jobs.front().launch.variables.at("X509_USER_PROXY"), "/usr/grid/proxy");
  EXPECT_THAT(shared.warnings, IsEmpty());
  EXPECT_TRUE(job("use_x509userproxy = true").launch.variables.contains("X509_USER_PROXY"));
  EXPECT_FALSE(job("use_x509userproxy = false").launch.variables.contains("X509_USER_PROXY"));
  EXPECT_THAT(cluster("x509userproxy = /tmp/proxy").warnings, ElementsAre(HasSubstr("other hosts lack it")));
}

TEST_F(CondorSubmit, TheJavaUniverseStartsJava) {
  const std::string java = "universe = java\ntransfer_executable = false\ninitialdir = /usr\narguments = Sum 1\n";
  EXPECT_THAT(
      job(java + "executable = /app/Sum.class\njar_files = a.jar, /b.jar\njava_vm_args = -Xmx1g").launch.arguments,
      ElementsAre("java", "-Xmx1g", "-classpath", "/app:/usr/a.jar:/b.jar:.", "Sum", "1"));
  EXPECT_THAT(arguments(java + "executable = /app/sum.jar"), ElementsAre("-classpath|/app/sum.jar:.|Sum|1"));
  EXPECT_THAT(cluster("jar_files = a.jar").warnings, ElementsAre(HasSubstr("universe = java")));
}

TEST_F(CondorSubmit, MemoryThatOnlyRoundingMadeEnoughDrawsAWarning) {
  EXPECT_THAT(cluster("request_memory = 1").warnings, ElementsAre(HasSubstr("limits the job to 1M")));
  EXPECT_THAT(cluster("request_memory = 100").warnings, IsEmpty());
}

TEST_F(CondorSubmit, TheStockMpiScriptsDrawAWarning) {
  EXPECT_THAT(cluster("universe = parallel\nmachine_count = 2\nexecutable = openmpiscript\ntransfer_executable = false")
                  .warnings,
              ElementsAre(HasSubstr("call mpirun")));
}

TEST_F(CondorSubmit, ALineThatNothingUsesDrawsAWarning) {
  EXPECT_THAT(cluster("n = 1\narguments = $(n)\noutptu = x").warnings,
              ElementsAre("job.sh:4: 'outptu' is no command, and is not used as a macro (did you mean 'output'?)"));
  EXPECT_THAT(cluster("request_cpu = 4").warnings, ElementsAre(HasSubstr("request_cpus")));
}

TEST_F(CondorSubmit, ARefusalNamesWhatIsWrong) {
  const Labels faults{{"universe = standard", "standard"},
                      {"universe = parallel", "machine_count"},
                      {"universe = java", "main class"},
                      {R"(requirements = OpSys == "WINDOWS" && big)", "can never be true"},
                      {"checkpoint_exit_code = 256", "256"},
                      {"universe = parallel\nmachine_count = 2\ncheckpoint_exit_code = 85", "parallel"},
                      {"executable =", "executable"},
                      {"executable = /no/such", "/no/such"},
                      {"initialdir = /no/such", "/no/such"},
                      {"log = /no/such/log", "/no/such"},
                      {"request_cpus = four", "four"},
                      {"request_memory = lots", "lots"},
                      {"request_memory = -5", "-5"},
                      {"hold = maybe", "maybe"},
                      {"+Name = two words", "job.sh:2: MY.Name"},
                      {"echo hello", "job.sh:2: 'echo hello'"},
                      {"if true", "endif"},
                      {"else", "no if"},
                      {"error : stop $(Year:0)", "stop 2"},
                      {"queue many", "many"},
                      {"queue -1", "-1"},
                      {"queue in (a", "bracket"},
                      {"queue from /no/such", "/no/such"},
                      {"arguments = $$(Memory)", "$$(Memory)"},
                      {"universe = docker", "docker_image"},
                      {"transfer_input_files = osdf://example.org/a", "URL"}};
  for (const auto& [line, word] : faults) {
    EXPECT_THAT(refusal(line), HasSubstr(word)) << line;
  }
  EXPECT_THAT(refusal_of("", "executable = /bin/echo\n"), HasSubstr("no queue statement"));
}

TEST_F(CondorSubmit, ExpansionIsBounded) {
  std::string doubling = "a0 =\n";
  std::string growing = "a = xx\n";
  for (int at = 1; at <= 30; ++at) {
    doubling += fmt::format("a{0} = $(a{1})$(a{1})\n", at, at - 1);
    growing += "a = $(a)$(a)\n";
  }
  EXPECT_THAT(refusal(doubling + "arguments = $(a30)"), HasSubstr("too much text"));
  EXPECT_THAT(refusal(growing), HasSubstr("at most"));
  EXPECT_THAT(refusal("a = $(b)\nb = $(a)\narguments = $(a)"), HasSubstr("circle"));
  EXPECT_THAT(refusal("arguments = " + join(Words(100'000, "$("), "")), HasSubstr("too much text"));
  EXPECT_THAT(refusal("queue 10000001"), HasSubstr("10000000"));
}

TEST(CondorSubmitFile, IsToldFromAScriptThatWritesOne) {
  EXPECT_TRUE(is_submit_description({.text = "#!/usr/bin/env condor_submit\nExecutable = a\nQueue 2\n"}));
  EXPECT_FALSE(is_submit_description({.text = "#!/bin/sh\ncat >a.sub <<END\nexecutable = a\nqueue\nEND\n"}));
  EXPECT_FALSE(is_submit_description({.text = "executable=a\nqueue=long\n"}));
}

}  // namespace
}  // namespace allot::htcondor
