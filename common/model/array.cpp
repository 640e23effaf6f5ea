#include "common/model/array.h"

#include <algorithm>
#include <limits>
#include <queue>

#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/model/validate.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {

namespace {

std::uint64_t length_of(const Stride& stride) {
  const std::uint32_t span = stride.last - stride.first;
  return std::uint64_t{stride.step == 1 ? span : span / stride.step} + 1;
}

std::uint64_t length_of(const std::vector<Stride>& strides) {
  return summed(strides, [](const Stride& stride) { return length_of(stride); });
}

bool is_single(const Stride& stride) { return stride.first == stride.last; }

// The `count` indices of `stride` from its `from`th on.
Stride slice(const Stride& stride, std::uint64_t from, std::uint64_t count) {
  return {.first = static_cast<std::uint32_t>(stride.first + from * stride.step),
          .last = static_cast<std::uint32_t>(stride.first + (from + count - 1) * stride.step),
          .step = count == 1 ? 1 : stride.step};
}

// How many indices of `stride` are below `index`.
std::uint64_t count_below(const Stride& stride, std::uint64_t index) {
  return index <= stride.first ? 0 : std::min(length_of(stride), (index - stride.first - 1) / stride.step + 1);
}

bool has_index(const Stride& stride, std::uint64_t index) {
  return index >= stride.first && index <= stride.last && (index - stride.first) % stride.step == 0;
}

std::uint64_t end_position(const Stride& stride) { return stride.position + length_of(stride); }

// Adds indices that come after all of `strides`, by lengthening the last one where they continue it.
void append_stride(std::vector<Stride>& strides, Stride next) {
  if (!strides.empty()) {
    const Stride previous = strides.back();
    const std::uint32_t gap = next.first - previous.last;
    const auto keeps_pace = [gap](const Stride& stride) { return is_single(stride) || stride.step == gap; };
    const bool just_a_pair = is_single(previous) && is_single(next) && gap > 1;
    if (keeps_pace(previous) && keeps_pace(next) && !just_a_pair) {
      strides.back() = {previous.first, next.last, gap, previous.position};
      return;
    }
    if (just_a_pair && strides.size() > 1) {
      Stride& earlier = strides[strides.size() - 2];
      if (is_single(earlier) && previous.first - earlier.last == gap) {
        earlier = {earlier.first, next.last, gap, earlier.position};
        strides.pop_back();
        return;
      }
    }
  }
  next.position = strides.empty() ? 0 : static_cast<std::uint32_t>(end_position(strides.back()));
  strides.push_back(next);
}

// Joins overlapping strides of one step and phase, which costs nothing however long they are.
std::vector<Stride> without_repeats(std::vector<Stride> strides) {
  const auto lattice = [](const Stride& stride) { return std::pair{stride.step, stride.first % stride.step}; };
  std::ranges::sort(strides, {}, [&](const Stride& stride) { return std::pair{lattice(stride), stride.first}; });
  std::vector<Stride> joined;
  for (const Stride& stride : strides) {
    if (!joined.empty() && lattice(joined.back()) == lattice(stride) && stride.first <= joined.back().last) {
      joined.back().last = std::max(joined.back().last, stride.last);
    } else {
      joined.push_back(stride);
    }
  }
  return joined;
}

// Puts interleaved strides in order. It stops early once the result has too many.
std::vector<Stride> untangled(std::vector<Stride> strides) {
  std::priority_queue waiting{std::greater<>{}, std::move(strides)};
  std::vector<Stride> ordered;
  while (!waiting.empty() && ordered.size() <= limits::array_strides + 2) {
    const Stride stride = waiting.top();
    waiting.pop();
    const std::uint64_t length = length_of(stride);
    const std::uint64_t done = ordered.empty() ? 0 : count_below(stride, std::uint64_t{ordered.back().last} + 1);
    std::uint64_t taken = done;
    if (done == 0) {
      taken = waiting.empty() ? length : count_below(stride, std::uint64_t{waiting.top().first} + 1);
      append_stride(ordered, slice(stride, 0, taken));
    }
    if (taken < length) {
      waiting.push(slice(stride, taken, length - taken));
    }
  }
  return ordered;
}

std::unexpected<Error> too_many_tasks() {
  return fail({.cause = fmt::format("an array may have at most {} tasks", limits::array_tasks),
               .remedy = "split it into several"});
}

std::unexpected<Error> too_many_strides() {
  return fail({.cause = fmt::format("an array may list at most {} separate ranges", limits::array_strides),
               .remedy = "split it into several"});
}

Result<> check_stride(const Stride& stride) {
  if (stride.last < stride.first) {
    return fail({.cause = fmt::format("the range {}-{} runs backwards", stride.first, stride.last),
                 .remedy = fmt::format("write {}-{}", stride.last, stride.first)});
  }
  if (stride.step == 0) {
    return fail("the step of a range must be at least 1");
  }
  return {};
}

Result<Stride> parse_stride(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::string_view range = text.substr(0, colon);
  const std::size_t dash = range.find('-');
  Stride stride;
  stride.first = TRY(parse_count(range.substr(0, dash)));
  stride.last = dash == std::string_view::npos ? stride.first : TRY(parse_count(range.substr(dash + 1)));
  if (colon != std::string_view::npos) {
    stride.step = TRY(parse_count(text.substr(colon + 1)));
  }
  return stride;
}

Result<Indices> parse_indices(std::string_view text) {
  if (std::ranges::count(text, ',') >= limits::array_strides) {
    return too_many_strides();
  }
  std::vector<Stride> strides;
  for (const std::string& field : split(text, ',')) {
    const auto stride = parse_stride(field);
    if (!stride) {
      return fail(
          {.cause = fmt::format("{} is not an index or a range of them: {}", in_quotes(field), stride.error().cause),
           .remedy = "write, for example, 7, 1-100 or 0-99:3"});
    }
    strides.push_back(*stride);
  }
  return Indices::from(std::move(strides));
}

// Adds the tasks of `stride`, of which `first_task` is the first, whose indices are in `wanted`.
void add_wanted_tasks(const Stride& stride, JobId first_task, const Stride& wanted, TaskSet& tasks) {
  const std::uint64_t from = count_below(stride, wanted.first);
  const std::uint64_t to = count_below(stride, std::uint64_t{wanted.last} + 1);
  if (stride.step % wanted.step == 0) {
    if (from < to && has_index(wanted, stride.first + from * stride.step)) {
      tasks.insert({first_task + from, to - from});
    }
    return;
  }
  for (std::uint64_t position = from; position < to; ++position) {
    if (has_index(wanted, stride.first + position * stride.step)) {
      tasks.insert(first_task + position);
    }
  }
}

}  // namespace

Result<Indices> Indices::from(std::vector<Stride> strides) {
  if (strides.size() > limits::array_strides) {
    return too_many_strides();
  }
  for (Stride& stride : strides) {
    TRY(check_stride(stride));
    stride = slice(stride, 0, length_of(stride));
  }
  strides = without_repeats(std::move(strides));
  // Untangling can cost a step for each index, duplicates included.
  if (length_of(strides) > std::uint64_t{2} * limits::array_tasks) {
    return too_many_tasks();
  }
  Indices indices{untangled(std::move(strides))};
  TRY(validate(indices));
  return indices;
}

Result<> validate(const Indices& indices) {
  if (indices.strides.empty()) {
    return fail({.cause = "an array needs at least one index", .remedy = "write, for example, 1-100"});
  }
  if (indices.strides.size() > limits::array_strides) {
    return too_many_strides();
  }
  const Stride* previous = nullptr;
  for (const Stride& stride : indices.strides) {
    TRY(check_stride(stride));
    if (!has_index(stride, stride.last) || (previous != nullptr && previous->last >= stride.first)) {
      return fail("an array's ranges must ascend, and each must end on an index");
    }
    if (stride.position != (previous == nullptr ? 0 : end_position(*previous))) {
      return fail("each of an array's ranges must say how many indices come before it");
    }
    previous = &stride;
  }
  if (length_of(indices.strides) > limits::array_tasks) {
    return too_many_tasks();
  }
  return {};
}

std::uint32_t Indices::count() const {
  return strides.empty() ? 0 : static_cast<std::uint32_t>(end_position(strides.back()));
}

const Stride& Indices::stride_at(std::uint64_t position) const {
  const auto stride = std::ranges::upper_bound(strides, position, {}, end_position);
  invariant(stride != strides.end() && stride->position <= position, "a position lies within its array");
  return *stride;
}

std::uint32_t Indices::at(std::uint64_t position) const {
  const Stride& stride = stride_at(position);
  return slice(stride, position - stride.position, 1).first;
}

std::optional<std::uint32_t> Indices::position_of(std::uint32_t index) const {
  const auto stride = std::ranges::lower_bound(strides, index, {}, &Stride::last);
  if (stride == strides.end() || !has_index(*stride, index)) {
    return std::nullopt;
  }
  return stride->position + count_below(*stride, index);
}

TaskSet Indices::tasks_with(const Indices& wanted, JobId array) const {
  TaskSet tasks;
  for (const Stride& other : wanted.strides) {
    auto stride = std::ranges::lower_bound(strides, other.first, {}, &Stride::last);
    for (; stride != strides.end() && stride->first <= other.last; ++stride) {
      add_wanted_tasks(*stride, array + stride->position, other, tasks);
    }
  }
  return tasks;
}

Indices Indices::of_tasks(const TaskSet& tasks, JobId array) const {
  Indices chosen;
  for (const TaskRange& range : tasks& TaskSet{{array, count()}}) {
    for (std::uint64_t position = range.first - array; array + position < range.end();) {
      const Stride& stride = stride_at(position);
      const std::uint64_t end = std::min(end_position(stride), range.end() - array);
      append_stride(chosen.strides, slice(stride, position - stride.position, end - position));
      position = end;
    }
  }
  return chosen;
}

std::string Indices::text() const {
  return join(strides, ",", [](const Stride& stride) {
    const std::string step = stride.step == 1 ? "" : fmt::format(":{}", stride.step);
    return is_single(stride) ? std::to_string(stride.first) : fmt::format("{}-{}{}", stride.first, stride.last, step);
  });
}

Result<Array> parse_array(std::string_view text) {
  const std::size_t percent = text.find('%');
  Array array;
  array.indices = TRY(parse_indices(trim(text.substr(0, percent))));
  if (percent != std::string_view::npos) {
    const std::uint32_t limit = TRY(within("the limit after %", parse_count(text.substr(percent + 1))));
    if (limit > 0) {
      array.limit = limit;
    }
  }
  return array;
}

std::string JobRef::text() const {
  if (!indices) {
    return fmt::format("{}", id);
  }
  return indices->count() == 1 ? fmt::format("{}_{}", id, indices->text())
                               : fmt::format("{}_[{}]", id, indices->text());
}

Result<JobRef> parse_job_ref(std::string_view text) {
  text = trim(text);
  const std::size_t underscore = text.find('_');
  const auto id = parse_integer(text.substr(0, underscore), 0, std::numeric_limits<std::int64_t>::max());
  if (!id) {
    return fail({.cause = fmt::format("{} is not a job id", in_quotes(text)),
                 .remedy = "write 12, or 12_3 or 12_[1-5] for tasks of an array",
                 .fault = Fault::usage});
  }
  JobRef ref{.id = static_cast<JobId>(*id)};
  if (underscore != std::string_view::npos) {
    std::string_view list = text.substr(underscore + 1);
    if (list.starts_with('[') && list.ends_with(']')) {
      list = list.substr(1, list.size() - 2);
    }
    // Listings show a waiting array with its limit, as in 12_[4-9%2], and people paste that.
    auto array = parse_array(list);
    if (!array) {
      array.error().fault = Fault::usage;
      return fail(array.error().within(fmt::format("job {}", in_quotes(text))));
    }
    ref.indices = std::move(array->indices);
  }
  return ref;
}

}  // namespace allot
