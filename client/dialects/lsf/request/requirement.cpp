#include <algorithm>
#include <iterator>

#include "client/dialects/lsf/request/resources.h"
#include "common/model/limits.h"
#include "common/model/try.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::lsf {
namespace {

Result<> add_section(Sections& sections, const std::string& name, std::string_view body) {
  static const Words repeatable = words("select rusage order same");
  static const Words single = words("span cu affinity");
  if (std::ranges::count(repeatable, name) + std::ranges::count(single, name) == 0) {
    return fail({.cause = fmt::format("there is no section {}", in_quotes(name)),
                 .remedy = "use select, rusage, span, affinity, order, same or cu"});
  }
  if (sections.contains(name) && std::ranges::count(single, name) > 0) {
    return fail("a job may have only one {}[] section", name);
  }
  if (constexpr std::size_t most = 256; sections[name].size() == most) {
    return fail("a job may have at most {} {}[] sections", most, name);
  }
  sections[name].emplace_back(trim(body));
  return {};
}

Result<> add_sections(Sections& sections, std::string_view text) {
  Scanner in{text};
  while (!trim(in.rest()).empty()) {
    std::string_view bare = trim(in.take_while([](char c) { return c != '['; }));
    const bool has_section = in.take("[");
    const auto* name_start = std::find_if_not(bare.rbegin(), bare.rend(), is_word_character).base();
    const std::string_view name{has_section ? name_start : bare.end(), bare.end()};
    bare = trim(bare.substr(0, bare.size() - name.size()));
    if (bare.ends_with("&&")) {
      bare.remove_suffix(2);
    }
    if (!bare.empty() && bare != ",") {
      TRY(add_section(sections, "select", bare));
    }
    if (has_section) {
      const std::string_view body = in.take_while([](char c) { return c != ']' && c != '['; });
      if (!in.take("]")) {
        return fail("the bracket of {}[ is not closed", name);
      }
      TRY(add_section(sections, lower(name), body));
    }
  }
  return {};
}

Result<std::vector<Term>> compound_terms(std::string_view text) {
  std::vector<Term> terms;
  Scanner in{text};
  do {
    Term& term = terms.emplace_back();
    const std::string_view count = trim(in.take_while([](char c) { return c != '{'; }));
    if (!count.empty()) {
      term.tasks = TRY(parse_count(count.substr(0, count.rfind('*')), 1));
    }
    in.take("{");
    TRY(add_sections(term.sections, in.take_while([](char c) { return c != '}'; })));
    if (!in.take("}")) {
      return fail("a brace is not closed");
    }
    in.skip_blanks();
  } while (terms.size() < limits::parts && in.take("+"));
  if (!in.done()) {
    return fail({.cause = fmt::format("{} is not supported", in_quotes(in.rest())),
                 .remedy = "write N*{...} + M*{...}, with alternatives inside select[]"});
  }
  return terms;
}

Result<> add_terms(std::vector<Term>& terms, std::string_view text) {
  const bool compound = text.contains('{');
  if (!terms.empty() && (compound || terms.size() > 1 || terms.front().tasks)) {
    return fail("a compound resource string must be the only one");
  }
  if (compound) {
    terms = TRY(compound_terms(text));
    return {};
  }
  terms.resize(1);
  return add_sections(terms.front().sections, text);
}

}  // namespace

Result<> Requirement::add(std::string_view text) { return within(in_quotes(text), add_terms(terms, text)); }

void Requirement::override_with(const Requirement& other) {
  if (other.terms.empty()) {
    return;
  }
  if (terms.size() != 1 || other.terms.size() != 1 || other.terms.front().tasks) {
    terms = other.terms;
    return;
  }
  for (const auto& [name, bodies] : other.terms.front().sections) {
    Words& ours = terms.front().sections[name];
    if (name != "rusage") {
      ours.clear();
    }
    std::ranges::copy(bodies, std::back_inserter(ours));
  }
}

}  // namespace allot::lsf
