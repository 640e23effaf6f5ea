#include "common/text/pattern.h"

#include <algorithm>
#include <optional>

#include "common/model/try.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot {

namespace {

constexpr std::size_t expansion_bytes = 16U << 20U;
constexpr std::size_t expansion_steps = 4U << 20U;
constexpr int pattern_depth = 8;
constexpr std::int64_t widest_padding = 255;
constexpr std::string_view pattern_specials = "{}|\\";

struct Piece {
  enum class Kind { literal, value, each };

  Kind kind = Kind::literal;
  std::string text;  // or the name of the value or list
  std::size_t width = 0;
  std::vector<Piece> separator;
  std::vector<Piece> body;
};

Result<std::vector<Piece>> take_pieces(Scanner& in, std::optional<char> until, int depth);

// After the opening brace.
Result<Piece> take_placeholder(Scanner& in, int depth) {
  const bool each = in.take("each ");
  Piece piece{.kind = each ? Piece::Kind::each : Piece::Kind::value};
  piece.text = in.take_while([](char c) { return is_letter(c) || is_digit(c) || c == '_'; });
  if (!each && in.take(":")) {
    piece.width = TRY(parse_integer(in.take_while(is_digit), 0, widest_padding));
  }
  if (piece.text.empty() || !in.take(each ? "|" : "}")) {
    return fail({.cause = "a { starts no {name}", .remedy = "write \\{ for the brace itself"});
  }
  if (each) {
    piece.separator = TRY(take_pieces(in, '|', depth + 1));
    piece.body = TRY(take_pieces(in, '}', depth + 1));
  }
  return piece;
}

Result<std::vector<Piece>> take_pieces(Scanner& in, std::optional<char> until, int depth) {
  if (depth > pattern_depth) {
    return fail("a pattern may nest at most {} deep", pattern_depth);
  }
  std::vector<Piece> pieces;
  while (!in.done()) {
    const char c = in.next();
    if (c == until) {
      return pieces;
    }
    if (c == '{') {
      pieces.push_back(TRY(take_placeholder(in, depth)));
      continue;
    }
    if (pieces.empty() || pieces.back().kind != Piece::Kind::literal) {
      pieces.emplace_back();
    }
    pieces.back().text += c == '\\' && pattern_specials.contains(in.peek()) ? in.next() : c;
  }
  if (until) {
    return fail("an {{each}} lacks a {}", *until);
  }
  return pieces;
}

Result<std::vector<Piece>> parse_pattern(std::string_view pattern) {
  Scanner in{pattern};
  return take_pieces(in, std::nullopt, 0);
}

class Expansion {
 public:
  explicit Expansion(const PatternValues& values) : values_(values), scopes_{&values.values} {}

  Result<> add(const std::vector<Piece>& pieces) {
    // Counted apart from the bytes, since nested lists can loop for ever and write nothing.
    steps_ += pieces.size() + 1;
    for (const Piece& piece : pieces) {
      TRY(piece.kind == Piece::Kind::each    ? add_each(piece)
          : piece.kind == Piece::Kind::value ? add_value(piece)
                                             : add_text(piece.text));
    }
    return steps_ > expansion_steps ? too_large() : Result<>{};
  }

  std::string take() && { return std::move(text_); }

 private:
  static std::unexpected<Error> too_large() { return fail("a pattern expands to more than 16 MB"); }

  Result<> add_text(std::string_view text) {
    text_ += text;
    return text_.size() > expansion_bytes ? too_large() : Result<>{};
  }

  Result<> add_value(const Piece& piece) {
    for (std::size_t i = scopes_.size(); i-- > 0;) {
      if (const auto found = scopes_[i]->find(piece.text); found != scopes_[i]->end()) {
        text_.append(piece.width - std::min(piece.width, found->second.size()), '0');
        return add_text(found->second);
      }
    }
    return fail("a pattern uses {{{}}}, which is not known here", piece.text);
  }

  Result<> add_each(const Piece& piece) {
    const auto list = values_.lists.find(piece.text);
    if (list == values_.lists.end()) {
      return fail("a pattern uses the list '{}', which is not known here", piece.text);
    }
    bool first = true;
    for (const PatternValues::Item& item : list->second) {
      scopes_.push_back(&item.values);
      for (std::uint64_t repeat = 0; repeat < item.repeats; ++repeat) {
        if (!std::exchange(first, false)) {
          TRY(add(piece.separator));
        }
        TRY(add(piece.body));
      }
      scopes_.pop_back();
    }
    return {};
  }

  const PatternValues& values_;
  std::vector<const Labels*> scopes_;
  std::string text_;
  std::size_t steps_ = 0;
};

Labels allotment_values(const Allotment& allotment, std::size_t rank) {
  return {{"node", allotment.node},
          {"node_rank", std::to_string(rank)},
          {"tasks", std::to_string(allotment.tasks)},
          {"cpus", std::to_string(allotment.resources.cpus.value)},
          {"memory_mb", std::to_string(allotment.resources.memory.value)},
          {"gpus", std::to_string(allotment.cards.size())},
          {"gpus_if_any", allotment.cards.empty() ? "" : std::to_string(allotment.cards.size())}};
}

Labels job_values(const Job& job, const Run& run) {
  const JobId task = run.id.task;
  const auto index = job.index_of(task);
  const std::string restarts = std::to_string(std::to_underlying(run.id.attempt) - 1);
  return {{"job", fmt::format("{}", job.id)},
          {"task", fmt::format("{}", job.shown_number(task))},
          {"id", job.task_name(task)},
          {"index", index ? std::to_string(*index) : ""},
          {"batch", fmt::format("{}", job.batch)},
          {"batch_index", std::to_string(task - job.batch)},
          {"attempt", fmt::format("{}", run.id.attempt)},
          {"restarts", restarts},
          {"restarts_if_any", run.id.attempt == first_attempt ? "" : restarts},
          {"name", job.request.name},
          {"user", job.owner.name},
          {"account", job.request.account},
          {"queue", run.queue},
          {"submit_host", job.submit_host},
          {"time_limit", run.time_limit ? std::to_string(whole_seconds(*run.time_limit)) : ""},
          {"start_time", std::to_string(whole_seconds(run.started.time_since_epoch()))},
          {"end_time", std::to_string(whole_seconds(
                           (run.started + run.time_limit.value_or(std::chrono::days{365})).time_since_epoch()))}};
}

}  // namespace

Result<std::string> expand_pattern(std::string_view pattern, const PatternValues& values) {
  if (pattern.find_first_of("{\\") == std::string_view::npos) {
    return std::string{pattern};
  }
  const std::vector<Piece> pieces = TRY(parse_pattern(pattern));
  Expansion expansion{values};
  TRY(expansion.add(pieces));
  return std::move(expansion).take();
}

Result<> check_pattern(std::string_view pattern) {
  if (pattern.contains('{')) {
    TRY(parse_pattern(pattern));
  }
  return {};
}

std::set<std::string> names_in_pattern(std::string_view pattern) {
  std::set<std::string> names;
  for (const Piece& piece : parse_pattern(pattern).value_or(std::vector<Piece>{})) {
    if (piece.kind == Piece::Kind::value) {
      names.insert(piece.text);
    }
  }
  return names;
}

std::string pattern_literal(std::string_view text) { return backslashed(text, pattern_specials); }

std::string pattern_from_percents(std::string_view text, std::span<const PercentCode> codes) {
  std::string pattern;
  for (std::size_t percent = text.find('%'); percent != std::string_view::npos; percent = text.find('%')) {
    pattern += pattern_literal(text.substr(0, percent));
    text.remove_prefix(percent + 1);
    const std::string_view width = text.substr(0, text.find_first_not_of("0123456789"));
    const char letter = width.size() < text.size() ? text[width.size()] : '\0';
    const auto code = std::ranges::find(codes, letter, &PercentCode::letter);
    if (code == codes.end()) {
      pattern += '%';
      text.remove_prefix(text.starts_with('%') ? 1 : 0);
      continue;
    }
    pattern += code->pattern;
    if (!width.empty() && pattern.ends_with('}')) {
      pattern.insert(pattern.size() - 1, fmt::format(":{}", width));
    }
    text.remove_prefix(width.size() + 1);
  }
  return pattern + pattern_literal(text);
}

PatternValues pattern_values(const Job& job, const Run& run, std::string_view node) {
  PatternValues known{.values = job_values(job, run), .lists = {{"node", {}}, {"task", {}}, {"cpu", {}}}};
  std::vector<std::int64_t> tasks;
  std::vector<std::int64_t> cpus;
  std::int64_t total_tasks = 0;
  for (const Allotment& allotment : run.placement) {
    const Labels values = allotment_values(allotment, tasks.size());
    if (allotment.node == node) {
      known.values.insert(values.begin(), values.end());
    }
    known.lists["node"].push_back({values, 1});
    known.lists["task"].push_back({values, allotment.tasks});
    known.lists["cpu"].push_back({values, static_cast<std::uint64_t>(allotment.resources.cpus.value)});
    tasks.push_back(allotment.tasks);
    cpus.push_back(allotment.resources.cpus.value);
    total_tasks += allotment.tasks;
  }
  known.values.insert({{"node_count", std::to_string(run.placement.size())},
                       {"node_list", compress_hosts(run.node_names())},
                       {"total_tasks", std::to_string(total_tasks)},
                       {"total_cpus", std::to_string(run.total().cpus.value)},
                       {"tasks_per_node", run_lengths(tasks)},
                       {"cpus_per_node", run_lengths(cpus)}});
  if (run.demand) {
    const Part& own = run.demand->parts.front();
    known.values["own_cpus_per_task"] = std::to_string(own.cpus_per_task.value);
    if (own.memory && (own.memory_per == Per::cpu || own.memory_per == Per::gpu)) {
      known.values[own.memory_per == Per::cpu ? "own_mb_per_cpu" : "own_mb_per_gpu"] =
          std::to_string(own.memory->value);
    }
  }
  for (std::uint32_t part = 0; job.request.launch.names_parts && part < job.request.demand.parts.size(); ++part) {
    const std::vector<Allotment> held = run.placement_of(part);
    const std::string name = fmt::format("part_{}_", part);
    known.values[name + "node_count"] = std::to_string(held.size());
    known.values[name + "node_list"] = compress_hosts(transformed(held, &Allotment::node));
    known.values[name + "tasks_per_node"] = run_lengths(transformed<std::int64_t>(held, &Allotment::tasks));
  }
  return known;
}

bool names_a_task(const std::set<std::string>& names) {
  return names.contains("task") || names.contains("id") || names.contains("batch_index") || names.contains("tmp_dir");
}

std::string run_lengths(const std::vector<std::int64_t>& counts) {
  std::vector<std::string> runs;
  for (auto from = counts.begin(); from != counts.end();) {
    const auto to = std::find_if(from, counts.end(), [&](std::int64_t count) { return count != *from; });
    runs.push_back(to - from == 1 ? std::to_string(*from) : fmt::format("{}(x{})", *from, to - from));
    from = to;
  }
  return join(runs, ",");
}

}  // namespace allot
