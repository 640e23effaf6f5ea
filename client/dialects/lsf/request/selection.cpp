#include "client/dialects/lsf/request/selection.h"

#include <algorithm>

#include "client/dialects/lsf/request/formula.h"
#include "common/model/selector.h"
#include "common/model/try.h"
#include "common/text/host_list.h"
#include "common/text/strings.h"

namespace allot::lsf {
namespace {

std::string attribute_called(const std::string& resource) {
  static const Labels names{
      {"mem", "memory"},          {"maxmem", "memory"}, {"tmp", "scratch"},          {"maxtmp", "scratch"},
      {"ncpus", "cpus"},          {"ncores", "cpus"},   {"maxslots", "cpus"},        {"slots", "cpus"},
      {"hname", "hostname"},      {"ngpus", "gpus"},    {"gpu_model0", "gpu_model"}, {"gpu_mtotal0", "gpu_memory"},
      {"ngpus_physical", "gpus"}, {"type", "arch"}};
  const auto found = names.find(lower(resource));
  return found == names.end() ? resource : found->second;
}

bool is_load_index(const std::string& resource) {
  static const Words indices = words("r15s r1m r15m cpu ut pg io ls login it idle swp swap maxswp status cpuf");
  return std::ranges::count(indices, lower(resource)) > 0;
}

Selector any_host() {
  return {.kind = Selector::Kind::comparison, .name = "cpus", .comparison = Comparison::greater, .value = "0"};
}

Result<Selector> selector_of_term(std::string term, Words& warnings) {
  if (lower(term).starts_with("defined") && term.ends_with(')') && term.contains('(')) {
    term = term.substr(term.find('(') + 1, term.size() - term.find('(') - 2);
  }
  std::ranges::replace(term, '\'', '"');
  Selector selector = TRY(Selector::parse(term));
  if (selector.kind != Selector::Kind::comparison) {
    return selector;
  }
  if (is_load_index(selector.name)) {
    warnings.push_back(fmt::format("select[{}] has no effect: hosts are chosen by what is free, not by load", term));
    return any_host();
  }
  selector.name = attribute_called(selector.name);
  const std::string value = lower(selector.value);
  if (selector.name == "arch" && (value == "any" || value == "local" || value.starts_with("linux"))) {
    return any_host();
  }
  return selector;
}

Result<Selector> selector_of(const Formula& formula, Words& warnings) {
  using enum Formula::Kind;
  if (formula.kind == term) {
    return selector_of_term(formula.term, warnings);
  }
  Selector selector{.kind = formula.kind == negation ? Selector::Kind::negation
                            : formula.kind == all_of ? Selector::Kind::all_of
                                                     : Selector::Kind::any_of};
  for (const Formula& operand : formula.operands) {
    selector.operands.push_back(TRY(selector_of(operand, warnings)));
  }
  return selector;
}

}  // namespace

Result<std::string> selector_of_select(std::string_view text, Words& warnings) {
  if (trim(text).empty()) {
    return "";
  }
  Selector all{.kind = Selector::Kind::all_of};
  all.operands = TRY(selector_of(TRY(parse_formula(text)), warnings)).conjuncts();
  std::erase(all.operands, any_host());
  return all.text();
}

Result<std::string> selector_of_hosts(std::string_view text, Words& warnings) {
  Words hosts;
  bool any = false;
  for (const std::string& word : words(text)) {
    const std::string name = word.substr(0, word.find_first_of("+!"));
    any = any || name == "others" || name == "all";
    for (const std::string& host : TRY(expand_hosts(name))) {
      TRY(check_node_name(host));
      hosts.push_back("hostname==" + host);
    }
  }
  if (text.find_first_of("+!") != std::string_view::npos) {
    warnings.push_back(fmt::format("the order of preference in -m {} has no effect", in_quotes(text)));
  }
  return any ? "" : join(hosts, " | ");
}

}  // namespace allot::lsf
