#include "tests/common/results.h"
#include "tests/master/core/rig.h"

namespace allot {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

// The test is also the larger cluster.
class OverflowTest : public testing::Test {
 protected:
  void configure(const std::string& keys = "", int max_workers = 3, const std::string& command = "sbatch") {
    const auto text = fmt::format("[[overflow]]\nname = 'big'\nsubmit = '{}'\nmax_workers = {}\nhardware.cpus = 4\n{}",
                                  command, max_workers, keys);
    ASSERT_THAT(rig.ask(root_uid, api::ApplySite{.text = text}), IsAccepted());
  }

  // Lets every submit command succeed, until the master runs no more.
  std::vector<ProvisionRequest> queue_up() {
    std::vector<ProvisionRequest> queued;
    for (rig.pass(1s); !rig.provision_requests.empty();) {
      queued.push_back(rig.answer_provision_request("Submitted batch job 7"));
    }
    return queued;
  }

  bool can_join(const ProvisionRequest& request, const std::string& name) {
    Rig::Worker& worker = rig.workers[name] = {.name = name, .key = digest(name + request.token)};
    rig.send_raw({.name = name, .key = joining_key(request.token)},
                 {.body = link::Join{.node = name, .key = worker.key, .uid = root_uid}});
    return !worker.take<link::Joined>().empty();
  }

  Rig::Worker& arrive(const ProvisionRequest& request, std::optional<Duration> time_left = {}) {
    EXPECT_TRUE(can_join(request, request.node));
    rig.connect(rig.workers[request.node], {.time_left = time_left});
    return rig.workers[request.node];
  }

  JobId submit_for(Duration time_limit, std::int64_t cpus = 4) {
    JobRequest job = plain_job(cpus);
    job.demand.time_limit = time_limit;
    return rig.submit(job);
  }

  void submit_many(int count, const JobRequest& job) {
    for (int submitted = 0; submitted < count; ++submitted) {
      rig.submit(job);
    }
  }

  std::vector<NodeView> nodes() { return rig.ask(amy, api::ListNodes{})->nodes; }

  Rig rig;
};

TEST_F(OverflowTest, SendsForAsManyWorkersAsTheJobsFillUpToTheMaximum) {
  configure();
  EXPECT_THAT(queue_up(), IsEmpty());
  submit_many(5, plain_job(1));
  EXPECT_THAT(queue_up(), SizeIs(2));
  submit_many(3, plain_job(1));
  EXPECT_THAT(queue_up(), IsEmpty());
  submit_many(50, plain_job(1));
  EXPECT_THAT(queue_up(), SizeIs(1));
  rig.restart();
  EXPECT_THAT(queue_up(), IsEmpty());
}

TEST_F(OverflowTest, JobsThatCouldNotStartOnAWorkerBringNone) {
  configure("[resources]\nlicence = 1");
  rig.add_node("n1");
  JobRequest licensed = plain_job();
  licensed.demand.counted = {{"licence", 1}};
  const JobId running = rig.submit(licensed);
  std::vector jobs{licensed, plain_job(), plain_job(), plain_job(), plain_job()};
  jobs[1].hold = true;
  jobs[2].begin = rig.now + 1h;
  jobs[3].dependencies = {{.any_of = {{.job = {running}}}}};
  jobs[4].demand.parts.front().selector = "!big";
  for (const JobRequest& job : jobs) {
    rig.submit(job);
  }
  EXPECT_THAT(queue_up(), IsEmpty());
  rig.submit(plain_job());
  EXPECT_THAT(queue_up(), SizeIs(1));
}

TEST_F(OverflowTest, AllWorkersAreSentToOnePortOfANamedInterface) {
  int free_port = 4000;
  rig.host.bind = [&](const std::string& address) {
    return address == "ib0:0" ? fmt::format("192.0.2.1:{}", free_port++) : address;
  };
  configure("listen = 'ib0'");
  submit_many(2, plain_job());
  const std::vector<ProvisionRequest> queued = queue_up();
  ASSERT_THAT(queued, SizeIs(2));
  for (const ProvisionRequest& request : queued) {
    EXPECT_EQ(must(Token::parse(request.token)).endpoint, "tcp://192.0.2.1:4000");
  }
}

TEST_F(OverflowTest, AQueuesLimitBoundsTheWorkers) {
  configure("[[queues]]\nname = 'main'\nmax_running_per_user = 2");
  submit_many(9, plain_job());
  EXPECT_THAT(queue_up(), SizeIs(2));
}

TEST_F(OverflowTest, RefusesWhatNoWorkerCouldRun) {
  configure("lifetime = '1h'");
  const auto submitted = [&](JobRequest job, std::optional<Duration> limit) {
    job.demand.time_limit = limit;
    return rig.ask(amy, api::Submit{.submission = {.jobs = {job}}});
  };
  EXPECT_THAT(submitted(plain_job(4, 3), 58min), IsAccepted());
  EXPECT_THAT(submitted(plain_job(5), 1min), IsRefusedWith("5 cpus"));
  EXPECT_THAT(submitted(plain_job(4, 4), 1min), IsRefusedWith("4 nodes"));
  EXPECT_THAT(submitted(plain_job(), 59min), IsRefusedWith("jobs of 58m"));
  EXPECT_THAT(submitted(plain_job(), std::nullopt), IsRefusedWith("no time limit"));
}

TEST_F(OverflowTest, AJobTooLongForAnOldWorkerGetsANewOne) {
  configure("lifetime = '1h'\nidle_time = '10m'", 1);
  const JobId first = submit_for(50min);
  Rig::Worker& old = arrive(queue_up().at(0), 1h);
  rig.pass(30min, {&old});
  const JobId longer = submit_for(40min);
  const JobId brief = submit_for(20min);
  rig.send(old, rig.exit_of(first, 0));
  EXPECT_EQ(rig.task(brief).state, State::running);
  EXPECT_THAT(rig.task(longer).reason, HasSubstr("remaining time"));

  rig.send(old, rig.exit_of(brief, 0));
  rig.pass(10min, {&old});
  arrive(queue_up().at(0), 1h);
  EXPECT_EQ(rig.task(longer).state, State::running);
}

TEST_F(OverflowTest, AnIdleWorkerIsDismissedAndNeitherItsKeyNorItsTokenWorksAgain) {
  configure();
  const JobId job = rig.submit(plain_job());
  const ProvisionRequest request = queue_up().at(0);
  EXPECT_FALSE(can_join(request, "n1"));
  Rig::Worker& worker = arrive(request);
  rig.send(worker, rig.exit_of(job, 0));
  rig.pass(119s, {&worker});
  EXPECT_THAT(nodes(), SizeIs(1));
  rig.pass(2s);
  EXPECT_THAT(worker.take<link::Dismissed>(), SizeIs(1));
  EXPECT_THAT(nodes(), IsEmpty());

  rig.restart();
  rig.send_raw(worker, {.body = link::Hello{}});
  EXPECT_THAT(worker.take<link::Refused>(), SizeIs(1));
  EXPECT_FALSE(can_join(request, request.node));
}

TEST_F(OverflowTest, AnIdleWorkerStaysForAWideJobThatAwaitsItsFellow) {
  configure();
  const JobId wide = rig.submit(plain_job(4, 2));
  const std::vector<ProvisionRequest> queued = queue_up();
  Rig::Worker& first = arrive(queued.at(0));
  rig.pass(1h, {&first});
  arrive(queued.at(1));
  EXPECT_EQ(rig.task(wide).state, State::running);
}

TEST_F(OverflowTest, AWorkerThatLeavesOrIsLostIsReplaced) {
  configure("", 1);
  JobRequest request = plain_job();
  request.requeue_on_silence = true;
  const JobId job = rig.submit(request);
  rig.send(arrive(queue_up().at(0)), link::Leaving{});
  arrive(queue_up().at(0));
  rig.restart();
  rig.pass(4min);
  EXPECT_THAT(queue_up(), IsEmpty());
  rig.pass(2min);
  arrive(queue_up().at(0));
  EXPECT_EQ(rig.task(job).run->id.attempt, next(next(first_attempt)));
}

TEST_F(OverflowTest, ASilentWorkerKeepsItsJobUntilItsLifetimeIsOver) {
  configure("lifetime = '1h'\n[hooks]\nfence = 'off'", 1);
  const JobId job = submit_for(58min);
  arrive(queue_up().at(0), 1h);
  rig.restart();
  rig.pass(59min);
  EXPECT_EQ(rig.task(job).state, State::running);
  EXPECT_THAT(queue_up(), IsEmpty());
  rig.pass(2min);
  arrive(queue_up().at(0), 1h);
  EXPECT_EQ(rig.task(job).run->id.attempt, next(first_attempt));
  EXPECT_THAT(rig.fences, IsEmpty());
}

TEST_F(OverflowTest, AFailingCommandIsTriedEverMoreRarelyAndTheJobSaysWhy) {
  configure();
  const JobId job = rig.submit(plain_job(4, 3));
  rig.pass(1s);
  for (const Duration pause : {5s, 10s, 20s}) {
    ASSERT_THAT(rig.provision_requests, SizeIs(1));
    const ProvisionRequest failed = rig.answer_provision_request(fail("invalid account"));
    EXPECT_FALSE(can_join(failed, failed.node));
    rig.restart();
    rig.pass(pause - 1s);
    EXPECT_THAT(rig.provision_requests, IsEmpty());
    EXPECT_THAT(rig.task(job).reason, HasSubstr("invalid account"));
    rig.pass(2s);
  }
  rig.answer_provision_request(fail("invalid account"));
  configure("", 3, "sbatch --account=lab");
  EXPECT_THAT(queue_up(), SizeIs(3));
}

TEST_F(OverflowTest, AWorkerThatNeverComesIsGivenUp) {
  configure("max_wait = '1h'", 1);
  rig.submit(plain_job());
  rig.pass(1s);
  const ProvisionRequest unconfirmed = std::exchange(rig.provision_requests, {}).at(0);
  rig.restart();
  rig.pass(9min);
  EXPECT_THAT(queue_up(), IsEmpty());
  rig.pass(2min);
  const ProvisionRequest queued = queue_up().at(0);
  rig.pass(59min);
  EXPECT_THAT(queue_up(), IsEmpty());
  rig.pass(2min);
  EXPECT_THAT(queue_up(), SizeIs(1));
  EXPECT_FALSE(can_join(unconfirmed, "big-1"));
  EXPECT_FALSE(can_join(queued, "big-1"));
}

TEST_F(OverflowTest, UselessWorkersAreNotReplacedAtOnce) {
  configure("lifetime = '1h'\nidle_time = '1s'", 1);
  const JobId job = submit_for(50min);
  arrive(queue_up().at(0), 10min);
  rig.pass(3s);
  EXPECT_THAT(rig.provision_requests, IsEmpty());
  EXPECT_THAT(rig.task(job).reason, HasSubstr("could run none"));
}

TEST_F(OverflowTest, WorkersOfARemovedEntryFinishTheirJobsAndGo) {
  configure();
  const JobId job = rig.submit(plain_job());
  rig.submit(plain_job());
  const std::vector<ProvisionRequest> queued = queue_up();
  Rig::Worker& worker = arrive(queued.at(0));
  ASSERT_THAT(rig.ask(root_uid, api::ApplySite{}), IsAccepted());
  EXPECT_FALSE(can_join(queued.at(1), queued.at(1).node));
  rig.pass(1min, {&worker});
  rig.send(worker, rig.exit_of(job, 0));
  rig.pass(1s);
  EXPECT_EQ(rig.task(job).state, State::completed);
  EXPECT_THAT(nodes(), IsEmpty());
}

}  // namespace
}  // namespace allot
