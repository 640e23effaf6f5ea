// The small languages. A dialect's other values are reached through its options.

#include "client/dialects/lsf/request/values.h"

#include "client/commands/reach/tunnel_frame.h"
#include "client/dialects/gridengine/job_lists.h"
#include "client/dialects/htcondor/classad/functions.h"
#include "client/dialects/htcondor/commands/restriction.h"
#include "client/dialects/htcondor/request/event_log.h"
#include "client/dialects/lsf/request/dependencies.h"
#include "client/dialects/lsf/request/selection.h"
#include "client/dialects/posix_batch.h"
#include "client/dialects/slurm/constraint.h"
#include "client/dialects/slurm/output/layout.h"
#include "client/dialects/slurm/submit/file_names.h"
#include "client/dialects/slurm/submit/placement.h"
#include "client/dialects/slurm/values.h"
#include "client/dialects/torque/job_ids.h"
#include "client/dialects/torque/submit/node_requests.h"
#include "client/dialects/torque/submit/resources.h"
#include "client/library/containers.h"
#include "client/library/steps.h"
#include "client/options/past_time.h"
#include "common/model/selector.h"
#include "common/model/try.h"
#include "common/model/validate.h"
#include "common/site/webhook.h"
#include "common/text/host_list.h"
#include "common/text/pattern.h"
#include "common/text/program_name.h"
#include "common/text/strings.h"
#include "common/text/units.h"
#include "tests/fuzz/client/fuzzers.h"

namespace allot::fuzz {
namespace {

constexpr Time present{std::chrono::days{20'000}};

bool accepts_selector(std::string_view text) {
  static const Traits node{.features = {"ib01"}, .attributes = {{"memory", "64G"}, {"model", "EPYC_7742"}}};
  std::ignore = Selector::parse(text).value_or(Selector{}).matches(node);
  return round_trips(Selector::parse, &Selector::text)(text);
}

bool accepts_pattern(std::string_view text) {
  static const PatternValues values{.values = {{"job", "7"}, {"name", "x"}},
                                    .lists = {{"node", {{.values = {{"node", "n1"}}, .repeats = 2}}}}};
  invariant(expand_pattern(pattern_literal(text), {}) == text, "a literal must expand to itself");
  const bool expands = expand_pattern(text, values).has_value();
  invariant(!expands || check_pattern(text), "what expands must be well formed");
  return expands;
}

bool accepts_any_text(std::string_view text) {
  const std::string line = printable(text);
  invariant(!line.contains('\n') && !line.contains('\x1b') && printable(line) == line, "it must be safe to print");
  const std::string name = job_name_for(text);
  invariant(!name.empty() && name.find_first_of(" \t\n/") == std::string::npos, "a name is one word");
  const std::string_view half = text.substr(0, text.size() / 2);
  invariant(compare_versions(text, text) == 0 && !(host_order(half, text) && host_order(text, half)), "it must order");
  std::ignore = glob_matches(half, text.substr(half.size()));
  std::ignore = std::tuple(in_quotes(text), clipped(text, 7), padded(text, 9), lines_of(text));
  return true;
}

Result<> evaluate_classad(std::string_view text) {
  using htcondor::Expression;
  const Expression expression = TRY(Expression::parse(text));
  const htcondor::Ad ad = [&](std::string_view name) -> std::optional<Expression> {
    return name == "Self" ? expression : name == "Cpus" ? Expression::parse("4").value() : std::optional<Expression>{};
  };
  std::ignore = std::tuple(evaluate(expression, ad).literal(), expression.text());
  return {};
}

Result<> format_classad_values(std::string_view format) {
  for (const htcondor::Value& value : {htcondor::Value{std::int64_t{-3}}, {1e300}, {std::string{"text"}}, {}}) {
    TRY(format_value(format, value));
  }
  return {};
}

template <class Parse>
auto makes_selector(Parse parse) {
  return [parse](std::string_view text) {
    const Result<std::string> selector = parse(text);
    return selector && Selector::parse(*selector);
  };
}

template <class Parse>
auto makes_layout(Parse parse) {
  return parses([parse](std::string_view format) -> Result<std::string> {
    static const slurm::Headings headings{{.names = "JobID", .width = 8, .letter = 'i'},
                                          {.names = "Name JobName", .width = -10, .letter = 'j'}};
    const slurm::Layout layout = TRY(parse(format, headings));
    return layout.header() + layout.line([](std::size_t /*field*/) { return "välue"; });
  });
}

template <class Parse>
auto at_present(Parse parse) {
  return parses([parse](std::string_view text) { return parse(text, present); });
}

Parsers native_values() {
  const auto size = [](std::string_view text) { return parse_size(text); };
  const auto past_time = [](auto text, Time now) { return parse_past_time(text, now); };
  const auto indices = [](std::string_view text) -> Result<Indices> { return TRY(parse_array(text)).indices; };
  return {
      {"sizes", round_trips(size, format_size), {"512M", "2.5 GiB", "4096"}},
      {"gpus", round_trips(parse_gpus, format_gpus), {"2", "0.25"}},
      {"numbers", parses(parse_number), {"-1.5e3"}},
      {"booleans", parses(parse_boolean), {"Yes"}},
      {"signals", round_trips(parse_signal, signal_name), {"SIGUSR1", "10"}},
      {"durations", round_trips(parse_duration, format_duration), {"1h30m", "1.5 hours", "2-12:00:00", "250ms"}},
      {"times", at_present(parse_time), {"now+2h", "tomorrow 08:00", "2027-01-05T08:00:00+01:00", "@1800000000"}},
      {"past times", at_present(past_time), {"2h ago", "yesterday 08:00", "2027-01"}},
      {"mail addresses", parses(validate_mail_addresses), {"amy", "Amy <amy+x@example.org>, bob@lab"}},
      {"webhooks", parses(parse_webhook_url), {"https://chat.example:8065/hooks/a?b=1#c", "http://[::1]"}},
      {"webhooks' answers", parses(parse_webhook_answer), {"HTTP/1.1 429 Slow down\r\nRetry-After: 30\r\n"}},
      {"host lists", round_trips(expand_hosts, compress_hosts), {"g[01-04,07],login", "r[1-2]n[8-10]"}},
      {"arrays", round_trips(indices, &Indices::text), {"1-100:3,200%10"}},
      {"job references", round_trips(parse_job_ref, &JobRef::text), {"12", "12_[1-5,9]"}},
      {"images", parses(parse_registry_image), {"amy@nvcr.io#nvidia/pytorch:25.01", "./tools.sif", "oras://a/b"}},
      {"mounts", parses(parse_mount), {"/data:/mnt/data:ro", "data"}},
      {"selectors", accepts_selector, {"ib01 & !(memory>=24G | model==\"EPYC_*\")", "a && b || c!=1.5"}},
      {"patterns", accepts_pattern, {"{name}-{job:4}\\{", "{each node|,|{node}}"}},
      {"text", accepts_any_text, {"n*0?.2n10.2", "\xef\xbb\xbf\xe6\x97\xa5\r\n\x1b[2J"}},
  };
}

Parsers dialect_values() {
  const auto ruled = [](auto format, const auto& headings) { return slurm::Layout::table(format, headings, {}); };
  const auto slurm_moment = [](auto text, Time now) { return slurm::parse_moment(text, now); };
  const auto constraint = [](auto text) -> Result<std::string> { return TRY(slurm::parse_constraint(text)).selector; };
  const auto file_name = [](auto text) { return slurm::file_pattern(text, slurm::Writer::step, true); };
  const auto select = [](auto text) {
    Words warnings;
    return lsf::selector_of_select(text, warnings);
  };
  const auto conditions = [](auto text) {
    return lsf::parse_dependencies(text, [](const std::string& /*name*/) { return std::vector{JobId{1}, JobId{2}}; });
  };
  return {
      {"ClassAds",
       parses(evaluate_classad),
       {"Cpus * 2 > 3 ? strcat(\"a\", MY.Self) : {1, 2.5}", "ifThenElse(isUndefined(x) =?= true, 7 % 2, -1 / 3)",
        "substr(toUpper(\"abc\"), 1, -1) == string(quantize(int(\"5\"), {2, 8}))",
        "regexp(\"^a.*\", \"ab\") && stringListMember(\"a\", \"a,b\") || member(min({1}), {floor(pow(2, 0.5))})"}},
      {"ClassAd formats", parses(format_classad_values), {"%-8v\\n", "%V%%"}},
      {"HTCondor's job ids", parses(htcondor::Restriction::parse), {"12.3", "amy"}},
      {"HTCondor's log", parses(htcondor::job_of_event), {"005 (012.003.000) 2027-01-05 08:00:00 Job terminated."}},
      {"Slurm's times", at_present(slurm_moment), {"now+90", "4pm", "12/25/26-16:00", "122526"}},
      {"Slurm's constraints", makes_selector(constraint), {"a&(b|c)", "[gpu*2&cpu*1]", "[rack1|rack2]"}},
      {"Slurm's job ids", parses(slurm::parse_job_id), {"12_[1-5]", "12_*"}},
      {"Slurm's bindings", parses(slurm::parse_cpu_bind), {"verbose,mask_cpu:0x3*2,c", "map_cpu:0,2", "cores"}},
      {"Slurm's distributions", parses(slurm::parse_distribution), {"block:cyclic,NoPack", "plane=2"}},
      {"Slurm's reserved TRES", parses(slurm::parse_reserved_tres), {"cpu=8,gres/gpu=2"}},
      {"steps' ids", parses(parse_step_ref), {"12_3.0"}},
      {"a tunnel's frames",
       parses([](std::string_view wire) { return TunnelFrame::take_from(wire); }),
       {std::string{"\0\0\0\2\0\0\0\1\0\0\0\2hi", 14}}},
      {"Slurm's file names", parses(file_name), {"%x-%4j.%t"}},
      {"Slurm's -o", makes_layout(slurm::Layout::by_letters), {"%.18i %j|"}},
      {"Slurm's -O", makes_layout(slurm::Layout::by_names), {"jobid:.18,name"}},
      {"Slurm's accounting formats", makes_layout(ruled), {"jobid%-18,name"}},
      {"LSF's times", at_present(lsf::parse_moment), {"2027:1:5:8:00"}},
      {"LSF's weekly windows", at_present(lsf::parse_weekly_window), {"5:18:0-1:8:30"}},
      {"LSF's select", makes_selector(select), {"mem>4000 && !(type==any || ib01)"}},
      {"LSF's dependencies", parses(conditions), {"done(12) && (ended(\"a*\") || exit(3[2]))"}},
      {"LSF's job ids", round_trips(lsf::parse_job_id, lsf::job_id_text), {"12[1-5,9]"}},
      {"POSIX times", at_present(posix_batch::parse_date_time), {"202701050800.30"}},
      {"TORQUE's nodes", parses(torque::parse_nodes), {"2:ppn=8:ib01+n3:gpus=1"}},
      {"TORQUE's select", parses(torque::parse_select), {"2:ncpus=8:mem=4gb+1:ngpus=1"}},
      {"Moab's flags", parses(torque::parse_moab_flags), {"ADVRES:class.12"}},
      {"TORQUE's job ids", parses(torque::parse_job_id), {"12[3].head"}},
      {"Grid Engine's job ids", parses(gridengine::parse_job_id), {"12.1-9:2"}},
  };
}

}  // namespace

Parsers value_parsers() {
  Parsers parsers = native_values();
  std::ranges::move(dialect_values(), std::back_inserter(parsers));
  return parsers;
}

}  // namespace allot::fuzz
