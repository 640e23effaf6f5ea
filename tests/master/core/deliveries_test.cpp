#include "master/core/effects/deliveries.h"

#include "tests/master/core/rig.h"
#include "tests/support/memory_tables.h"

namespace allot {
namespace {

void end_a_job_that_wants_mail(Rig& rig) {
  JobRequest job = plain_job();
  job.mail.on_end = true;
  ASSERT_TRUE(rig.ask(amy, api::Control{.jobs = {{rig.submit(job)}}}));
}

TEST(Deliveries, MailOutlastsARestartUntilItIsSent) {
  Rig rig;
  rig.add_node("n1");
  ASSERT_TRUE(rig.ask(root_uid, api::Drain{.nodes = {"n1"}}));
  end_a_job_that_wants_mail(rig);
  rig.restart();
  EXPECT_THAT(rig.answer_delivery("").message, testing::HasSubstr("To: user1001\n"));

  rig.restart();
  EXPECT_THAT(rig.deliveries, testing::IsEmpty());
}

class MailQueue : public testing::Test {
 protected:
  void post(Uid sender, std::size_t count) {
    outbox.mail.insert(outbox.mail.end(), count, Mail{.sender = sender, .to = fmt::format("user{}", sender)});
    deliveries.advance(settings, now);
  }
  Delivery answer_oldest(const Result<std::string>& outcome) {
    Delivery oldest = outbox.deliveries.at(0);
    outbox.deliveries.erase(outbox.deliveries.begin());
    deliveries.on_delivered(oldest.id, outcome, now);
    deliveries.advance(settings, now);
    return oldest;
  }
  void wake() {
    now = deliveries.wake_at().value();
    deliveries.advance(settings, now);
  }

  Time now{std::chrono::days{20'000}};
  Site settings;
  MemoryTables tables;
  Records records{tables};
  Outbox outbox;
  Deliveries deliveries{records, outbox};
};

TEST_F(MailQueue, AFailureIsTriedAgainLaterWithTodaysSendmail) {
  post(amy, 1);
  answer_oldest(fail("no route"));
  EXPECT_THAT(outbox.deliveries, testing::IsEmpty());
  EXPECT_EQ(deliveries.failing().at(0).cause, "no route");

  settings.mail.sendmail = "/opt/sendmail";
  wake();
  EXPECT_EQ(answer_oldest("").sendmail, "/opt/sendmail");
  EXPECT_THAT(records.all<StoredDelivery>(), testing::IsEmpty());
  EXPECT_THAT(deliveries.failing(), testing::IsEmpty());
}

TEST_F(MailQueue, WhatNeverSucceedsIsGivenUpAfterDaysAndLoggedTwice) {
  const Time posted = now;
  post(amy, 1);
  for (answer_oldest(fail("no route")); deliveries.wake_at(); answer_oldest(fail("no route"))) {
    wake();
  }
  EXPECT_GE(now, posted + Deliveries::longest_wait);
  EXPECT_THAT(records.all<StoredDelivery>(), testing::IsEmpty());
  EXPECT_THAT(outbox.warnings, testing::ElementsAre(testing::HasSubstr("tried again"), testing::HasSubstr("dropped")));
}

TEST_F(MailQueue, OneUsersFloodIsBoundedAndNeitherDropsNorDelaysAnothersMail) {
  post(amy, Deliveries::most_of_one_sender + 7);
  post(bob, 1);
  EXPECT_THAT(outbox.warnings, testing::ElementsAre(testing::HasSubstr("dropped 7 mails of uid 1001")));

  answer_oldest("");
  EXPECT_THAT(outbox.deliveries.back().message, testing::HasSubstr("To: user1002"));
}

TEST_F(MailQueue, WithoutASendmailNoticesAreGivenUpSoonAndLoggedOnce) {
  outbox.mail.assign(3, Mail{.sender = amy, .to = "amy", .unasked = true});
  deliveries.advance(settings, now);
  const Time posted = now;
  while (!records.all<StoredDelivery>().empty()) {
    if (outbox.deliveries.empty()) {
      wake();
    }
    answer_oldest(fail("no sendmail"));
  }
  EXPECT_LT(now - posted, std::chrono::hours{2});
  EXPECT_THAT(outbox.warnings, testing::ElementsAre(testing::HasSubstr("notices.mail = false")));
  EXPECT_THAT(deliveries.failing(), testing::IsEmpty());
}

class PostQueue : public MailQueue {
 protected:
  PostQueue() { settings.notify = {{.webhook = "https://first/secret"}}; }
  void post_all(const std::vector<std::string>& bodies) {
    for (const std::string& body : bodies) {
      outbox.posts.push_back({.owner = User{.uid = amy, .name = "amy"}, .json = body});
    }
    deliveries.advance(settings, now);
  }
};

TEST_F(PostQueue, PostsKeepTheirOrderAndTheirPauseAcrossARestart) {
  post_all({"begin", "end"});
  answer_oldest("HTTP/1.1 500");
  wake();
  answer_oldest(fail("no route"));
  EXPECT_EQ(deliveries.wake_at(), now + std::chrono::seconds{4});

  Deliveries restarted{records, outbox};
  restarted.advance(settings, now);
  EXPECT_EQ(restarted.wake_at(), deliveries.wake_at());
  EXPECT_EQ(restarted.failing().at(0).waiting, 2);
  EXPECT_EQ(restarted.failing().at(0).cause, "no route");

  wake();
  EXPECT_EQ(answer_oldest("HTTP/1.1 429\nRetry-After: 600").message, "begin");
  EXPECT_EQ(deliveries.wake_at(), now + std::chrono::minutes{10});
  wake();
  EXPECT_EQ(answer_oldest("HTTP/1.1 204").message, "begin");
  EXPECT_EQ(answer_oldest("HTTP/1.1 200").message, "end");
  EXPECT_THAT(records.all<StoredDelivery>(), testing::IsEmpty());
  EXPECT_THAT(deliveries.failing(), testing::IsEmpty());
}

TEST_F(PostQueue, AWebhookThatHangsWithAFullQueueDelaysNeitherMailNorAnother) {
  post_all(std::vector<std::string>(Deliveries::most_of_one_sender + 3, "stuck"));
  EXPECT_THAT(outbox.warnings, testing::ElementsAre(testing::HasSubstr("dropped 3 posts")));
  ASSERT_THAT(std::exchange(outbox.deliveries, {}), testing::SizeIs(1));

  settings.notify.push_back({.webhook = "https://second"});
  post(amy, 1);
  post_all({"news"});
  EXPECT_EQ(answer_oldest("").webhook, "");
  EXPECT_EQ(answer_oldest("HTTP/1.1 200").webhook, "https://second");
}

TEST_F(PostQueue, ADeadWebhookIsTriedSeldomAndItsPostsGoAfterADay) {
  const Time posted = now;
  post_all(std::vector<std::string>(1200, "lost"));
  int tries = 0;
  for (; !outbox.deliveries.empty() || deliveries.wake_at(); tries += 1) {
    if (outbox.deliveries.empty()) {
      wake();
    }
    if (!outbox.deliveries.empty()) {
      answer_oldest("HTTP/1.1 404");
    }
  }
  EXPECT_LT(tries, 300);
  EXPECT_GE(now, posted + Deliveries::longest_wait_of_a_post);
  EXPECT_THAT(records.all<StoredDelivery>(), testing::IsEmpty());
  EXPECT_THAT(outbox.warnings, testing::Each(testing::Not(testing::HasSubstr("secret"))));
  EXPECT_EQ(deliveries.failing().at(0).webhook, 1);
}

TEST_F(PostQueue, APostThatIsRefusedDoesNotHoldUpTheNext) {
  post_all({"odd", "next"});
  for (int retries = 0; retries < 2; ++retries) {
    answer_oldest("HTTP/1.1 400");
    wake();
  }
  answer_oldest("HTTP/1.1 400");
  EXPECT_EQ(answer_oldest("HTTP/1.1 200").message, "next");
}

TEST_F(PostQueue, NothingMoreGoesToAWebhookThatHasLeftTheSiteFile) {
  post_all({"one", "two"});
  settings.notify.clear();
  deliveries.advance(settings, now);
  answer_oldest(fail("no route"));
  EXPECT_THAT(records.all<StoredDelivery>(), testing::IsEmpty());
  EXPECT_THAT(deliveries.failing(), testing::IsEmpty());
  EXPECT_EQ(deliveries.wake_at(), std::nullopt);
}

}  // namespace
}  // namespace allot
