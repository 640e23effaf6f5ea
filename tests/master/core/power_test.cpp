#include "common/text/lists.h"
#include "master/records/records.h"
#include "tests/common/results.h"
#include "tests/master/core/rig.h"

namespace allot {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

// The test is also the nodes, and the switches that the commands work.
class PowerTest : public testing::Test {
 protected:
  using Names = std::vector<std::string>;

  void configure(const std::string& more = "", const std::string& wake = "on") {
    apply_site(fmt::format("node_timeout = '2m'\n[power]\nidle = '3m'\nsleep = 'off'\nwake = '{}'\n{}", wake, more));
  }
  void apply_site(const std::string& text) {
    ASSERT_THAT(rig.ask(root_uid, api::ApplySite{.text = text}), IsAccepted());
  }

  void add_nodes(int count) {
    for (int number = 1; number <= count; ++number) {
      up.insert(rig.add_node(fmt::format("n{}", number)).name);
    }
  }
  void add_sleeping_nodes(int count, const std::string& more = "") {
    configure(more);
    add_nodes(count);
    pass(200s);
    ASSERT_THAT(switch_off(), SizeIs(count));
  }

  // The nodes that are up answer meanwhile.
  void pass(Duration span) {
    for (const Time until = rig.now + span; rig.now < until;) {
      rig.pass(1s);
      for (const std::string& name : up) {
        Rig::Worker& worker = rig.workers[name];
        if (!worker.take<link::LookForUse>().empty()) {
          rig.send(worker, link::UseFound{use[name]});
        }
        if (!worker.take<link::Ping>().empty() || rig.now.time_since_epoch() % 10s < 1s) {
          rig.send(worker, link::Heartbeat{});
        }
      }
    }
  }

  // These two let every command that runs succeed, and return the nodes.
  Names answer_commands(NodeCommand::Purpose purpose) {
    Names names;
    for (pass(1s); !rig.power_commands.empty(); pass(1s)) {
      const NodeCommand order = rig.answer_power_command("");
      EXPECT_EQ(order.purpose, purpose) << order.node;
      names.push_back(order.node);
    }
    return names;
  }
  Names woken() { return answer_commands(NodeCommand::Purpose::wake); }
  Names switch_off() {
    for (const NodeCommand& order : std::vector{rig.power_commands}) {
      shut_down(order.node);
    }
    return answer_commands(NodeCommand::Purpose::sleep);
  }

  void shut_down(const std::string& name) {
    rig.send(rig.workers[name], link::Health{.fault = "it is shutting down"});
    rig.disconnect(rig.workers[name]);
    up.erase(name);
  }
  void boot(const std::string& name, const std::string& boot_id = "later") {
    rig.connect(rig.workers[name], {.boot_id = boot_id});
    up.insert(name);
  }

  NodeView node(const std::string& name) {
    const auto nodes = rig.ask(amy, api::ListNodes{}).value().nodes;
    return *std::ranges::find(nodes, name, &NodeView::name);
  }
  std::string why(JobId job) { return rig.ask(amy, api::Explain{.job = {job}}).value().summary; }
  Names event_details() { return transformed(rig.ask(amy, api::ReadEvents{}).value().events, &api::EventView::detail); }
  Names notices() {
    Names messages;
    while (!rig.deliveries.empty()) {
      messages.push_back(rig.answer_delivery("HTTP/1.1 200").message);
    }
    return messages;
  }
  void book(Window booking) {
    booking.name = "class";
    booking.users = {"user1001"};
    ASSERT_THAT(rig.ask(root_uid, api::AddBooking{std::move(booking)}), IsAccepted());
  }

  static constexpr auto webhook = "[[notify]]\nwebhook = 'https://chat.example/hook'\n";

  Rig rig;
  std::set<std::string> up;
  std::map<std::string, std::string> use;
};

TEST_F(PowerTest, ANodeSleepsOnceItHasBeenIdleAndWakesForAJob) {
  configure();
  add_nodes(1);
  const JobId first = rig.submit(plain_job());
  pass(5min);
  rig.send(rig.workers["n1"], rig.exit_of(first, 0));
  pass(178s);
  EXPECT_THAT(rig.power_commands, IsEmpty());
  pass(6s);
  EXPECT_EQ(rig.power_commands.at(0).command, "off");
  EXPECT_THAT(switch_off(), ElementsAre("n1"));
  EXPECT_EQ(node("n1").state, NodeState::asleep);

  const JobId job = rig.submit(plain_job());
  EXPECT_THAT(woken(), ElementsAre("n1"));
  EXPECT_EQ(why(job), "waiting for n1, which is waking");
  boot("n1");
  EXPECT_EQ(rig.task(job).state, State::running);
}

TEST_F(PowerTest, ItCostsNothingWhileUnusedOrWhileAllSleep) {
  add_nodes(1);
  rig.pass(1h, {&rig.workers["n1"]});
  EXPECT_THAT(rig.workers["n1"].take<link::LookForUse>(), IsEmpty());
  configure();
  pass(200s);
  switch_off();
  rig.pass(1min);
  const auto events = rig.ask(amy, api::ReadEvents{}).value().events.size();
  rig.pass(24h);
  EXPECT_EQ(rig.ask(amy, api::ReadEvents{}).value().events.size(), events);
  EXPECT_THAT(rig.power_commands, IsEmpty());
}

TEST_F(PowerTest, NoJobStartsOnANodeThatIsGoingToSleepEvenAfterARestart) {
  configure();
  add_nodes(1);
  pass(200s);
  ASSERT_THAT(rig.power_commands, SizeIs(1));
  const JobId job = rig.submit(plain_job());
  EXPECT_EQ(why(job), "waiting for n1, which is going to sleep");
  rig.restart();
  boot("n1", "");
  pass(1min);
  EXPECT_EQ(rig.task(job).state, State::pending);
  EXPECT_THAT(rig.power_commands, IsEmpty());

  shut_down("n1");
  EXPECT_THAT(woken(), ElementsAre("n1"));
}

TEST_F(PowerTest, SleepOutlastsARestartAndIsNoLoss) {
  add_sleeping_nodes(1, std::string{"[hooks]\nfence = 'cut'\n"} + webhook);
  rig.pass(10min);
  rig.restart();
  rig.pass(10min);
  EXPECT_EQ(node("n1").state, NodeState::asleep);
  rig.submit(plain_job());
  EXPECT_THAT(woken(), ElementsAre("n1"));
  boot("n1");
  EXPECT_THAT(rig.fences, IsEmpty());
  EXPECT_THAT(notices(), IsEmpty());
}

TEST_F(PowerTest, AfterARestartTheNodesThatAreUpHaveTimeToReturn) {
  add_sleeping_nodes(2);
  boot("n2");
  up.clear();
  rig.restart();
  const JobId job = rig.submit(plain_job());
  pass(3s);
  boot("n2");
  pass(20s);
  EXPECT_EQ(rig.task(job).state, State::running);
  EXPECT_THAT(woken(), IsEmpty());
}

TEST_F(PowerTest, ANodeThatMayRunJobsIsStillFencedWhenItIsLost) {
  configure("[hooks]\nfence = 'cut'");
  rig.add_node("n1");
  rig.submit(plain_job());
  rig.pass(5min);
  EXPECT_THAT(rig.fences, SizeIs(1));
  EXPECT_THAT(rig.ask(root_uid, api::Resume{.nodes = {"n1"}}), IsAccepted());
  EXPECT_THAT(woken(), IsEmpty());
}

TEST_F(PowerTest, AHostThatIsSuspendedNeedNotHangUp) {
  configure();
  add_nodes(1);
  pass(200s);
  up.clear();
  rig.answer_power_command("");
  const JobId job = rig.submit(plain_job());
  pass(10s);
  EXPECT_THAT(woken(), ElementsAre("n1"));
  rig.send(rig.workers["n1"], link::Heartbeat{});
  EXPECT_THAT(rig.workers["n1"].take<link::Reset>(), SizeIs(1));
  boot("n1", "");
  EXPECT_EQ(rig.task(job).state, State::running);
}

TEST_F(PowerTest, ASleepCommandThatFailsIsToldOnceAndTheNodeWorksOn) {
  configure(webhook);
  add_nodes(1);
  pass(200s);
  const JobId job = rig.submit(plain_job());
  rig.answer_power_command(fail("the command ended with status 1: no route to bmc1"));
  pass(3s);
  EXPECT_EQ(rig.task(job).state, State::pending);
  pass(5s);
  EXPECT_EQ(rig.task(job).state, State::running);
  EXPECT_EQ(node("n1").power_fault, "did not go to sleep: the command ended with status 1");
  EXPECT_THAT(event_details(), Each(Not(HasSubstr("bmc1"))));
  EXPECT_THAT(notices(), testing::UnorderedElementsAre(AllOf(HasSubstr("sleep_failed"), Not(HasSubstr("bmc1"))),
                                                       HasSubstr("no route to bmc1")));

  rig.send(rig.workers["n1"], rig.exit_of(job, 0));
  pass(9min);
  EXPECT_THAT(rig.power_commands, IsEmpty());
  pass(70s);
  rig.answer_power_command(fail("no route"));
  pass(10s);
  EXPECT_EQ(node("n1").state, NodeState::idle);
  EXPECT_THAT(notices(), IsEmpty());
}

TEST_F(PowerTest, ASleepCommandIsJudgedByItsEffect) {
  configure();
  add_nodes(2);
  pass(200s);
  shut_down(rig.answer_power_command(fail("connection closed by remote host")).node);
  rig.answer_power_command("");
  pass(1min);
  EXPECT_EQ(node("n2").reason, "going to sleep");
  pass(1min);
  EXPECT_EQ(node("n1").state, NodeState::asleep);
  EXPECT_EQ(node("n1").power_fault, "");
  EXPECT_EQ(node("n2").state, NodeState::idle);
  EXPECT_EQ(node("n2").power_fault, "did not go to sleep: it was still up after 2m");
}

TEST_F(PowerTest, NoNodeIsWokenOrUsedWhileItsSleepCommandRuns) {
  configure();
  add_nodes(1);
  pass(200s);
  shut_down("n1");
  const JobId job = rig.submit(plain_job());
  pass(20s);
  boot("n1");
  pass(20s);
  EXPECT_THAT(rig.power_commands, SizeIs(1));
  EXPECT_EQ(rig.task(job).state, State::pending);
  rig.answer_power_command(fail("it took too long"));
  pass(1s);
  EXPECT_EQ(rig.task(job).state, State::running);
}

TEST_F(PowerTest, ANodeThatFailsToWakeIsNamedAndAnotherIsTried) {
  add_sleeping_nodes(3, webhook);
  const JobId job = rig.submit(plain_job());
  pass(1s);
  EXPECT_EQ(rig.answer_power_command(fail("the command ended with status 1: no such host: bmc1")).node, "n1");
  EXPECT_EQ(node("n1").state, NodeState::down);
  EXPECT_EQ(node("n1").reason, "did not wake: the command ended with status 1");
  EXPECT_THAT(event_details(), Each(Not(HasSubstr("bmc1"))));
  EXPECT_THAT(notices(),
              testing::UnorderedElementsAre(AllOf(HasSubstr("wake_failed"), Not(HasSubstr("bmc1"))),
                                            AllOf(HasSubstr("n1 did not wake"), HasSubstr("no such host: bmc1"))));

  EXPECT_THAT(woken(), ElementsAre("n2"));
  pass(30s);
  EXPECT_EQ(rig.answer_power_command(fail("it is on already")).node, "n2");
  EXPECT_EQ(node("n2").reason, "waking");
  pass(90s);
  EXPECT_EQ(node("n2").power_fault, "did not wake: it did not connect within 2m");
  EXPECT_THAT(woken(), Contains("n3"));
  boot("n3");
  EXPECT_EQ(rig.task(job).state, State::running);

  rig.restart();
  EXPECT_EQ(node("n1").power_fault, "did not wake: the command ended with status 1");
  boot("n1");
  EXPECT_EQ(node("n1").state, NodeState::idle);
  EXPECT_EQ(node("n1").power_fault, "");
}

TEST_F(PowerTest, OneThatHasFailedIsTriedAgainOnlyWhileNoOtherWillDo) {
  add_sleeping_nodes(2);
  JobRequest on_n1 = plain_job();
  on_n1.demand.parts[0].required_nodes = {"n1"};
  const JobId job = rig.submit(on_n1);
  pass(1s);
  rig.answer_power_command(fail("the command ended with status 1: no such host"));
  EXPECT_EQ(why(job), "waiting for n1, which did not wake: the command ended with status 1");
  for (const Duration pause : {1min, 2min}) {
    pass(pause - 5s);
    EXPECT_THAT(rig.power_commands, IsEmpty());
    pass(5s);
    EXPECT_THAT(woken(), ElementsAre("n1"));
  }
  configure("", "mended");
  pass(1s);
  EXPECT_EQ(rig.answer_power_command("").command, "mended");

  ASSERT_THAT(rig.ask(amy, api::Control{.jobs = {{job}}}), IsAccepted());
  rig.pass(3h);
  rig.submit(plain_job());
  EXPECT_THAT(woken(), ElementsAre("n2"));
}

TEST_F(PowerTest, UseOfTheHostStartsTheIdleTimeAfresh) {
  configure();
  add_nodes(1);
  use["n1"] = "karen is logged in\x1b";
  pass(10min);
  EXPECT_THAT(node("n1").reason, testing::AllOf(HasSubstr("stays awake: karen is logged in"), Not(HasSubstr("\x1b"))));
  use.clear();
  pass(110s);
  EXPECT_THAT(rig.power_commands, IsEmpty());
  pass(80s);
  EXPECT_THAT(switch_off(), ElementsAre("n1"));
}

TEST_F(PowerTest, ANodeThatDoesNotSayThatItIsUnusedStaysAwake) {
  configure();
  rig.pass(10min, {&rig.add_node("n1")});
  EXPECT_THAT(rig.power_commands, IsEmpty());
}

TEST_F(PowerTest, SomeNodesNeverSleep) {
  configure("nodes = 'name!=n1'\n[[nodes]]\nnames = 'n2'\nowners = 'user1001'");
  add_nodes(8);
  book({.start = rig.now, .end = rig.now + 1h, .nodes = {"n2"}, .reclaims = true});
  ASSERT_TRUE(rig.ask(root_uid, api::Drain{.nodes = {"n5"}}));
  ASSERT_TRUE(rig.ask(root_uid, api::AddWindow{{.start = rig.now, .end = rig.now + 1h, .nodes = {"n6"}}}));
  JobRequest sends = plain_job();
  sends.hold = true;
  sends.launch.transfer = Transfer{.fetch = {{.source = "*.pt"}}};
  const auto reply = rig.request_via(rig.workers["n7"], amy, {.body = api::Submit{.submission = {.jobs = {sends}}}});
  ASSERT_TRUE(std::holds_alternative<api::Submitted>(reply.body));
  rig.restart([](Tables& tables) {
    Records records{tables};
    StoredNode local = records.all<StoredNode>().back();
    local.grant.local = true;
    records.save(local);
  });
  for (const char* name : {"n1", "n2", "n5", "n6", "n7", "n8"}) {
    boot(name);
  }
  rig.connect(rig.workers["n3"], {.hardware = {.capabilities = {Capability::steps}}});
  rig.connect(rig.workers["n4"], {.hardware = {.gpus = {{}}}, .health = {.busy_cards = {0}}});

  pass(5min);
  EXPECT_THAT(rig.power_commands, IsEmpty());
  EXPECT_EQ(node("n2").reason, "stays awake: its owners have it");
  EXPECT_THAT(node("n3").reason, HasSubstr("too old"));
  EXPECT_THAT(node("n4").reason, HasSubstr("GPU"));
  EXPECT_EQ(node("n7").reason, "stays awake: jobs need its files");
  EXPECT_EQ(node("n8").reason, "stays awake: it runs a master");

  ASSERT_TRUE(rig.ask(amy, api::Control{.jobs = {{std::get<api::Submitted>(reply.body).ids.at(0)}}}));
  pass(200s);
  EXPECT_THAT(switch_off(), ElementsAre("n7"));
}

TEST_F(PowerTest, OneUsersWorkerCannotHaveAHostSwitchedOff) {
  configure();
  rig.connect(rig.join("fileserver", amy));
  up.insert("fileserver");
  pass(5min);
  EXPECT_THAT(rig.power_commands, IsEmpty());
  EXPECT_EQ(node("fileserver").reason, "stays awake: it serves only one user");
}

TEST_F(PowerTest, NoNodeSleepsWithACardThatJobsWouldNotWakeItFor) {
  configure();
  const link::Health failed{.busy_cards = {0}, .gpu_fault = {.reason = "no driver", .cards = {0}}};
  rig.connect(rig.join("n1"), {.hardware = {.gpus = {{}}}});
  rig.connect(rig.join("n2"), {.hardware = {.gpus = {{}}}, .health = failed});
  up = {"n1", "n2"};
  pass(200s);
  ASSERT_THAT(rig.power_commands, SizeIs(1));
  rig.send(rig.workers["n1"], failed);
  rig.disconnect(rig.workers["n1"]);
  up.erase("n1");
  rig.answer_power_command("");

  JobRequest job = plain_job();
  job.demand.parts.front().gpus = one_gpu;
  rig.submit(job);
  EXPECT_THAT(woken(), ElementsAre("n1"));
}

TEST_F(PowerTest, ABookingWakesItsNodesAheadOfTimeAndKeepsThemUp) {
  add_sleeping_nodes(3);
  book({.start = rig.now + 1h, .end = rig.now + 70min, .amount = {.cpus = Cpus{6}}});
  rig.pass(57min);
  EXPECT_THAT(rig.power_commands, IsEmpty());
  rig.pass(61s);
  const Names booked = woken();
  ASSERT_THAT(booked, SizeIs(2));
  std::ranges::for_each(booked, [&](const std::string& name) { boot(name); });
  pass(14min);
  EXPECT_THAT(rig.power_commands, IsEmpty());
  pass(2min);
  EXPECT_EQ(switch_off(), booked);
}

TEST_F(PowerTest, AJobThatMayNotBeginYetWakesANodeWhenItMay) {
  add_sleeping_nodes(1);
  JobRequest later = plain_job();
  later.begin = rig.now + 1h;
  rig.submit(later);
  rig.pass(59min);
  EXPECT_THAT(rig.power_commands, IsEmpty());
  rig.pass(61s);
  EXPECT_THAT(woken(), ElementsAre("n1"));
}

TEST_F(PowerTest, AWideJobKeepsTheNodesThatItHasGathered) {
  add_sleeping_nodes(2);
  boot("n1");
  const JobId in_the_way = rig.submit(plain_job());
  const JobId wide = rig.submit(plain_job(4, 2));
  EXPECT_THAT(woken(), ElementsAre("n2"));
  boot("n2");
  pass(10min);
  EXPECT_THAT(rig.power_commands, IsEmpty());
  rig.send(rig.workers["n1"], rig.exit_of(in_the_way, 0));
  EXPECT_EQ(rig.task(wide).state, State::running);
}

TEST_F(PowerTest, ResumingWakesANodeEvenIfItOnlySeemsToBeDown) {
  add_sleeping_nodes(2);
  ASSERT_TRUE(rig.ask(root_uid, api::Drain{.nodes = {"n1", "n2"}, .reason = "fan"}));
  rig.submit(plain_job());
  EXPECT_THAT(woken(), IsEmpty());
  EXPECT_THAT(node("n1").reason, HasSubstr("drained: fan"));
  boot("n2");
  shut_down("n2");
  EXPECT_EQ(node("n2").state, NodeState::down);
  ASSERT_TRUE(rig.ask(root_uid, api::Resume{.nodes = {"n1", "n2"}}));
  EXPECT_THAT(woken(), ElementsAre("n1", "n2"));
}

TEST_F(PowerTest, TakingPowerOutOfTheSiteFileWakesEveryNode) {
  add_sleeping_nodes(2);
  configure("nodes = 'name=n2'", "newer");
  EXPECT_THAT(woken(), ElementsAre("n1"));
  boot("n1");
  apply_site("");
  up.clear();
  rig.restart();
  boot("n1");
  pass(1s);
  EXPECT_EQ(rig.answer_power_command("").command, "newer");
  boot("n2");
  pass(5min);
  EXPECT_THAT(rig.power_commands, IsEmpty());
  EXPECT_EQ(node("n2").state, NodeState::idle);
}

TEST_F(PowerTest, ANodeThatIsAsleepCanBeRemoved) {
  add_sleeping_nodes(1);
  rig.submit(plain_job());
  pass(1s);
  ASSERT_THAT(rig.ask(root_uid, api::RemoveNodes{.nodes = {"n1"}}), IsAccepted());
  rig.answer_power_command(fail("gone"));
  rig.pass(10min);
  EXPECT_THAT(rig.power_commands, IsEmpty());
  EXPECT_THAT(rig.ask(amy, api::ListNodes{}).value().nodes, IsEmpty());
}

TEST_F(PowerTest, OverflowIsAskedOnlyForWhatWakingCannotGive) {
  add_sleeping_nodes(1, "[[overflow]]\nsubmit = 'sbatch'\nmax_workers = 5\nhardware.cpus = 4");
  rig.submit(plain_job());
  pass(1s);
  EXPECT_THAT(rig.provision_requests, IsEmpty());
  rig.answer_power_command(fail("no such host"));
  pass(1s);
  EXPECT_THAT(rig.provision_requests, SizeIs(1));
}

TEST_F(PowerTest, AskingForAJobsFilesWakesItsNode) {
  configure();
  add_nodes(1);
  const JobId job = rig.submit(plain_job());
  rig.send(rig.workers["n1"], rig.exit_of(job, 0));
  pass(200s);
  switch_off();
  EXPECT_THAT(rig.ask(amy, api::OpenStream{.task = job, .service = {api::ReadOutput{}}}),
              IsRefusedWith("n1 is asleep, and is now being woken"));
  EXPECT_THAT(woken(), ElementsAre("n1"));
}

}  // namespace
}  // namespace allot
