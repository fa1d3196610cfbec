#include "core/project/graph.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>

#include <sluice/sdk/text.hpp>

#include "core/base/digest.hpp"
#include "core/time/spelling.hpp"

namespace sluice {
namespace {

using NameIndex = std::unordered_map<std::string, std::size_t>;

std::string suggest(std::string_view typed, const NameIndex& index, std::string_view otherwise) {
  std::vector<std::string> names;
  names.reserve(index.size());
  for (const auto& entry : index) names.push_back(entry.first);
  std::ranges::sort(names);
  const std::string near = did_you_mean(typed, names);
  return near.empty() ? std::string{otherwise} : near;
}

/// Gives drafts their inputs, which for now are indexes into the drafts.
class Linker {
 public:
  Linker(const std::vector<ModelDraft>& drafts, const std::vector<Source>& sources)
      : drafts_{drafts}, sources_{sources} {
    for (std::size_t index = 0; index < sources.size(); ++index) {
      if (sources_by_name_.emplace(sources[index].name, index).second) continue;
      throw ConfigError{sources[index].where, formatted("two sources are named `{}`; rename one", sources[index].name)};
    }
    for (std::size_t index = 0; index < drafts.size(); ++index) {
      const Model& model = drafts[index].model;
      const auto [first, added] = models_by_name_.emplace(model.name, index);
      if (added) continue;
      throw ConfigError{model.where, formatted("{} is also a model named `{}`; rename one of the files",
                                               drafts[first->second].model.where.file, model.name)};
    }
  }

  void link(ModelDraft& draft) const {
    for (const Reference& reference : draft.references) {
      draft.model.inputs.push_back({.kind = reference.kind, .index = look_up(reference), .whole = reference.whole});
    }
    if (!draft.reads.empty()) apply_reads(draft);
    if (draft.model.batching && draft.model.recipe) check_copied_time(draft.model);
    if (draft.model.batching) check_formats(draft);
    if (draft.model.strategy == Strategy::partition) check_partitioned(draft.model);
    draft.model.definition = definition(draft);
  }

 private:
  using InputsByName = std::multimap<std::string, Input*>;

  [[nodiscard]] const Node& node(const Input& input) const {
    if (input.kind == Input::Kind::source) return sources_[input.index];
    return drafts_[input.index].model;
  }

  [[nodiscard]] std::size_t look_up(const Reference& reference) const {
    const std::string& name = reference.name;
    const bool source = reference.kind == Input::Kind::source;
    const NameIndex& index = source ? sources_by_name_ : models_by_name_;
    const auto found = index.find(name);
    if (found == index.end()) {
      const std::string advice =
          source ? formatted("; add [sources.{}] to sluice.toml", name) : formatted("; add models/{}.sql", name);
      throw ConfigError{reference.where, formatted("there is no {} `{}`{}", source ? "source" : "model", name,
                                                   suggest(name, index, advice))};
    }
    if (!source && !drafts_[found->second].enabled) {
      throw ConfigError{reference.where,
                        formatted("model `{}` is disabled; enable it, or disable this model too", name)};
    }
    return found->second;
  }

  void apply_reads(ModelDraft& draft) const {
    InputsByName by_name;
    InputsByName by_table;
    for (Input& input : draft.model.inputs) {
      const std::string& name = node(input).name;
      by_name.emplace(name, &input);
      if (input.kind == Input::Kind::source) by_table.emplace(name.substr(name.find('.') + 1), &input);
    }
    for (const WiderRead& read : draft.reads) {
      Input& input = named_input(read, by_name.contains(read.input) ? by_name : by_table, draft.model);
      const auto refuse = [&](std::string_view problem) {
        throw ConfigError{read.where, formatted("`reads` names `{}`{}", node(input).name, problem)};
      };
      if (!node(input).event_time) refuse(", which has no `event_time` and so is read whole; give it one");
      if (input.whole) refuse(", which is read whole; remove the entry, or the .render()");
      if (input.before.count != 0 || input.after.count != 0) refuse(" twice; remove one");
      input.before = read.before;
      input.after = read.after;
    }
  }

  [[nodiscard]] Input& named_input(const WiderRead& read, const InputsByName& inputs, const Model& model) const {
    const std::size_t matches = inputs.count(read.input);
    if (matches == 1) return *inputs.find(read.input)->second;
    std::vector<std::string> names;
    names.reserve(model.inputs.size());
    for (const Input& input : model.inputs) names.push_back(node(input).name);
    std::string advice = matches == 0 ? did_you_mean(read.input, names) : "";
    if (advice.empty()) advice = names.empty() ? "; it has none" : "; use one of " + join(names, ", ");
    throw ConfigError{read.where, formatted("`reads` names `{}`, which is {} of the model's inputs{}", read.input,
                                            matches == 0 ? "none" : "more than one", advice)};
  }

  void check_partitioned(const Model& model) const {
    const auto shares_key = [&](const Input& input) { return shares_partition_key(model, input, node(input)); };
    if (std::ranges::any_of(model.inputs, shares_key)) return;
    throw ConfigError{model.where,
                      formatted("no input has the partition_key {}, so there is nowhere to list partitions "
                                "from; set the same key on the source or model that holds it",
                                join(model.partition_key, ", "))};
  }

  void check_copied_time(const Model& model) const {
    const Node& source = node(model.inputs.front());
    const std::string& column = model.recipe->source_time;
    if (source.event_time && equals_ignoring_case(source.event_time->column, column) &&
        source.event_time->format == model.event_time->format)
      return;
    throw ConfigError{
        model.where,
        formatted("{} is copied in windows of {}, so {} must have that event_time, in the same event_time_format",
                  model.name, column, source.name)};
  }

  void check_formats(const ModelDraft& draft) const {
    for (std::size_t index = 0; index < draft.model.inputs.size(); ++index) {
      const Input& input = draft.model.inputs[index];
      const std::optional<EventTime>& event_time = node(input).event_time;
      if (input.whole || !event_time) continue;
      for (const Span span : {draft.model.batching->size, input.before, input.after}) {
        if (span.count == 0 || can_show(*event_time, span.unit)) continue;
        throw ConfigError{
            draft.references[index].where,
            formatted("the event_time_format of `{}`, {}, is too coarse to read by {}; use a larger unit, "
                      "or read it whole with .render()",
                      node(input).name, event_time->format, to_string(span))};
      }
    }
  }

  [[nodiscard]] std::string definition(const ModelDraft& draft) const {
    std::set<std::string> facts;
    if (const auto& time = draft.model.event_time)
      facts.insert(formatted("event_time {} {}", time->column, time->format));
    for (const Input& input : draft.model.inputs) {
      if (input.before.count != 0) facts.insert(formatted("before {} {}", node(input).name, to_string(input.before)));
      if (input.after.count != 0) facts.insert(formatted("after {} {}", node(input).name, to_string(input.after)));
    }
    return digest(draft.essence + join(facts, "", [](const std::string& fact) { return "\n" + fact; }));
  }

  std::span<const ModelDraft> drafts_;
  std::span<const Source> sources_;
  NameIndex models_by_name_;
  NameIndex sources_by_name_;
};

/// A model on the path of the search, and how many of its inputs have been followed.
struct Step {
  std::size_t draft = 0;
  std::size_t followed = 0;
};

[[noreturn]] void refuse_cycle(const std::vector<ModelDraft>& drafts, std::span<const Step> path, std::size_t again) {
  const std::span<const Step> cycle{std::ranges::find(path, again, &Step::draft), path.end()};
  const std::string names = join(cycle, " -> ", [&](const Step& step) { return drafts[step.draft].model.name; });
  throw ConfigError{drafts[again].references[cycle.front().followed - 1].where,
                    formatted("these models read each other in a cycle: {} -> {}; remove one of the refs", names,
                              drafts[again].model.name)};
}

/// The enabled drafts, each after its inputs. The search keeps its own stack, so a chain may be of any length.
std::vector<std::size_t> dependency_order(const std::vector<ModelDraft>& drafts) {
  enum class State { unseen, on_path, placed };
  std::vector<State> states(drafts.size(), State::unseen);
  std::vector<std::size_t> order;
  std::vector<Step> path;
  const auto visit = [&](std::size_t draft) {
    if (states[draft] == State::on_path) refuse_cycle(drafts, path, draft);
    if (states[draft] == State::placed) return;
    states[draft] = State::on_path;
    path.push_back({draft});
  };
  for (std::size_t root = 0; root < drafts.size(); ++root) {
    if (drafts[root].enabled) visit(root);
    while (!path.empty()) {
      Step& step = path.back();
      const std::vector<Input>& inputs = drafts[step.draft].model.inputs;
      if (step.followed == inputs.size()) {
        states[step.draft] = State::placed;
        order.push_back(step.draft);
        path.pop_back();
      } else if (const Input& input = inputs[step.followed++]; input.kind == Input::Kind::model) {
        visit(input.index);
      }
    }
  }
  return order;
}

/// `earlier` has the model's inputs.
std::string context_of(const Model& model, const std::vector<Model>& earlier, const std::vector<Source>& sources) {
  std::set<std::string> facts;
  if (const auto& batching = model.batching) {
    const bool weekly = batching->size.unit == Unit::week;
    facts.insert(formatted("batch {} {}", to_string(batching->size), weekly ? batching->week_start.c_encoding() : 0));
  }
  for (const Input& input : model.inputs) {
    if (input.kind == Input::Kind::source) {
      const Source& source = sources[input.index];
      const EventTime time = input.whole ? EventTime{} : source.event_time.value_or(EventTime{});
      facts.insert(formatted("source {} {} {} {} {}{}", source.name, source.connection, to_string(source.relation),
                             time.column, time.format, source.definition));
    } else if (const Model& parent = earlier[input.index]; parent.materialized == Materialization::view) {
      facts.insert(formatted("view {} {}", parent.name, parent.whole_definition()));
    }
  }
  return digest(join({facts.begin(), facts.end()}, "\n"));
}

std::optional<Changes> inherited_changes(const Model& model, const std::vector<Model>& earlier,
                                         const std::vector<Source>& sources) {
  std::optional<Changes> inherited;
  const auto take = [&](const std::optional<Changes>& parent) {
    if (!parent) return;
    const std::optional<Horizon> so_far = inherited ? inherited->since : parent->since;
    inherited = {.since = so_far && parent->since ? std::optional{so_far->or_earlier(*parent->since)} : std::nullopt};
  };
  for (const Input& input : model.inputs) {
    if (input.kind == Input::Kind::source) {
      take(sources[input.index].changes);
    } else {
      take(earlier[input.index].changes ? earlier[input.index].changes : earlier[input.index].inherited_changes);
    }
  }
  return inherited;
}

std::vector<Model> link_as_named(std::vector<ModelDraft> drafts, const std::vector<Source>& sources) {
  const Linker linker{drafts, sources};
  for (ModelDraft& draft : drafts) linker.link(draft);

  std::vector<Model> models;
  models.reserve(drafts.size());
  std::vector<std::size_t> positions(drafts.size());
  for (const std::size_t draft : dependency_order(drafts)) {
    positions[draft] = models.size();
    for (Input& input : models.emplace_back(std::move(drafts[draft].model)).inputs) {
      if (input.kind == Input::Kind::model) input.index = positions[input.index];
    }
    models.back().context = context_of(models.back(), models, sources);
    models.back().inherited_changes = inherited_changes(models.back(), models, sources);
  }
  return models;
}

/// As they would be written if no model had been renamed.
std::vector<ModelDraft> with_former_names(std::vector<ModelDraft> drafts) {
  for (ModelDraft& renamed : drafts) {
    const std::string former = renamed.model.renamed_from;
    if (former.empty() || former == renamed.model.name) continue;
    if (std::ranges::contains(drafts, former, [](const ModelDraft& each) { return each.model.name; })) {
      throw ConfigError{renamed.model.where,
                        formatted("`renamed_from` names {}, which is another model's name or former name", former)};
    }
    const std::string name = std::exchange(renamed.model.name, former);
    for (ModelDraft& reader : drafts) {
      for (Reference& each : reader.references) each.name = each.name == name ? former : each.name;
      for (WiderRead& each : reader.reads) each.input = each.input == name ? former : each.input;
      reader.essence = replace_all(reader.essence, formatted("() {}}}}}", name), formatted("() {}}}}}", former));
      if (reader.model.recipe && reader.essence.starts_with(name + '\n'))
        reader.essence.replace(0, name.size(), former);
    }
  }
  return drafts;
}

}  // namespace

std::vector<Model> link_models(std::vector<ModelDraft> drafts, const std::vector<Source>& sources) {
  if (std::ranges::all_of(drafts, [](const ModelDraft& each) { return each.model.renamed_from.empty(); }))
    return link_as_named(std::move(drafts), sources);
  std::vector<Model> models = link_as_named(drafts, sources);
  const std::vector<Model> formers = link_as_named(with_former_names(std::move(drafts)), sources);
  for (auto [model, former] : std::views::zip(models, formers)) {
    if (former.whole_definition() != model.whole_definition()) model.former_definition = former.whole_definition();
  }
  return models;
}

}  // namespace sluice
