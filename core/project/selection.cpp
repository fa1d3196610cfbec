#include "core/project/selection.hpp"

#include <algorithm>
#include <filesystem>
#include <limits>
#include <set>
#include <unordered_map>
#include <utility>

#include <sluice/sdk/text.hpp>

#include "core/base/setting.hpp"

namespace sluice {
namespace {

using Indexes = std::set<std::size_t>;
/// For each model, the models one step away.
using Edges = std::vector<std::vector<std::size_t>>;

constexpr std::int64_t any_distance = std::numeric_limits<std::int64_t>::max();

/// `*` stands for any run of characters.
bool matches(std::string_view pattern, std::string_view text) {
  std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  text.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  for (star = pattern.find('*'); star != std::string_view::npos; star = pattern.find('*')) {
    const std::size_t found = text.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + star);
    pattern.remove_prefix(star + 1);
  }
  return text.ends_with(pattern);
}

/// `2+tag:daily+` is method "tag" and pattern "daily", with two steps of parents and all children.
struct Term {
  std::string method;
  std::string pattern;
  std::int64_t parents = 0;
  std::int64_t children = 0;
};

Term parse_term(std::string_view text) {
  constexpr std::string_view digits = "0123456789";
  Term term;
  if (const std::size_t plus = text.find_first_not_of(digits);
      plus + 1 < text.size() && plus < text.size() && text[plus] == '+') {
    term.parents = parse_integer(text.substr(0, plus)).value_or(any_distance);
    text.remove_prefix(plus + 1);
  }
  if (const std::size_t plus = text.find_last_not_of(digits); plus < text.size() && text[plus] == '+') {
    term.children = parse_integer(text.substr(plus + 1)).value_or(any_distance);
    text = text.substr(0, plus);
  }
  if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) {
    const std::vector<std::string> methods{"tag", "source", "path", "resource_type", "state"};
    term.method = methods[position_of_choice(text.substr(0, colon), methods)];
    text.remove_prefix(colon + 1);
  } else if (text.contains('/')) {
    term.method = "path";
  }
  if (text.empty()) throw std::invalid_argument{"a name is missing"};
  term.pattern = text;
  return term;
}

Indexes within(Indexes reached, const Edges& edges, std::int64_t distance) {
  std::vector<std::size_t> frontier(reached.begin(), reached.end());
  for (; distance > 0 && !frontier.empty(); --distance) {
    for (const std::size_t from : std::exchange(frontier, {})) {
      for (const std::size_t to : edges[from]) {
        if (reached.insert(to).second) frontier.push_back(to);
      }
    }
  }
  return reached;
}

class Selector {
 public:
  Selector(const Project& project, std::function<bool(const Model&)> is_modified)
      : project_{&project},
        is_modified_{std::move(is_modified)},
        parents_(project.models.size()),
        children_(project.models.size()) {
    for (std::size_t index = 0; index < project.models.size(); ++index) {
      by_name_.emplace(project.models[index].name, index);
      for (const Input& input : project.models[index].inputs) {
        if (input.kind != Input::Kind::model) continue;
        parents_[index].push_back(input.index);
        children_[input.index].push_back(index);
      }
    }
  }

  /// The union of every selector in the arguments of `flag`.
  [[nodiscard]] Indexes select(const std::vector<std::string>& arguments, std::string_view flag) const {
    Indexes selected;
    for (std::string argument : arguments) {
      // An unset shell variable must not widen a run to every model.
      if (trim(argument).empty())
        throw ConfigError{formatted("{} is empty; name a model, or leave the flag out", flag)};
      std::ranges::replace_if(argument, [](char c) { return c == '\t' || c == '\n' || c == '\r'; }, ' ');
      for (const std::string& selector : split(argument, ' ')) {
        try {
          if (!selector.empty()) selected.merge(intersection(selector));
        } catch (const std::invalid_argument& error) {
          throw ConfigError{formatted("{} {}: {}", flag, selector, error.what())};
        }
      }
    }
    return selected;
  }

 private:
  [[nodiscard]] Indexes intersection(std::string_view selector) const {
    const std::vector<std::string> terms = split(selector, ',');
    Indexes common = reach(parse_term(terms.front()));
    for (std::size_t at = 1; at < terms.size(); ++at) {
      const Indexes also = reach(parse_term(terms[at]));
      std::erase_if(common, [&](std::size_t index) { return !also.contains(index); });
    }
    if (common.empty() && terms.size() > 1) {
      throw std::invalid_argument{"no model matches all of these; a comma means both, and a space means either"};
    }
    return common;
  }

  [[nodiscard]] Indexes reach(const Term& term) const {
    if (term.method == "source") return within(readers(term), children_, term.children - 1);
    const Indexes named = term.method == "tag"             ? tagged(term.pattern)
                          : term.method == "state"         ? modified(term.pattern)
                          : term.method == "path"          ? under(term.pattern)
                          : term.method == "resource_type" ? of_type(term.pattern)
                                                           : called(term.pattern);
    Indexes reached = within(named, parents_, term.parents);
    reached.merge(within(named, children_, term.children));
    return reached;
  }

  template <class Predicate>
  [[nodiscard]] Indexes models_where(const Predicate& predicate) const {
    Indexes found;
    for (std::size_t index = 0; index < project_->models.size(); ++index) {
      if (predicate(project_->models[index])) found.insert(found.end(), index);
    }
    return found;
  }

  [[nodiscard]] Indexes called(const std::string& pattern) const {
    if (const auto exact = by_name_.find(pattern); exact != by_name_.end()) return {exact->second};
    Indexes found = models_where([&](const Model& model) { return matches(pattern, model.name); });
    if (!found.empty()) return found;
    std::vector<std::string> names;
    names.reserve(project_->models.size());
    for (const Model& model : project_->models) names.push_back(model.name);
    throw std::invalid_argument{formatted("no enabled model is named `{}`{}", pattern, did_you_mean(pattern, names))};
  }

  [[nodiscard]] Indexes tagged(const std::string& pattern) const {
    Indexes found = models_where([&](const Model& model) {
      return std::ranges::any_of(model.tags, [&](const std::string& tag) { return matches(pattern, tag); });
    });
    if (!found.empty()) return found;
    std::vector<std::string> tags;
    for (const Model& model : project_->models) tags.insert(tags.end(), model.tags.begin(), model.tags.end());
    throw std::invalid_argument{formatted("no model has the tag `{}`{}", pattern, did_you_mean(pattern, tags))};
  }

  [[nodiscard]] Indexes modified(const std::string& state) const {
    position_of_choice(state, {"modified"});
    if (!is_modified_) throw std::invalid_argument{"name the connection to compare with, as in --defer prod"};
    return models_where(is_modified_);
  }

  [[nodiscard]] Indexes of_type(const std::string& type) const {
    const bool seeds = position_of_choice(type, {"model", "seed"}) == 1;
    return models_where([&](const Model& model) { return model.seed.has_value() == seeds; });
  }

  [[nodiscard]] Indexes under(const std::string& pattern) const {
    const std::filesystem::path path = std::filesystem::path{pattern}.lexically_normal();
    const std::string file = (path.is_absolute() ? path.lexically_relative(project_->directory) : path).string();
    const std::string folder = file + (file.ends_with('/') ? "*" : "/*");
    Indexes found = models_where(
        [&](const Model& model) { return matches(file, model.where.file) || matches(folder, model.where.file); });
    if (!found.empty()) return found;
    throw std::invalid_argument{"no model is there; paths start at the project, as in path:models/staging"};
  }

  [[nodiscard]] Indexes readers(const Term& term) const {
    std::vector<std::string> names;
    Indexes sources;
    for (const Source& source : project_->sources) {
      if (matches(term.pattern, source.name) || matches(term.pattern + ".*", source.name)) sources.insert(names.size());
      names.push_back(source.name);
    }
    if (sources.empty()) {
      throw std::invalid_argument{
          formatted("there is no source `{}`{}", term.pattern, did_you_mean(term.pattern, names))};
    }
    if (term.children == 0) {
      throw std::invalid_argument{formatted("a source is not built; source:{}+ selects what reads it", term.pattern)};
    }
    Indexes found = models_where([&](const Model& model) {
      return std::ranges::any_of(model.inputs, [&](const Input& input) {
        return input.kind == Input::Kind::source && sources.contains(input.index);
      });
    });
    if (found.empty()) throw std::invalid_argument{"no model reads this source"};
    return found;
  }

  const Project* project_;
  std::function<bool(const Model&)> is_modified_;
  Edges parents_;
  Edges children_;
  std::unordered_map<std::string, std::size_t> by_name_;
};

}  // namespace

std::vector<std::size_t> select_models(const Project& project, const std::vector<std::string>& select,
                                       const std::vector<std::string>& exclude,
                                       const std::function<bool(const Model&)>& is_modified) {
  const Selector selector{project, is_modified};
  const Indexes selected = selector.select(select, "--select");
  const Indexes excluded = selector.select(exclude, "--exclude");
  std::vector<std::size_t> chosen;
  for (std::size_t index = 0; index < project.models.size(); ++index) {
    if ((select.empty() || selected.contains(index)) && !excluded.contains(index)) chosen.push_back(index);
  }
  return chosen;
}

}  // namespace sluice
