#include "master/records/charts.h"

#include <algorithm>
#include <array>

#include "common/protocol/codec.h"

namespace allot {
namespace {

constexpr std::array every_span{api::Span::hour, api::Span::day, api::Span::week, api::Span::month};

Duration step_of(api::Span span) {
  constexpr std::array hours{1, 24, 7 * 24, 30 * 24};
  return Charts::shortest_step * hours.at(static_cast<std::size_t>(span));
}

Time start_of_step(api::Span span, Time time) { return time - (time.time_since_epoch() % step_of(span)); }

std::string ring_key(api::Span span, Time start) {
  return {static_cast<char>(span),
          static_cast<char>(start.time_since_epoch() / step_of(span) % Charts::steps_in_a_span)};
}

void fold(api::Moment& step, const api::Moment& sample) {
  using api::Moment;
  ++step.samples;
  for (const auto mean : {&Moment::cpus, &Moment::memory, &Moment::gpus, &Moment::running, &Moment::pending}) {
    step.*mean += (sample.*mean - step.*mean) / step.samples;
  }
  step.waits += sample.waits;
  step.wait_seconds += sample.wait_seconds;
  step.longest_wait = std::max(step.longest_wait, sample.longest_wait);
  step.shares = sample.shares;
}

}  // namespace

void Charts::add(const api::Moment& sample) {
  for (const api::Span span : every_span) {
    const Time start = start_of_step(span, sample.time);
    api::Moment moment = step_at(span, start);
    fold(moment, sample);
    std::erase_if(unsaved_, [&](const Step& step) { return step.span == span && step.moment.time == start; });
    unsaved_.push_back({span, std::move(moment)});
  }
}

void Charts::save() {
  for (const auto& [span, moment] : std::exchange(unsaved_, {})) {
    tables_.put(Table::history, ring_key(span, moment.time), encode(moment));
  }
}

api::History Charts::read(api::Span span, Time now) const {
  const Duration step = step_of(span);
  api::History history{.from = start_of_step(span, now) - (step * (steps_in_a_span - 1)), .to = now, .step = step};
  for (Time start = history.from; start <= now; start += step) {
    if (api::Moment moment = step_at(span, start); moment.samples > 0) {
      history.moments.push_back(std::move(moment));
    }
  }
  return history;
}

// Empty, if its place in the ring holds an earlier round. A chart is not worth failing the store for.
api::Moment Charts::step_at(api::Span span, Time start) const {
  for (const Step& step : unsaved_) {
    if (step.span == span && step.moment.time == start) {
      return step.moment;
    }
  }
  const auto bytes = tables_.get(Table::history, ring_key(span, start));
  const auto stored = bytes ? decode<api::Moment>(*bytes) : api::Moment{};
  return stored && stored->time == start ? *stored : api::Moment{.time = start};
}

}  // namespace allot
