#include "client/dialects/htcondor/request/requirements.h"

#include <algorithm>
#include <map>

#include "client/dialects/htcondor/description/placeholders.h"
#include "common/model/selector.h"
#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::htcondor {
namespace {

Selector compared(std::string name, Comparison comparison, std::string value) {
  return {
      .kind = Selector::Kind::comparison, .name = std::move(name), .comparison = comparison, .value = std::move(value)};
}

Selector constant(bool truth) { return compared("cpus", truth ? Comparison::greater : Comparison::less, "0"); }
Selector feature(std::string name) { return {.kind = Selector::Kind::feature, .name = std::move(name)}; }

Selector negated_if(bool negate, Selector selector) {
  if (!negate || selector == constant(true) || selector == constant(false)) {
    return negate ? constant(selector == constant(false)) : selector;
  }
  return {.kind = Selector::Kind::negation, .operands = {std::move(selector)}};
}

// Flat, and without the constants that change nothing.
Selector joined(Selector::Kind kind, std::vector<Selector> operands) {
  const bool neutral = kind == Selector::Kind::all_of;
  Selector all{.kind = kind};
  for (Selector& operand : operands) {
    if (operand == constant(!neutral)) {
      return operand;
    }
    if (operand.kind == kind) {
      extend(all.operands, std::move(operand.operands));
    } else if (operand != constant(neutral)) {
      all.operands.push_back(std::move(operand));
    }
  }
  return all.operands.empty()       ? constant(neutral)
         : all.operands.size() == 1 ? std::move(all.operands.front())
                                    : std::move(all);
}

Selector any_of(std::vector<Selector> operands) { return joined(Selector::Kind::any_of, std::move(operands)); }

// A feature of that name, or for HasSingularity and its like a node's runtime.
Selector true_attribute(const std::string& name) {
  const std::string key = replaced(lower(name), "_", "");
  if (key == "hassingularity" || key == "hasapptainer") {
    return any_of({feature(name), feature("apptainer")});
  }
  const bool is_any = key == "hasdocker" || key == "hascontainer";
  return is_any ? any_of({feature(name), feature("apptainer"), feature("podman")}) : feature(name);
}

std::string node_attribute(const std::string& name) {
  static const Labels names{{"totalmemory", "memory"},
                            {"totalslotmemory", "memory"},
                            {"detectedmemory", "memory"},
                            {"totalcpus", "cpus"},
                            {"totalslotcpus", "cpus"},
                            {"detectedcpus", "cpus"},
                            {"disk", "scratch"},
                            {"totaldisk", "scratch"},
                            {"totalgpus", "gpus"},
                            {"machine", "hostname"},
                            {"name", "hostname"},
                            {"utsnamenodename", "hostname"},
                            {"opsysname", "os"},
                            {"opsysshortname", "os"},
                            {"opsysmajorver", "os_release"},
                            {"globalmemorymb", "gpu_memory"},
                            {"cudaglobalmemorymb", "gpu_memory"},
                            {"gpus_globalmemorymb", "gpu_memory"},
                            {"devicename", "gpu_model"},
                            {"cudadevicename", "gpu_model"},
                            {"gpus_devicename", "gpu_model"},
                            {"capability", "gpu_capability"},
                            {"cudacapability", "gpu_capability"},
                            {"gpus_capability", "gpu_capability"}};
  const auto found = names.find(lower(name));
  return found == names.end() ? lower(name) : found->second;
}

// `value` may be a glob.
Selector equal_to(const std::string& attribute, std::string value) {
  const auto is = [](std::string name, std::string text) {
    return compared(std::move(name), Comparison::equal, std::move(text));
  };
  if (attribute == "hostname") {
    // Nodes are known without a slot, and usually without a domain.
    value.erase(0, value.find('@') + 1);
    return value.contains('.') ? any_of({is(attribute, value), is(attribute, value.substr(0, value.find('.')))})
                               : is(attribute, value);
  }
  if (attribute == "opsysandver") {
    const std::size_t digits = std::min(value.find_first_of("0123456789"), value.size());
    return joined(Selector::Kind::all_of,
                  {is("os", value.substr(0, digits)), equal_to("os_release", value.substr(digits))});
  }
  if (attribute == "os_release") {
    return any_of({is(attribute, value), is(attribute, value + ".*")});
  }
  return is(attribute, value);
}

// For a regular expression of literals, `.`, `.*`, anchors and `|`.
std::optional<std::string> glob_of(std::string_view regex) {
  Scanner in{regex};
  std::string glob = in.take("^") ? "" : "*";
  while (!in.done() && in.rest() != "$") {
    if (std::string_view{"[](){}*+?^$"}.contains(in.peek())) {
      return std::nullopt;
    }
    const bool escaped = in.take("\\");
    if (escaped && is_letter(in.peek())) {
      return std::nullopt;
    }
    glob += escaped ? in.next() : in.take(".*") ? '*' : in.take(".") ? '?' : in.next();
  }
  return glob + (in.done() ? "*" : "");
}

bool is_equality(const Expression& expression) { return expression.is("==") || expression.is("=?="); }

// False for `regexp("a", Machine) != true`.
std::optional<bool> truth_asked_of_condition(const Expression& expression) {
  if (!is_equality(expression) && !expression.is("!=") && !expression.is("=!=")) {
    return std::nullopt;
  }
  const bool* truth = expression.operands.back().value.as<bool>();
  return truth == nullptr || expression.operands.front().operands.empty()
             ? std::nullopt
             : std::optional{*truth == is_equality(expression)};
}

// Whatever the domain was called, it stood for the machines with the submitter's account and files, as all are here.
bool asks_for_shared_domain(const Expression& expression) {
  return is_equality(expression) && std::ranges::any_of(expression.operands, [](const Expression& operand) {
           return equal_ignoring_case(operand.name, "UidDomain") ||
                  equal_ignoring_case(operand.name, "FileSystemDomain");
         });
}

// An attribute of the job that names where it last ran. At submission it is undefined.
bool names_earlier_machine(const std::string& name) {
  const std::string key = lower(name);
  return key == "lastremotehost" || key.starts_with("lastmatchname") || key.starts_with("machineattr");
}

class RequirementCompiler {
 public:
  explicit RequirementCompiler(const Ad& job) : job_(job) {}

  Result<Selector> compile(const Expression& expression, int depth) {
    constexpr int most_steps = 20'000;
    if (depth > expression_height || ++steps_ > most_steps) {
      return fail("it is too complex, or refers to itself");
    }
    if (expression.is("&&") || expression.is("||")) {
      auto operands =
          TRY(try_transformed(expression.operands, [&](const Expression& each) { return compile(each, depth + 1); }));
      return joined(expression.is("&&") ? Selector::Kind::all_of : Selector::Kind::any_of, std::move(operands));
    }
    if (expression.is("!")) {
      return negated_if(true, TRY(compile(expression.operands.front(), depth + 1)));
    }
    if (const std::optional<bool> wanted = truth_asked_of_condition(expression)) {
      return negated_if(!*wanted, TRY(compile(expression.operands.front(), depth + 1)));
    }
    if (asks_for_shared_domain(expression)) {
      return constant(true);
    }
    if (expression.kind == Expression::Kind::attribute && expression.scope != Expression::Scope::target) {
      if (const std::optional<Expression> own = job_(expression.name)) {
        return compile(*own, depth + 1);
      }
    }
    std::optional<Selector> selector = condition(expression);
    if (!selector) {
      return fail({.cause = fmt::format("{} cannot be used to choose nodes", in_quotes(expression.text())),
                   .remedy = "compare a machine's attribute with a value"});
    }
    return std::move(*selector);
  }

 private:
  // What is true of every node.
  static std::optional<Value> pool_attribute(std::string_view name) {
    static const std::map<std::string, Value> values{
        {"opsys", "LINUX"}, {"hasfiletransfer", true}, {"filesystemdomain", "shared"}, {"uiddomain", "shared"}};
    const auto found = values.find(lower(name));
    return found == values.end() ? std::nullopt : std::optional{found->second};
  }

  [[nodiscard]] bool is_machines(const Expression& expression) const {
    return expression.kind == Expression::Kind::attribute && !pool_attribute(expression.name) &&
           expression.scope != Expression::Scope::my && !names_earlier_machine(expression.name) &&
           (expression.scope == Expression::Scope::target || !job_(expression.name));
  }

  [[nodiscard]] bool needs_machine(const Expression& expression) const {
    return is_machines(expression) ||
           std::ranges::any_of(expression.operands, [&](const Expression& operand) { return needs_machine(operand); });
  }

  [[nodiscard]] Value value_of(const Expression& expression) const {
    return evaluate(expression, [&](std::string_view name) {
      const std::optional<Value> value = pool_attribute(name);
      return value ? std::optional{Expression{.value = *value}} : job_(name);
    });
  }

  [[nodiscard]] std::optional<Selector> condition(const Expression& expression) const {
    if (!needs_machine(expression)) {
      const Value value = value_of(expression);
      return value.as<Invalid>() != nullptr ? std::nullopt : std::optional{constant(value.truth() == true)};
    }
    if (is_machines(expression)) {
      return true_attribute(expression.name);
    }
    const std::vector<Expression>& operands = expression.operands;
    if (expression.name == "isundefined" && operands.size() == 1 && is_machines(operands[0])) {
      return comparison(operands[0].name, "=?=", Undefined{});
    }
    const bool machine_first = is_machines(operands[0]);
    if (operands.size() < 2 || !is_machines(operands[machine_first ? 0 : 1]) ||
        needs_machine(operands[machine_first ? 1 : 0])) {
      return std::nullopt;
    }
    const std::string& name = operands[machine_first ? 0 : 1].name;
    const Value value = value_of(operands[machine_first ? 1 : 0]);
    if (expression.kind == Expression::Kind::call) {
      return membership(expression.name, machine_first, node_attribute(name), value);
    }
    std::string sign = expression.name;
    if (!machine_first && (sign.front() == '<' || sign.front() == '>')) {
      sign.front() = sign.front() == '<' ? '>' : '<';
    }
    return comparison(name, sign, value);
  }

  static std::optional<Selector> membership(const std::string& function, bool machine_first,
                                            const std::string& attribute, const Value& value) {
    std::vector<Selector> choices;
    if (function == "regexp" && !machine_first) {
      for (const std::string& regex : split(value.text(), '|')) {
        const std::optional<std::string> glob = glob_of(regex);
        if (!glob) {
          return std::nullopt;
        }
        choices.push_back(equal_to(attribute, *glob));
      }
    } else if (function.starts_with("stringlist") && function.ends_with("member") && machine_first) {
      choices =
          transformed(words(value.text(), ", "), [&](const std::string& item) { return equal_to(attribute, item); });
    } else if (const auto* list = value.as<std::vector<Value>>(); function == "member" && list != nullptr) {
      choices = transformed(*list, [&](const Value& item) { return equal_to(attribute, item.text()); });
    } else {
      return std::nullopt;
    }
    return any_of(std::move(choices));
  }

  static std::optional<Selector> comparison(const std::string& name, const std::string& sign, const Value& value) {
    static const std::map<std::string, Comparison> orders{{"<", Comparison::less},
                                                          {"<=", Comparison::less_or_equal},
                                                          {">", Comparison::greater},
                                                          {">=", Comparison::greater_or_equal}};
    const std::string attribute = node_attribute(name);
    const std::string text = attribute == "scratch" ? value.text() + "K" : value.text();
    const bool differs = sign == "!=" || sign == "=!=";
    if (orders.contains(sign) && (value.number() || value.as<std::string>() != nullptr)) {
      return compared(attribute, orders.at(sign), text);
    }
    if ((!differs && sign != "==" && sign != "=?=") || value.as<Invalid>() != nullptr) {
      return std::nullopt;
    }
    if (const auto* truth = value.as<bool>()) {
      return negated_if(differs == *truth, true_attribute(name));
    }
    if (value.as<Undefined>() != nullptr && attribute == "hostname") {
      return constant(differs);
    }
    if (value.as<Undefined>() != nullptr) {
      return negated_if(!differs, any_of({feature(name), compared(attribute, Comparison::equal, "*")}));
    }
    return negated_if(differs, equal_to(attribute, text));
  }

  const Ad& job_;
  int steps_ = 0;
};

}  // namespace

Result<std::string> selector_of(const Expression& requirements, const Ad& job) {
  const Selector selector = TRY(RequirementCompiler{job}.compile(requirements, 0));
  if (selector == constant(false)) {
    return fail({.cause = fmt::format("{} can never be true", in_quotes(requirements.text())),
                 .remedy = R"(OpSys is "LINUX" on every node)"});
  }
  return selector == constant(true) ? "" : selector.text();
}

std::optional<Duration> time_limit_in(const Expression& policy, const Ad& job) {
  static const std::vector<std::string> run_times = split(
      "remotewallclocktime;remotewallclocktime - cumulativesuspensiontime;time() - enteredcurrentstatus;"
      "time() - jobcurrentstartdate;time() - jobstartdate;time() - jobcurrentstartexecutingdate;"
      "currenttime - enteredcurrentstatus;currenttime - jobcurrentstartdate;currenttime - jobstartdate",
      ';');
  if (policy.is("&&")) {
    const auto says_running = [](const Expression& test) {
      return equal_ignoring_case(test.text(), "JobStatus == 2") || equal_ignoring_case(test.text(), "JobStatus =?= 2");
    };
    const bool first = says_running(policy.operands[0]);
    return first || says_running(policy.operands[1]) ? time_limit_in(policy.operands[first ? 1 : 0], job)
                                                     : std::nullopt;
  }
  if ((!policy.is(">") && !policy.is(">=")) || std::ranges::count(run_times, lower(policy.operands[0].text())) == 0) {
    return std::nullopt;
  }
  const Result<Duration> limit = parse_duration(evaluate(policy.operands[1], job).text() + "s");
  return limit ? std::optional{*limit} : std::nullopt;
}

}  // namespace allot::htcondor
