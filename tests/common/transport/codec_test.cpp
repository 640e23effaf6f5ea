#include "common/protocol/codec.h"

#include <array>
#include <random>

#include <gmock/gmock.h>

#include "common/protocol/api.h"
#include "common/protocol/channel.h"
#include "common/protocol/decode_into.h"
#include "common/protocol/link.h"

namespace allot {
namespace {

api::Request awkward_submission() {
  JobRequest job{.name = "a\xff\n\x1b", .array = *parse_array("1-9:2%3"), .priority = -5, .begin = Time{}};
  job.demand.parts.front().memory = Megabytes{0};
  job.launch.input.clear();
  job.launch.arguments = {"", "x"};
  job.labels = {{"comment", ""}};
  return {.body = api::Submit{.submission = {.payload = {.script = {"\0\1", 2}}, .jobs = {job}}}};
}

TEST(Codec, KeepsAnyBytesAndTellsZeroFromAbsent) {
  const auto request = decode<api::Request>(encode(awkward_submission()));

  ASSERT_TRUE(request);
  const Submission& submission = std::get<api::Submit>(request->body).submission;
  const JobRequest& job = submission.jobs.at(0);
  EXPECT_EQ(submission.payload.script, std::string("\0\1", 2));
  EXPECT_EQ(job.name, "a\xff\n\x1b");
  EXPECT_EQ(job.array->indices.text(), "1-9:2");
  EXPECT_EQ(job.priority, -5);
  EXPECT_EQ(job.begin, Time{});
  EXPECT_EQ(job.demand.parts.size(), 1);
  EXPECT_EQ(job.demand.parts.front().memory, Megabytes{0});
  EXPECT_EQ(job.demand.time_limit, std::nullopt);
  EXPECT_EQ(job.launch.input, "");
  EXPECT_THAT(job.launch.arguments, testing::ElementsAre("", "x"));
  EXPECT_TRUE(job.labels.contains("comment"));
}

TEST(Codec, NothingIsLeftOfAValueThatIsDecodedOver) {
  JobView full{.job = {.owner = {.groups = {"a", "b"}},
                       .request = std::get<api::Submit>(awkward_submission().body).submission.jobs.front()},
               .time_limit = Duration{5},
               .tasks = {{.tasks = TaskSet{{JobId{1}, 3}}, .run = allot::Run{.queue = "q"}, .account = "x"}, {}}};
  full.job.request.demand.parts.push_back({.selector = "gpu"});
  const JobView other{.job = {.owner = {.groups = {"c"}}, .request = {.labels = {{"note", "x"}}}},
                      .tasks = {{.tasks = TaskSet{{JobId{7}, 1}}}}};

  JobView view;
  for (const JobView& next : {full, other, full, JobView{}, other, full}) {
    ASSERT_TRUE(decode_into(encode(next), view));
    EXPECT_EQ(encode(view), encode(next));
  }
}

TEST(Codec, KeepsAnOptionalFraction) {
  EXPECT_EQ(decode<ShareView>(encode(ShareView{.would_get = 0.4}))->would_get, 0.4);
}

TEST(Codec, TakesUnalignedInput) {
  const std::string shifted = "x" + encode(awkward_submission());
  EXPECT_TRUE(decode<api::Request>(std::string_view{shifted}.substr(1)));
}

TEST(Codec, RefusesEveryTruncation) {
  const std::string whole = encode(awkward_submission());
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_FALSE(decode<api::Request>(whole.substr(0, size))) << size;
  }
}

TEST(Codec, DamageIsAnErrorOrAValueAndNeverAnException) {
  const std::string whole = encode(awkward_submission());
  std::mt19937 random{1};
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = whole;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    refused += decode<api::Request>(damaged) ? 0 : 1;
  }
  EXPECT_GT(refused, 0);
}

TEST(Codec, RefusesAListThatCostsItsSenderNothing) {
  // One segment of two words: a root with one pointer, to a list of 2^28 empty elements.
  const std::array<std::uint32_t, 6> words{0, 2, 0, 1U << 16U, 1, 1U << 31U};
  EXPECT_FALSE(decode<api::Verdicts>({reinterpret_cast<const char*>(words.data()), sizeof words}));
}

TEST(Codec, AnUnsetUserIsNotRoot) { EXPECT_EQ(decode<link::Relayed>(encode(link::Relayed{}))->uid, std::nullopt); }

TEST(Codec, EveryEnvelopeTellsItsVersion) {
  EXPECT_EQ(decode<Versioned>(encode(api::Request{.version = 7}))->version, 7);
  EXPECT_EQ(decode<Versioned>(encode(link::Up{.version = 8}))->version, 8);
  EXPECT_EQ(decode<Versioned>(encode(link::Down{.version = 9}))->version, 9);
}

TEST(Channel, DropsRepeatsAndNoticesGaps) {
  link::Channel sender{5};
  link::Channel receiver{5};
  const auto first = sender.wrap<link::Up>(link::Heartbeat{});
  sender.wrap<link::Up>(link::Heartbeat{});

  EXPECT_EQ(link::Channel{6}.accept(first), link::Arrival::stale);
  EXPECT_EQ(receiver.accept(first), link::Arrival::in_order);
  EXPECT_EQ(receiver.accept(first), link::Arrival::stale);
  EXPECT_EQ(receiver.accept(sender.wrap<link::Up>(link::Heartbeat{})), link::Arrival::gap);
}

}  // namespace
}  // namespace allot
