#include "client/dialects/slurm/shape.h"

#include <algorithm>

#include "client/dialects/site_names.h"
#include "common/model/limits.h"
#include "common/model/selector.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::slurm {
namespace {

constexpr std::int64_t divided_up(std::int64_t amount, std::int64_t by) { return (amount + by - 1) / by; }
constexpr std::int64_t cards_of(Gpus gpus) { return divided_up(gpus.value, one_gpu.value); }

Result<std::uint32_t> bounded(std::int64_t count, std::string_view what) {
  if (count > limits::tasks_per_part) {
    return fail("the job asks for {} {}, and the limit is {}", count, what, limits::tasks_per_part);
  }
  return static_cast<std::uint32_t>(count);
}

// "2" and "10G" are counts, and "2080ti" is a model.
bool is_gres_count(std::string_view text) {
  Scanner in{text};
  return !in.take_while([](char c) { return is_digit(c) || c == '.' || c == '-'; }).empty() && in.rest().size() <= 1;
}

// How many of `each` make `total`.
Result<std::uint32_t> times(const GpuRequest& each, const GpuRequest& total, std::string_view options) {
  if (total.amount.value % each.amount.value != 0) {
    return fail("{} do not agree: {} GPUs are no multiple of {}", options, format_gpus(total.amount),
                format_gpus(each.amount));
  }
  return bounded(total.amount.value / each.amount.value, "tasks");
}

// Fills in the counts that follow from others, in Slurm's order of precedence, and then states them as parts.
class Resolver {
 public:
  Resolver(Shape shape, Words& warnings) : shape_(std::move(shape)), warnings_(warnings) {}

  Result<std::vector<Part>> resolve() {
    part_.selector = shape_.constraint.selector;
    part_.one_feature_of = shape_.constraint.one_of;
    part_.excluded_nodes = shape_.excluded;
    part_.scratch = shape_.scratch;
    part_.whole_nodes = shape_.exclusive;
    part_.whole_cores = shape_.whole_cores;
    TRY(merge_gpus_per_node());
    TRY(settle_nodes());
    TRY(settle_tasks());
    TRY(settle_spread());
    settle_gpus();
    TRY(settle_cpus());
    TRY(settle_memory());
    if (!shape_.constraint.quotas.empty() || needs_even_spread_) {
      return node_by_node();
    }
    settle_widening();
    return std::vector{part_};
  }

 private:
  Result<> merge_gpus_per_node() {
    GpuRequest& per_node = shape_.gpus_per_node;
    if (shape_.gpus_per_socket) {
      if (!shape_.sockets_per_node) {
        return fail("--gpus-per-socket needs --sockets-per-node");
      }
      per_node = {shape_.gpus_per_socket.model, shape_.gpus_per_socket.amount * *shape_.sockets_per_node};
    }
    if (const GpuRequest& gres = shape_.gres.gpus; gres) {
      if (per_node && per_node.amount != gres.amount) {
        return fail("--gres and --gpus-per-node ask for different numbers of GPUs");
      }
      per_node = {gres.model.empty() ? per_node.model : gres.model, gres.amount};
    }
    return {};
  }

  Result<> settle_nodes() {
    std::optional<CountRange>& nodes = shape_.nodes;
    if (shape_.gpus && shape_.gpus_per_node) {
      const std::uint32_t count = TRY(times(shape_.gpus_per_node, shape_.gpus, "--gpus and --gpus-per-node"));
      if (nodes && (count < nodes->least || count > nodes->most)) {
        return fail("--gpus and --gpus-per-node make {}, which --nodes does not allow", counted(count, "node"));
      }
      nodes = {count, count};
    }
    if (const auto& quotas = shape_.constraint.quotas; !quotas.empty()) {
      const std::uint32_t count = TRY(bounded(summed<std::int64_t>(quotas, &Constraint::Quota::nodes), "nodes"));
      if (nodes && count > nodes->most) {
        return fail("--constraint counts {} nodes, and --nodes allows {}", count, nodes->most);
      }
      const std::uint32_t all = std::max(count, nodes.value_or(CountRange{}).least);
      nodes = {all, all};
    }
    settle_node_list();
    return {};
  }

  // A list that is longer than the job is a choice.
  void settle_node_list() {
    const Words& names = shape_.node_list;
    if (names.size() <= (shape_.nodes ? shape_.nodes->most : shape_.tasks.value_or(limits::tasks_per_part))) {
      part_.required_nodes = names;
      return;
    }
    part_.selector = both_selectors(part_.selector, "name==" + join(names, " | name=="));
  }

  [[nodiscard]] std::int64_t least_nodes() const {
    return std::max<std::int64_t>(shape_.nodes.value_or(CountRange{}).least, std::ssize(part_.required_nodes));
  }

  Result<> settle_tasks() {
    if (shape_.tasks_per_gpu && (shape_.gpus_per_task || shape_.tasks_per_node)) {
      return fail("--ntasks-per-gpu cannot be used with --gpus-per-task or --ntasks-per-node");
    }
    if (shape_.gpus_per_task && shape_.gpus_per_node && !shape_.tasks_per_node) {
      shape_.tasks_per_node =
          TRY(times(shape_.gpus_per_task, shape_.gpus_per_node, "--gpus-per-node and --gpus-per-task"));
    }
    if (shape_.tasks_per_gpu && shape_.gpus_per_node) {
      shape_.tasks_per_node = TRY(bounded(cards_of(shape_.gpus_per_node.amount) * *shape_.tasks_per_gpu, "tasks"));
    }
    if (shape_.tasks) {
      part_.tasks = *shape_.tasks;
    } else if (shape_.tasks_per_node) {
      part_.tasks = TRY(bounded(least_nodes() * *shape_.tasks_per_node, "tasks"));
    } else if (shape_.gpus && shape_.gpus_per_task) {
      part_.tasks = TRY(times(shape_.gpus_per_task, shape_.gpus, "--gpus and --gpus-per-task"));
    } else if (shape_.gpus && shape_.tasks_per_gpu) {
      part_.tasks = TRY(bounded(cards_of(shape_.gpus.amount) * *shape_.tasks_per_gpu, "tasks"));
    } else {
      part_.tasks = static_cast<std::uint32_t>(least_nodes());
    }
    return {};
  }

  Result<> settle_spread() {
    std::optional<CountRange>& nodes = shape_.nodes;
    if (nodes && nodes->least > part_.tasks) {
      warnings_.push_back(fmt::format("{} cannot run on {} nodes, so the job gets {}", counted(part_.tasks, "task"),
                                      nodes->least, part_.tasks));
      nodes = {part_.tasks, part_.tasks};
    }
    if (nodes) {
      part_.min_nodes = nodes->least;
      part_.max_nodes = nodes->most;
    }
    if (const auto ceiling = shape_.tasks_per_node) {
      const std::int64_t filled = divided_up(part_.tasks, *ceiling);
      if (nodes && filled > nodes->most) {
        return fail("{} tasks at --ntasks-per-node={} need {} nodes, and --nodes allows {}", part_.tasks, *ceiling,
                    filled, nodes->most);
      }
      if (filled >= least_nodes()) {
        part_.tasks_per_node = std::min(*ceiling, part_.tasks);
      } else {
        spread_below(*ceiling);
      }
    }
    return {};
  }

  // There are more nodes than it takes to hold the tasks at `ceiling` each.
  void spread_below(std::uint32_t ceiling) {
    const std::int64_t each = divided_up(part_.tasks, least_nodes());
    if (divided_up(part_.tasks, each) == least_nodes()) {
      part_.tasks_per_node = each;
    } else {
      needs_even_spread_ = part_.tasks - (least_nodes() - 1) > ceiling;
    }
  }

  void settle_gpus() {
    for (const auto& [request, per] :
         {std::pair{shape_.gpus_per_task, Per::task}, {shape_.gpus, Per::part}, {shape_.gpus_per_node, Per::node}}) {
      if (request && (!part_.gpus || per == Per::node)) {
        part_.gpus = request.amount;
        part_.gpus_per = per;
      }
      part_.gpu_model = request && !request.model.empty() ? request.model : part_.gpu_model;
    }
    if (!part_.gpus && shape_.tasks_per_gpu) {
      part_.gpus = one_gpu * divided_up(part_.tasks, *shape_.tasks_per_gpu);
      part_.gpus_per = Per::part;
    }
  }

  // Cpus come by the task here, so other ways to count them round up to that.
  Result<> settle_cpus() {
    const Totals totals = totals_of({.parts = {part_}});
    std::int64_t each = shape_.cpus_per_task.value_or(1);
    if (shape_.cpus_per_gpu) {
      if (shape_.cpus_per_task) {
        return fail("--cpus-per-task and --cpus-per-gpu are mutually exclusive");
      }
      if (!part_.gpus) {
        return fail("--cpus-per-gpu needs a GPU to be asked for");
      }
      each = divided_up(std::min(cards_of(totals.gpus), limits::quantity) * *shape_.cpus_per_gpu, part_.tasks);
    }
    const std::int64_t tasks_on_a_node = std::max(1U, part_.tasks / totals.fewest_nodes);
    part_.cpus_per_task = {std::max(each, divided_up(shape_.least_cpus_per_node.value_or(1), tasks_on_a_node))};
    return {};
  }

  Result<> settle_memory() {
    bool settled = false;
    for (const auto& [amount, per] : {std::pair{shape_.memory_per_node, Per::node},
                                      {shape_.memory_per_cpu, Per::cpu},
                                      {shape_.memory_per_gpu, Per::gpu}}) {
      if (amount && std::exchange(settled, true)) {
        return fail({.cause = "--mem, --mem-per-cpu and --mem-per-gpu are mutually exclusive", .remedy = "keep one"});
      }
      if (amount) {
        part_.all_memory = !*amount;
        part_.memory = part_.all_memory ? std::nullopt : amount;
        part_.memory_per = per;
      }
    }
    return {};
  }

  void settle_widening() {
    const bool has_range = shape_.nodes && shape_.nodes->most > least_nodes() && !shape_.fewest_nodes;
    const bool spreads = shape_.spread && !shape_.nodes;
    if ((!has_range && !spreads) || (part_.gpus && part_.gpus_per == Per::part)) {
      return;
    }
    const bool tasks_follow_nodes = !shape_.tasks && !shape_.gpus;
    if (has_range || !tasks_follow_nodes) {
      part_.widening = tasks_follow_nodes ? Widening::more_tasks : Widening::same_tasks;
      part_.max_nodes = part_.max_nodes.value_or(part_.tasks);
    }
  }

  // Deals the tasks evenly over the nodes, and makes a part of each run of like nodes.
  Result<std::vector<Part>> node_by_node() {
    const std::uint32_t nodes = totals_of({.parts = {part_}}).fewest_nodes;
    const bool gpus_divide = part_.gpus_per != Per::part || part_.gpus.value % (one_gpu.value * nodes) == 0;
    if (!part_.required_nodes.empty() || !part_.one_feature_of.empty() || !gpus_divide) {
      return fail({.cause = "nodes that differ in their features or tasks cannot be combined with --nodelist, with "
                            "[a|b] or with --gpus that do not divide among them",
                   .remedy = "give every node the same"});
    }
    if (part_.gpus_per == Per::part) {
      part_.gpus = {part_.gpus.value / nodes};
      part_.gpus_per = Per::node;
    }
    std::vector<Constraint::Quota> groups = shape_.constraint.quotas;
    groups.push_back({.nodes = nodes});
    std::vector<Part> parts;
    const std::uint32_t fuller = part_.tasks % nodes;
    for (std::uint32_t done = 0; const Constraint::Quota& group : groups) {
      for (const std::uint32_t end = std::min(done + group.nodes, nodes); done < end;) {
        const std::uint32_t count = (done < fuller ? std::min(fuller, end) : end) - done;
        Part& part = parts.emplace_back(part_);
        part.selector = both_selectors(part_.selector, group.selector);
        part.tasks_per_node = part_.tasks / nodes + (done < fuller ? 1 : 0);
        part.tasks = count * *part.tasks_per_node;
        part.min_nodes = part.max_nodes = count;
        done += count;
      }
    }
    return parts;
  }

  Shape shape_;
  Words& warnings_;
  Part part_;
  bool needs_even_spread_ = false;
};

}  // namespace

Result<GpuRequest> parse_gpu_request(std::string_view text) {
  if (text.contains(',')) {
    return fail({.cause = "a job can ask for one model of GPU only", .remedy = "to allow several, use --constraint"});
  }
  const std::size_t colon = text.rfind(':');
  const Gpus amount = TRY(parse_gpus(text.substr(colon + 1)));
  return GpuRequest{.model = std::string{colon == std::string_view::npos ? "" : text.substr(0, colon)},
                    .amount = amount};
}

Result<Gres> parse_gres(std::string_view text) {
  Gres gres{.is_none = equal_ignoring_case(text, "none")};
  for (const std::string& item : words(gres.is_none ? "" : text, ", ")) {
    const bool prefixed = item.starts_with("gres/") || item.starts_with("gres:");
    Words fields = split(item.substr(prefixed ? 5 : 0), item.contains('=') && !item.contains(':') ? '=' : ':');
    if (fields.size() == 1 || (fields.size() == 2 && !is_gres_count(fields[1]))) {
      fields.emplace_back("1");
    }
    if (fields.size() < 2 || fields.size() > 3 || fields.front().empty()) {
      return fail(
          {.cause = fmt::format("{} is not NAME[:TYPE][:COUNT]", in_quotes(item)), .remedy = "for example gpu:2"});
    }
    if (equal_ignoring_case(fields.front(), "gpu")) {
      const std::string request = join(std::span{fields}.subspan(1), ":");
      gres.gpus = TRY(parse_gpu_request(gres.gpus ? text : request));
      gres.is_none = !gres.gpus;
    } else if (equal_ignoring_case(fields.front(), "shard")) {
      gres.shards = TRY(parse_count(fields.back()));
      gres.gpus.model = fields.size() == 3 ? fields[1] : "";
    } else if (fields.front() == "mps") {
      gres.gpus.amount = {one_gpu.value * TRY(parse_integer(fields.back(), 1, 100)) / 100};
    } else if (const std::int64_t count = TRY(parse_bytes(fields.back(), SizeUnit::bytes)); count > 0) {
      gres.others[join(std::span{fields}.first(fields.size() - 1), ":")] = count;
    }
  }
  return gres;
}

Result<Gres> with_shards_as_gpus(Gres gres) {
  if (gres.shards == 0) {
    return gres;
  }
  if (gres.gpus) {
    return fail("a job takes either GPUs or shards of one");
  }
  SiteNames names;
  const std::int64_t in_a_gpu = names.old().shards_per_gpu;
  if (const std::optional<Error> unasked = names.noted_in({}).unasked) {
    return fail(*unasked);
  }
  if (gres.shards > in_a_gpu) {
    return fail({.cause = fmt::format("{} shards asked for; a GPU has {}", gres.shards, in_a_gpu),
                 .remedy = "an admin can add shards_per_gpu = N to [old_names] in the site file"});
  }
  gres.gpus.amount = {one_gpu.value * std::exchange(gres.shards, 0) / in_a_gpu};
  return gres;
}

Result<std::vector<Part>> parts_of(const Shape& shape, Words& warnings) { return Resolver{shape, warnings}.resolve(); }

Shape shape_of(const Part& part) {
  Shape shape{.tasks_per_node = part.tasks_per_node,
              .scratch = part.scratch,
              .exclusive = part.whole_nodes,
              .whole_cores = part.whole_cores,
              .fewest_nodes = part.widening == Widening::none && part.max_nodes > part.min_nodes,
              .constraint = {.selector = part.selector, .one_of = part.one_feature_of},
              .node_list = part.required_nodes,
              .excluded = part.excluded_nodes};
  if (part.min_nodes || part.max_nodes) {
    shape.nodes = {part.min_nodes.value_or(1), part.max_nodes.value_or(part.tasks)};
  }
  // Tasks that only follow from the nodes go on following them.
  if (part.tasks != part.min_nodes.value_or(1) * part.tasks_per_node.value_or(1) ||
      part.widening == Widening::same_tasks) {
    shape.tasks = part.tasks;
  }
  shape.cpus_per_task = static_cast<std::uint32_t>(part.cpus_per_task.value);
  (part.gpus_per == Per::node   ? shape.gres.gpus
   : part.gpus_per == Per::task ? shape.gpus_per_task
                                : shape.gpus) = {part.gpu_model, part.gpus};
  if (part.all_memory) {
    shape.memory_per_node = Megabytes{};
  } else if (part.memory && (part.memory_per == Per::task || part.memory_per == Per::part)) {
    const Totals totals = totals_of({.parts = {part}});
    shape.memory_per_cpu = {divided_up(totals.memory->value, totals.cpus.value)};
  } else {
    (part.memory_per == Per::cpu   ? shape.memory_per_cpu
     : part.memory_per == Per::gpu ? shape.memory_per_gpu
                                   : shape.memory_per_node) = part.memory;
  }
  return shape;
}

}  // namespace allot::slurm
