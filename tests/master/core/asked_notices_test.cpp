#include "common/text/lists.h"
#include "master/core/effects/posts.h"
#include "tests/master/core/accounting/books.h"

namespace allot {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

auto has_both(const char* one, const char* other) { return AllOf(HasSubstr(one), HasSubstr(other)); }

class AskedNotices : public testing::Test {
 protected:
  AskedNotices() { configure(rig, "[[notify]]\nwebhook = 'https://chat/lab'"); }
  JobId submit(const MailRequest& mail, NotifyRequest notify = {}, const char* indices = nullptr) {
    JobRequest job = plain_job(1);
    job.mail = mail;
    job.notify = notify;
    job.dependencies = dependencies;
    job.array = indices == nullptr ? std::nullopt : std::optional{parse_array(indices).value()};
    return rig.submit(job);
  }
  void end_running(const Outcome& outcome) {
    for (const link::StartRun& start : n1.take<link::StartRun>()) {
      rig.send(n1, link::RunEnded{.run = start.run.id, .time = rig.now, .outcome = outcome});
    }
  }
  // Each post whole and led by its webhook, and of a mail its subject.
  std::vector<std::string> sent() {
    std::vector<std::string> all;
    while (!rig.deliveries.empty()) {
      const Delivery one = rig.answer_delivery("HTTP/1.1 200");
      all.push_back(one.webhook.empty() ? split(one.message, '\n').at(1) : one.webhook + " " + one.message);
    }
    return all;
  }

  Rig rig;
  Rig::Worker& n1 = rig.add_node("n1");
  std::vector<Dependency> dependencies;
};

TEST_F(AskedNotices, AnArrayIsOnePostForEachEvent) {
  submit({}, {.on_begin = true, .on_end = true, .on_requeue = true}, "1-50");
  end_running({.ending = Ending::maintenance});
  run_all(rig, n1);
  EXPECT_THAT(sent(), ElementsAre(HasSubstr("of user1001 has begun"), HasSubstr(R"("event":"requeued")"),
                                  HasSubstr("completed: 50 completed, 0 failed")));
}

TEST_F(AskedNotices, OnlyWhatWasAskedForIsPosted) {
  submit({});
  submit({}, {.on_failure = true});
  end_running({.exit_code = 0});
  submit({}, {.on_failure = true});
  end_running({.exit_code = 3});
  EXPECT_THAT(sent(), ElementsAre(AllOf(HasSubstr("on n1: exited with code 3"), HasSubstr(R"("jobs":["3"])"))));
}

TEST_F(AskedNotices, AWarningIsPostedAlsoWhereNoMailIsWanted) {
  JobRequest job = plain_job();
  job.demand.time_limit = 1h;
  job.mail.no_notices = job.notify.on_warning = true;
  rig.submit(job);
  rig.pass(55min, {&n1});
  EXPECT_THAT(sent(), ElementsAre(HasSubstr("reaches its time limit")));
}

TEST_F(AskedNotices, EachWebhookHearsItsOwnPart) {
  configure(rig, R"(notify = [{webhook = "https://chat/amy", users = "user1001", alerts = false},
                              {webhook = "https://chat/admins", jobs = false}])");
  JobRequest job = plain_job(1);
  job.notify.on_end = true;
  const api::Submit request{.submission = {.jobs = {job}}};
  EXPECT_THAT(rig.ask(amy, request).value().warnings, IsEmpty());
  EXPECT_THAT(rig.ask(bob, request).value().warnings, ElementsAre(HasSubstr("--notify has no effect")));
  run_all(rig, n1);
  EXPECT_THAT(sent(), ElementsAre(HasSubstr("chat/amy")));

  rig.add_node("n2");
  rig.pass(6min);
  EXPECT_THAT(sent(), ElementsAre(AllOf(HasSubstr("chat/admins"), HasSubstr("nodes n[1-2] is unreachable"))));
  rig.connect(n1, {.health = {.fault = "no /home"}});
  EXPECT_THAT(sent(), ElementsAre(HasSubstr("n1 is back"), HasSubstr("n1 has drained itself: no /home")));
}

TEST_F(AskedNotices, AGpuFaultIsPostedWhenItBeginsAndNotWhenItIsWordedAnew) {
  rig.send(n1, link::Health{.gpu_fault = {.reason = "it fell off the bus"}});
  EXPECT_THAT(sent(), ElementsAre(has_both("gpu_failed", "Node n1 has a GPU fault: it fell off the bus")));
  rig.send(n1, link::Health{.gpu_fault = {.reason = "it does not answer"}});
  rig.send(n1, link::Health{});
  EXPECT_THAT(sent(), IsEmpty());
  rig.send(n1, link::Health{.gpu_fault = {.reason = "it is too hot"}});
  EXPECT_THAT(sent(), ElementsAre(has_both("gpu_failed", "too hot")));
}

TEST_F(AskedNotices, AFenceThatKeepsFailingIsPostedOnceAndWithoutWhatItPrinted) {
  configure(rig, "hooks.fence = 'off'\n[[notify]]\nwebhook = 'https://chat/lab'");
  submit({});
  rig.pass(6min);
  EXPECT_THAT(sent(), testing::Contains(HasSubstr("node_lost")));
  rig.answer_fence(fail("the password hunter2 is wrong"));
  EXPECT_THAT(sent(),
              ElementsAre(AllOf(has_both("fence_failed", "Node n1 could not be fenced"), Not(HasSubstr("hunter2")))));
  rig.pass(6min);
  rig.answer_fence(fail("no route"));
  EXPECT_THAT(sent(), IsEmpty());
}

TEST_F(AskedNotices, ADiskThatIsNearlyFullIsPostedOnceADay) {
  rig.pass(2min, {&n1});
  EXPECT_THAT(sent(), IsEmpty());
  rig.host.has_disk_space = false;
  rig.pass(2min, {&n1});
  EXPECT_THAT(sent(), ElementsAre(has_both("disk_low", "disk on head is nearly full")));
  rig.pass(2min, {&n1});
  EXPECT_THAT(sent(), IsEmpty());
  rig.now += 24h;
  rig.finish_turn();
  EXPECT_THAT(sent(), testing::Contains(HasSubstr("disk_low")));
}

TEST_F(AskedNotices, WithArrayTasksEachTaskIsMailedAndThoseThatNeverRanShareOne) {
  const JobId array = submit({.on_begin = true, .on_end = true, .for_each_task = true}, {}, "1-1000%1");
  end_running({.exit_code = 0});
  ASSERT_TRUE(rig.ask(amy, api::Control{.jobs = {{array}}}));
  end_running({.ending = Ending::cancelled});
  EXPECT_THAT(sent(), ElementsAre(has_both("Job 1_1 ", "has begun"), has_both("Job 1_1 ", "completed"),
                                  has_both("Job 1_2 ", "has begun"), has_both("Job 1_3 ", "with 997 other tasks"),
                                  has_both("Job 1_2 ", "cancelled")));
}

TEST_F(AskedNotices, TheTimeLimitAndAnInvalidDependencyAreNotJustAnyFailure) {
  const MailRequest mail{.on_time_limit = true, .on_invalid_dependency = true};
  submit(mail);
  end_running({.exit_code = 1});
  EXPECT_THAT(sent(), IsEmpty());

  submit(mail);
  submit(mail, {}, "1-3");
  end_running({.ending = Ending::time_limit});
  EXPECT_THAT(sent(), ElementsAre(has_both("Job 2 ", "failed"), has_both("Job 3_1 ", "reached the time limit")));

  dependencies = {{{{.job = {submit({})}}}}};
  submit(mail);
  submit(mail, {}, "1-1000");
  end_running({.exit_code = 1});
  EXPECT_THAT(sent(), testing::UnorderedElementsAre(HasSubstr("cancelled"), HasSubstr("can never start")));
}

TEST(ChatText, MentionsNobodyAndHasNoMarkupOrLink) {
  const std::string shown =
      chat_text("<!channel> <@U1> @here &lt; *a* _b_ c__d ~e~ `f` ||g|| #h $i$ :smile: [j](k) https://l m.org\n> n");
  for (const char* active :
       {"<", ">", "@", "&", "*", "_", "~", "`", "|", "#", "$", ":smile", "://", "](", ".org", "\n"}) {
    EXPECT_THAT(shown, Not(HasSubstr(active)));
  }
  const std::string plain = "[lab] Job 12_3 (fit_2-größe) failed on n[1-2] at 08:00: it used 1.5G.";
  EXPECT_EQ(chat_text(plain), plain);
}

}  // namespace
}  // namespace allot
