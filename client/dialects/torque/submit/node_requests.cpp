#include "client/dialects/torque/submit/node_requests.h"

#include <algorithm>
#include <array>

#include "client/dialects/posix_batch.h"
#include "common/model/limits.h"
#include "common/model/selector.h"
#include "common/model/try.h"
#include "common/text/host_list.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::torque {
namespace {

constexpr std::ptrdiff_t most_fields = 2000;
constexpr auto gpu_modes = std::to_array<std::string_view>(
    {"shared", "default", "exclusive", "exclusive_thread", "exclusive_process", "reseterr"});

Result<std::uint32_t> product(std::uint32_t count, std::uint32_t each) {
  if (std::uint64_t{count} * each > limits::tasks_per_part) {
    return fail("{} times {} is more than the limit of {} processes", count, each, limits::tasks_per_part);
  }
  return count * each;
}

// The fields of each part of "a:b+c:d".
Result<std::vector<Words>> parts_of(std::string_view text) {
  if (std::ssize(words(text, "+: \t")) > most_fields) {
    return fail("there may be at most {} fields", most_fields);
  }
  std::vector<Words> parts;
  for (const std::string& part : split(text, '+')) {
    if (parts.size() == limits::parts) {
      return fail("there may be at most {} parts", limits::parts);
    }
    if (parts.emplace_back(words(part, ": \t")).empty()) {
      return fail("{} has an empty part", in_quotes(text));
    }
  }
  return parts;
}

Result<std::optional<Megabytes>> parse_chunk_memory(std::string_view text) {
  const std::int64_t bytes = TRY(parse_pbs_size(text));
  return bytes == 0 ? std::nullopt : std::optional{megabytes_holding(bytes)};
}

Result<> add_node_field(Part& part, const std::string& field, bool after_gpus) {
  const Given setting = posix_batch::as_setting(field);
  if (setting.name == "ppn") {
    part.tasks_per_node = TRY(parse_positive(setting.value()));
  } else if (setting.name == "gpus" || setting.name == "ngpus") {
    part.gpus = TRY(parse_gpus(setting.value()));
  } else if (setting.name == "ncpus") {  // PBS Pro multiplies it by ppn
    part.cpus_per_task = {TRY(parse_positive(setting.value()))};
  } else if (setting.name == "mem") {
    part.memory = TRY(parse_chunk_memory(setting.value()));
  } else if (!setting.values.empty()) {
    return fail({.cause = fmt::format("{} cannot be part of a node request", in_quotes(field)),
                 .remedy = "only ppn=, gpus=, ncpus= and mem= can; put a comma before any other resource"});
  } else if (!after_gpus || std::ranges::find(gpu_modes, setting.name) == gpu_modes.end()) {
    part.selector = both_selectors(part.selector, TRY(posix_batch::feature_selector(field)));
  }
  return {};
}

Result<Part> parse_node_part(std::span<const std::string> fields) {
  Part part{.tasks_per_node = 1};
  std::uint32_t count = 1;
  if (all_digits(fields.front())) {
    count = TRY(parse_positive(fields.front()));
  } else if (!fields.front().contains('=')) {
    TRY(check_node_name(fields.front()));
    part.required_nodes = {posix_batch::node_named(fields.front())};
  }
  bool after_gpus = false;
  for (const std::string& field : fields.subspan(fields.front().contains('=') ? 0 : 1)) {
    TRY(within(printable(field.substr(0, field.find('='))), add_node_field(part, field, after_gpus)));
    after_gpus = after_gpus || lower(field).starts_with("gpus=");
  }
  part.tasks = TRY(product(count, *part.tasks_per_node));
  return part;
}

Result<Megabytes> parse_scratch(std::string_view text) { return megabytes_holding(TRY(parse_pbs_size(text))); }

Options chunk_resources(Chunks& chunks) {
  const auto host = effect([&chunks](const Given& given) {
    const std::string wanted = posix_batch::attribute_selector("hostname", posix_batch::node_named(given.value()));
    chunks.each.selector = both_selectors(chunks.each.selector, wanted);
  });
  return {
      honoured("ncpus", "N", "Cpus", store(chunks.ncpus, parse_positive)),
      honoured("mpiprocs", "N", "MPI processes", store(chunks.mpiprocs, parse_positive)),
      honoured("ompthreads", "N", "OMP_NUM_THREADS", store(chunks.ompthreads, parse_positive)),
      honoured("mem", "SIZE", "Memory", store(chunks.each.memory, parse_chunk_memory)),
      honoured("vmem", "SIZE", "As mem, if there is none", store(chunks.vmem, parse_chunk_memory)),
      honoured("ngpus", "N", "GPUs", store(chunks.each.gpus, parse_gpus)),
      honoured("gpu_model gpu_type", "MODEL", "Their model", store(chunks.each.gpu_model)),
      honoured("scratch scratch_local", "SIZE", "Scratch space", store(chunks.each.scratch, parse_scratch)),
      honoured("host vnode", "NODE", "The node", host),
      refused("walltime place select nodes ppn pmem", "", "it is no resource of a chunk"),
  };
}

// A site's own resource is a feature if it is true or false, and otherwise an attribute of its nodes.
Result<std::string> site_selector(const Given& setting) {
  const std::string name = TRY(posix_batch::feature_selector(setting.name));
  if (setting.value().empty()) {
    return fail({.cause = fmt::format("{} needs a value", name), .remedy = fmt::format("write {}=true", name)});
  }
  if (const Result<bool> truth = parse_boolean(setting.value()); truth && !all_digits(setting.value())) {
    return *truth ? name : "!" + name;
  }
  return posix_batch::attribute_selector(name, setting.value());
}

Result<Chunks> parse_chunks(std::span<const std::string> fields) {
  Chunks chunks;
  if (all_digits(fields.front())) {
    chunks.count = TRY(parse_positive(fields.front()));
    fields = fields.subspan(1);
  }
  const Options table = chunk_resources(chunks);
  Remarks none;
  for (const std::string& field : fields) {
    if (const Given setting = posix_batch::as_setting(field); find_option(table, setting.name) != nullptr) {
      TRY(posix_batch::apply_resource(table, setting, setting, none));
    } else {
      chunks.each.selector = both_selectors(chunks.each.selector, TRY(site_selector(setting)));
    }
  }
  chunks.each.memory = chunks.each.memory ? chunks.each.memory : chunks.vmem;
  TRY(product(chunks.count, std::max(chunks.ncpus, chunks.mpiprocs)));
  return chunks;
}

// `count` of the chunks, with `per_node` of them on each of their nodes.
Part part_with_nodes_fixed(const Chunks& chunks, std::uint32_t count, std::uint32_t per_node) {
  Part part = chunks.each;
  part.tasks = count * chunks.tasks();
  part.tasks_per_node = per_node * chunks.tasks();
  part.cpus_per_task = {chunks.ncpus / chunks.tasks()};
  part.memory = part.memory ? std::optional{*part.memory * per_node} : std::nullopt;
  part.gpus = part.gpus * per_node;
  part.scratch = part.scratch * per_node;
  return part;
}

Part part_with_a_task_a_chunk(const Chunks& chunks) {
  Part part = chunks.each;
  part.tasks = chunks.count;
  part.cpus_per_task = {chunks.ncpus};
  part.memory_per = part.gpus_per = Per::task;
  return part;
}

}  // namespace

Result<std::int64_t> parse_pbs_size(std::string_view text) {
  constexpr std::int64_t word_bytes = 8;
  if (lower(text).ends_with('w')) {
    return TRY(parse_bytes(text.substr(0, text.size() - 1), SizeUnit::bytes)) * word_bytes;
  }
  return parse_bytes(text, SizeUnit::bytes);
}

Result<std::vector<Part>> parse_nodes(std::string_view text) {
  return try_transformed(TRY(parts_of(text)), parse_node_part);
}

Result<std::vector<Chunks>> parse_select(std::string_view text) {
  return try_transformed(TRY(parts_of(text)), parse_chunks);
}

Result<std::string> renamed_in_chunks(std::string_view text, SiteNames& names) {
  Chunks unused;
  const Options table = chunk_resources(unused);
  Words parts;
  for (const Words& fields : TRY(parts_of(text))) {
    Words kept;
    for (const std::string& field : fields) {
      if (!field.contains('=')) {
        kept.push_back(field);
      } else if (const std::optional<Given> setting = posix_batch::as_resource(table, field, names)) {
        kept.push_back(fmt::format("{}={}", setting->name, setting->value()));
      }
    }
    parts.push_back(kept.empty() ? "1" : join(kept, ":"));
  }
  return join(parts, "+");
}

Result<Place> parse_place(std::string_view text) {
  Place place;
  for (const std::string& word : words(lower(text), ":")) {
    if (word == "scatter" || word == "vscatter") {
      place.arrangement = Place::Arrangement::scatter;
    } else if (word == "pack" || word == "group=host") {
      place.arrangement = Place::Arrangement::pack;
    } else if (word == "excl" || word == "exclhost") {
      place.exclusive = true;
    } else if (word.starts_with("group=")) {
      place.group = posix_batch::as_setting(word).value();
    } else if (word != "free" && word != "shared") {
      return fail({.cause = fmt::format("{} is not supported", in_quotes(word)),
                   .remedy = "use free, pack or scatter, and excl or shared"});
    }
  }
  return place;
}

Result<Demand> demand_of(const std::vector<Chunks>& select, const Place& place) {
  using enum Place::Arrangement;
  if (place.arrangement == pack && select.size() > 1) {
    return fail({.cause = "place=pack is not supported for chunks that differ", .remedy = "ask for one large chunk"});
  }
  Demand demand{.parts = {}, .parts_share_nodes = place.arrangement == free && !place.exclusive};
  for (const Chunks& chunks : select) {
    if (place.arrangement == pack) {
      demand.parts.push_back(part_with_nodes_fixed(chunks, chunks.count, chunks.count));
    } else if (place.arrangement == free && chunks.count > 1 && chunks.tasks() == 1 && !chunks.each.scratch) {
      demand.parts.push_back(part_with_a_task_a_chunk(chunks));
    } else if (demand.parts_share_nodes && demand.parts.size() + chunks.count + select.size() <= limits::parts) {
      // Only a part of its own keeps a chunk's tasks together while it shares a node.
      demand.parts.insert(demand.parts.end(), chunks.count, part_with_nodes_fixed(chunks, 1, 1));
    } else {
      demand.parts.push_back(part_with_nodes_fixed(chunks, chunks.count, 1));
    }
  }
  return demand;
}

}  // namespace allot::torque
